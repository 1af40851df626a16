// The repair that computes in float what was computed in double.
#pragma once

#include "rules/kernel/shared/sketch.h"

// Blames and repairs the sites that `is_double` picks. Returns the FP64 instructions that this
// removes, counted by thread.
double precision_use_float(Sketch *sketch, bool (*is_double)(const SketchSite *site));
