// What one trip of a loop hands to the next. Several threads can share the trips if that is only
// counters, and plain reductions such as a sum or a maximum.
#pragma once

#include "rules/kernel/shared/trips.h"

enum {
    CARRIED_VARIES = 1, // a value differs from trip to trip
    CARRIED_LOADED = 2, // and comes from what the trip loads
};

// Also counts the reductions. Anything that it does not understand is a dependence.
bool carried_allows_sharing(const Sketch *sketch, Trips *trips);
// For a loop that is refused: whether it only stores running sums, which a parallel scan can make.
bool carried_allows_scan(const Sketch *sketch, Trips *trips);
uint32_t carried_marks(const Trips *trips, uint32_t value); // once either has been asked
// A number that tells the array of an access from others.
uint64_t carried_array(const SketchSite *site);
