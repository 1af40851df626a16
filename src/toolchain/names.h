// Turns kernels' mangled symbols into names for people. A symbol that is not mangled stays as it
// is.
#pragma once

#include "support/arena.h"

#include <stdbool.h>
#include <stdint.h>

// What may follow a name in a report, to tell it from another: "init at a.cu:3", "init #2".
#define NAME_PLACE " at "
#define NAME_NUMBER " #"

// In full: "void scale<float, 4>(float*, int)".
const char *name_demangle(Arena *arena, const char *symbol);
// Short enough for a table, and not always unique: "scale<float, 4>", "cub::DeviceScanKernel",
// "thrust::transform<lambda in main>". Users' baselines hold hashes of it, so it must not change.
const char *name_readable(Arena *arena, const char *symbol);
// The same, with all its arguments, and a lambda's line if that is not 0: "each<lambda in
// main:12>".
const char *name_whole(Arena *arena, const char *symbol, uint32_t lambda_line);
const char *name_parameters(Arena *arena, const char *symbol); // "(float*, int)", or null
bool name_is_library(const char *symbol);                      // it is in Thrust, CUB or the like
// The type whose `operator()` a symbol is, in full; null for any other symbol.
const char *name_called_type(Arena *arena, const char *symbol);
const char *name_unqualified(Arena *arena, const char *type); // "Scale" of "sim::Scale<float>"
