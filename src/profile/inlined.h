// What the functions that were inlined into a kernel are for. An *accessor* only reaches into an
// array for its caller, as `grid(i, j)` or `matrix.at(row, column)` does, so its work belongs to
// the line that uses it. A *body* is the lambda or functor that a generic kernel was made to run.
#pragma once

#include "ptx/ptx.h"
#include "support/map.h"

typedef struct InlinedFunctions {
    Map by_symbol;
    const PtxLocation *body; // its first line; null if the kernel has none
    const char *body_type;   // as `Scale` for a functor; null for a lambda
} InlinedFunctions;

InlinedFunctions inlined_functions(Arena *arena, const PtxListing *listing);
// Whether an instruction's work at this place, which is one in its chain, is done for the caller.
bool inlined_serves_caller(const InlinedFunctions *functions, const PtxInstruction *instruction,
                           const PtxLocation *place);
