// sample.ptx, assembled.
#pragma once

#include "support/file.h"

#include <stdint.h>

const char *sample_ptx(Arena *arena);
Bytes sample_cubin(Arena *arena, unsigned architecture);
// A copy with a few random bytes changed, and sometimes cut short.
Bytes sample_damaged(Arena *arena, Bytes bytes, uint64_t *seed);
