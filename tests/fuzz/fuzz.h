// What the libFuzzer targets share. A target defines fuzz_one, and fuzz.c does the rest.
#pragma once

#include "support/file.h"
#include "support/json.h"

// A zero byte follows the input. The arena is freed afterwards.
void fuzz_one(Arena *arena, Bytes input, Error *error);
// The path of a file in memory that holds the input, until the next call.
const char *fuzz_as_file(Arena *arena, Bytes input);
