// Finds programs on PATH, and the files that are installed with warplint.
#pragma once

#include "support/arena.h"
#include "support/error.h"

// Where a program is: on PATH, unless the name has a slash. Null if it is not an executable file.
const char *lookup_program(Arena *arena, const char *name);
// A file that ships with warplint, such as "lib/warplint/libcudart.so.13", found from the running
// binary in a build tree or an installation. Only for warplint's own process.
const char *lookup_installed(Arena *arena, const char *path, Error *error);
