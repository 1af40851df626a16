// Chooses the blocks that stand for a whole launch.
#pragma once

#include "exec/exec.h"

// Has a launch run about `wanted` of its blocks, if it can run without the others.
void sample_blocks(Arena *arena, const PtxListing *listing, size_t wanted, ExecLaunch *launch);
// Which of a grid's blocks to run, in rising order: about `wanted`, in short runs spread over it.
// Yields how many; `blocks` has room for `wanted`, which is at most `count`.
size_t sample_choose(uint64_t count, size_t wanted, uint64_t *blocks);
// Whether a block may spin on what the blocks before it publish, as in a single-pass scan.
bool sample_may_wait(const PtxListing *listing);
