// Prices the hardware's approximations in place of precise float math: by intrinsics, or by
// --use_fast_math, which also flushes denormals and so needs no code to scale them.
#pragma once

#include "rules/kernel/shared/math_calls.h"

typedef struct FastMath {
    const char *name, *fast; // the precise operation, and what to use for it
    const char *accuracy;    // of the latter
    ShortForm form;          // under the flag
    double scaling;          // more instructions without it
} FastMath;

// What could approximate the operation at a site, or null.
const FastMath *fast_math_at(const Sketch *sketch, const SketchSite *site);
// Replaces and blames all that fast_math_at knows.
void fast_math_use_intrinsics(Sketch *sketch);
// Makes the launch what --use_fast_math would, which also takes a power of a negative base.
void fast_math_use_flag(Sketch *sketch);
