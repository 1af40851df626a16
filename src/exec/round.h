// The rounds of a block whose warps may spin, as its worker sees them.
//
// Blocks that take turns each have one round, and then the next, which takes every block's state
// through the CPU's caches each time. But no other block can tell when a round ran that kept to the
// block's own memory. So a block runs such rounds ahead of time, all at once, and is only told of
// them when they are due. It stops where it would first reach outside itself.
#pragma once

#include "exec/state.h"

// Gives the block's next round, and adds to `work` what it has done now. False if the launch has
// failed.
bool round_take(Block *block, RoundOutcome *outcome, uint64_t *work);
