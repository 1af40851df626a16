// The repair that launches the same threads in blocks of another size or shape.
#pragma once

#include "rules/kernel/shared/sketch.h"

// Whether the kernel demands one block shape.
bool reshape_is_forbidden(const Sketch *sketch);
// Prices `before` with this block, and makes that the `best` if it is faster. It then has a
// REPAIR_BLOCK, and blames the accesses that touch less memory.
void reshape_try(Sketch *best, const Sketch *before, Dim3 block);
