// Chooses the blocks that stand for a whole launch.
#pragma once

#include "exec/exec.h"

// Which of `count` blocks to run, in rising order: about `wanted`, in short runs spread over them.
// Yields how many; `blocks` has room for `wanted`, which is at most `count`. Each `draw` is another
// choice.
size_t blocks_choose(uint64_t count, size_t wanted, uint64_t draw, uint64_t *blocks);
// Has a launch run about `wanted` of its blocks, unless it is cooperative. They are spread over the
// grid, or are its first if blocks may wait for those before them.
void blocks_sample(Arena *arena, const PtxListing *listing, size_t wanted, ExecLaunch *launch);
// Whether a block may spin on what the blocks before it publish, as in a single-pass scan.
bool blocks_may_wait(const PtxListing *listing);
