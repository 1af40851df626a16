// Lanes of one warp that wait for each other, as shfl.sync, bar.warp.sync and the like require.
#pragma once

#include "exec/state.h"

// For a warp whose running lanes have come to such an instruction. Lanes that already wait there
// join them. If some are still missing, all become a waiter, and this returns true.
bool meet_must_wait(Warp *warp, const Op *op);
// For a team with no part ready to run: lets waiters in different branches run their instructions
// as one. Returns whether that gave the team a part to run.
bool meet_waiters(Team *team);
