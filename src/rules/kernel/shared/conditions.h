// What decides a branch: the data, or where a thread stands in the launch.
#pragma once

#include "rules/kernel/shared/sketch.h"

// Each is less regular than the one before. A condition of several parts has its least regular's.
typedef enum Condition {
    CONDITION_UNIFORM,  // the same for all threads
    CONDITION_RANGE,    // an index against a limit, as in `i < n` or `threadIdx.x == 0`
    CONDITION_PATTERN,  // some other test of indices alone, as in `i % 2`
    CONDITION_COMPUTED, // a result that each thread works out
    CONDITION_DATA,     // what each thread loads
} Condition;

Condition condition_of(const Sketch *sketch, const SketchSite *branch);
// For each basic block, by the listing index of its first instruction: the threads of a block for
// each one that its guards let through, less one.
const double *condition_cuts(const Sketch *sketch);
