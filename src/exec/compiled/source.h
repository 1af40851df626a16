// Writes formulas as C, from the text of the same table rows that make the vector handlers.
#pragma once

#include "exec/compiled/formula.h"

// Sets each formula's `source`, and its `name`, which is a hash of that.
void source_write(Arena *arena, const ExecKernel *kernel, Formulas *formulas);
// What must come before any formula's source. It includes only the system's headers.
const char *source_prelude(Arena *arena);
