// How evenly a launch's work is spread over warps and blocks. Work is counted in PTX instructions,
// and every figure is a whole sum or a maximum, so it does not matter which worker ran which block.
#pragma once

#include "model/workload.h"

enum { BALANCE_STRETCHES = 16 }; // into which the grid is cut

typedef struct Balance {
    uint64_t blocks, work;
    unsigned __int128 squares; // of each block's work
    uint64_t busiest;          // of each block's busiest warp
    uint64_t most_work;        // of any block
    struct BalanceStretch {
        uint64_t work;
        uint64_t most_busiest; // the work of its busiest warp
    } stretches[BALANCE_STRETCHES];
} Balance;

// `place` is the share of the grid that comes before the block, and `work` is by warp.
void balance_add_block(Balance *balance, double place, const uint64_t *work, unsigned warps);
void balance_add(Balance *total, const Balance *part);
// `grid_warp_work` is the mean of the whole grid if only a part of it ran, and otherwise 0.
Imbalance balance_judge(const Balance *balance, uint32_t warps, double grid_warp_work);
