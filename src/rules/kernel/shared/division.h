// Integer division, for which the GPU has no instruction, and the prices of what can replace it.
#pragma once

#include "rules/kernel/shared/sketch.h"

// Whether a site is a quotient or a remainder that no repair has touched yet.
bool division_is_at(const SketchSite *site);
bool division_is_wide(const SketchSite *site);                           // of 64 bits
uint32_t division_divisor(const Sketch *sketch, const SketchSite *site); // or PTX_NO_VALUE
// Whether the compiler made it up, to count the trips of a loop that strides over the grid.
bool division_counts_trips(const Sketch *sketch, const SketchSite *site);
// Whether a value is a power of two in this launch, by the way that it is computed.
bool division_is_power_of_two(const Sketch *sketch, uint32_t value);
// Replaces and blames a division: by a shift or a mask if `shifts`, or else by a multiplication.
void division_shorten(Sketch *sketch, SketchSite *site, bool shifts);
