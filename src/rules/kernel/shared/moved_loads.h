// For repairs that move global loads to constant or shared memory.
#pragma once

#include "rules/kernel/shared/sketch.h"

// The kernel's global load requests; at least 1, so that it can divide.
double loads_requests(const Sketch *sketch);
// For each buffer, the bytes that would move if every warp's lanes shared one address.
const double *loads_uniform_bytes(const Sketch *sketch);
// Whether a load reads a small table that no thread writes, at one place for the whole warp.
// `uniform` is from loads_uniform_bytes.
bool loads_is_table(const Sketch *sketch, const SketchSite *site, const double *uniform);
// Shared and constant memory take an offset in the instruction, so a loop needs no address
// arithmetic for the share of its loads that move there.
void loads_drop_addressing(Sketch *sketch, double share);
