// Prices double arithmetic as float.
#pragma once

#include "rules/kernel/shared/sketch.h"

// Moves the sites that `is_double` marks, by their places, to the float pipes, and blames them.
// Returns the FP64 instructions, by thread, that went.
double precision_use_float(Sketch *sketch, const bool *is_double);
