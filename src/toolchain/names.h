// Turns kernels' mangled symbols into names for people. A symbol that is not mangled stays as it
// is.
#pragma once

#include "support/arena.h"

// In full: "void scale<float, 4>(float*, int)".
const char *name_demangle(Arena *arena, const char *symbol);
// Short enough for a table, and not always unique: "scale<float, 4>", "cub::DeviceScanKernel",
// "thrust::transform<lambda in main>".
const char *name_readable(Arena *arena, const char *symbol);
