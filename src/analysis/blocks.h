// Chooses the blocks that stand for a whole launch.
#pragma once

#include "exec/exec.h"

// Has a launch run about `wanted` of its blocks, unless it is cooperative. They are spread over the
// grid, or are its first if blocks may wait for those before them.
void blocks_sample(Arena *arena, const PtxListing *listing, size_t wanted, ExecLaunch *launch);
// Whether a block may spin on what the blocks before it publish, as in a single-pass scan.
bool blocks_may_wait(const PtxListing *listing);
