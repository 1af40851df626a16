// A block's 16 barriers. As on the hardware they count warps: a warp arrives once all its lanes
// that have not exited are waiting, in whichever branch, and a warp that exits is no longer
// expected.
#pragma once

#include "exec/state.h"

// Any bar or barrier that waits for other warps.
Handler barrier_wait;
// __syncthreads, with the barrier's number in its first slot. A team that comes all at once stays
// one part, and just gets no turn until the barrier is complete.
Handler barrier_wait_for_all;

// Gives bar.arrive and bar.warp.sync their meaning. False for a barrier that needs a handler above.
bool barrier_choose(const PtxInstruction *instruction, Semantic *semantic);
// Whether it names a number of threads. Such a barrier can complete at any warp, so a kernel with
// one keeps its warps apart.
bool barrier_names_count(const PtxInstruction *instruction);

// After a team's turn: counts each member whose live lanes all wait at one barrier.
void barrier_count_arrivals(Team *team);
// After warps have exited: releases the barriers that were waiting only for them.
void barrier_release_finished(Block *block);
// Before a team's turn: lets its members that have been released run again.
void barrier_wake_released(Team *team);
