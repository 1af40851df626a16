// How much of an engine is booked at each moment. Work is booked in the order of the host's calls,
// and takes what earlier work has left: beside it, in its gaps, or after it.
#pragma once

#include "support/array.h"

// From a moment until the next level's.
typedef struct CapacityLevel {
    double from_us, booked; // a share of the engine
} CapacityLevel;

// A zeroed one is idle. The last level is 0, and lasts for ever.
typedef ARRAY(CapacityLevel) Capacity;

typedef struct Booking {
    double start_us, end_us;
} Booking;

// Books work that takes `duration_us` with its `share` of the engine, and longer with less.
Booking capacity_book(Arena *arena, Capacity *capacity, double ready_us, double duration_us,
                      double share);
// No more work will be ready before this moment.
void capacity_forget_before(Capacity *capacity, double us);
