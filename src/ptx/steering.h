// What steers a kernel: the loads whose values decide its addresses, the trips of its loops or its
// branches, and so what it costs. Any other load only feeds arithmetic.
#pragma once

#include "ptx/values.h"

// In rising order of how much it can change the cost.
typedef enum PtxSteering {
    PTX_STEERS_NOTHING,
    PTX_STEERS_BRANCHES,
    PTX_STEERS_ADDRESSES, // or how often a loop goes round
} PtxSteering;

// By listing index: what the instruction's results go into, also by way of shared or local memory.
// The search goes no further back from a load of any other memory.
const PtxSteering *ptx_steering(Arena *arena, const PtxValues *values);
// Whether a step is a branch that may leave its innermost loop.
bool ptx_leaves_loop(const PtxValues *values, uint32_t step);
