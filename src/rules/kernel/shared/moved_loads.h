// For repairs that move global loads to constant or shared memory.
#pragma once

#include "rules/kernel/shared/sketch.h"

// The kernel's global load requests; at least 1, so that it can divide.
double loads_requests(const Sketch *sketch);
// Once the blamed loads have moved, prices what follows for the rest of the code. `before` is the
// sketch as it was.
void loads_settle(Sketch *sketch, const Sketch *before);
