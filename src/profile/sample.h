// Samples are the addresses of a few real accesses of each instruction: enough to find a stride,
// to try another padding or block shape, and to draw.
#pragma once

#include "support/array.h"
#include "support/dim3.h"

enum { SAMPLED_WARPS = 8, SAMPLED_EXECUTIONS = 8 };

// One real warp's access, as the PTX has it.
typedef struct WarpSample {
    uint64_t block;     // in the grid, x fastest
    uint32_t warp;      // in the block
    uint32_t execution; // how many times this warp had run the instruction before
    uint32_t mask;
    // Offsets from the start of the site's buffer, rounded down to a cache line; or of the block's
    // shared window; or of the thread's stack.
    uint64_t addresses[WARP_SIZE];
} WarpSample;

// From one block: the first access of several warps, and the first several of one warp.
typedef ARRAY(WarpSample) WarpSamples;
