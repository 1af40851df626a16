// Where a command's results go: to -o, or else to standard output. Under `run` the program keeps
// that, and the report goes to standard error.
#pragma once

#include "cli/options.h"

#include <stdio.h>

// Refuses, before any work is done, an -o that cannot be written or is one of the inputs, and a
// baseline that cannot be read.
bool output_check(Arena *arena, const Options *options, Error *error);
FILE *output_stream(const Options *options); // null if the output goes to a file
bool output_text(const Options *options, const char *text, Error *error);
bool output_print(FILE *stream, const char *text, Error *error); // whatever -o says
bool output_has_colour(const Options *options);
