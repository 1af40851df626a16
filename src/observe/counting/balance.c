// Sums the work of blocks, and turns the sums into an Imbalance.
#include "observe/counting/balance.h"

#include "support/bits.h"

#include <math.h>

void balance_add_block(Balance *balance, double place, const uint64_t *work, unsigned warps)
{
    uint64_t busiest = 0, total = 0;
    for (unsigned warp = 0; warp < warps; warp++) {
        total += work[warp];
        busiest = MAX(busiest, work[warp]);
    }
    balance->blocks++;
    balance->work += total;
    balance->squares += (unsigned __int128)total * total;
    balance->most_work = MAX(balance->most_work, total);
    balance->busiest += busiest;
    struct BalanceStretch *stretch =
        &balance->stretches[(int)MIN(place * BALANCE_STRETCHES, BALANCE_STRETCHES - 1)];
    stretch->work += total;
    stretch->most_busiest = MAX(stretch->most_busiest, busiest);
}

void balance_add(Balance *total, const Balance *part)
{
    total->blocks += part->blocks;
    total->work += part->work;
    total->squares += part->squares;
    total->most_work = MAX(total->most_work, part->most_work);
    total->busiest += part->busiest;
    for (size_t i = 0; i < BALANCE_STRETCHES; i++) {
        struct BalanceStretch *stretch = &total->stretches[i];
        stretch->work += part->stretches[i].work;
        stretch->most_busiest = MAX(stretch->most_busiest, part->stretches[i].most_busiest);
    }
}

// The work that is still to start when the last of the long blocks does. That block may stand
// anywhere in its stretch, so it is taken to follow half of the stretch's work.
static double work_after_longest(const Balance *balance, uint64_t longest)
{
    double after = 0;
    const struct BalanceStretch *stretch = &balance->stretches[BALANCE_STRETCHES - 1];
    for (; stretch->most_busiest < longest - longest / 4; stretch--)
        after += (double)stretch->work;
    return after + (double)stretch->work / 2;
}

Imbalance balance_judge(const Balance *balance, uint32_t warps, double grid_warp_work)
{
    if (!balance->work)
        return (Imbalance){0};
    double work = (double)balance->work, blocks = (double)balance->blocks;
    uint64_t longest = 0;
    for (size_t i = 0; i < BALANCE_STRETCHES; i++)
        longest = MAX(longest, balance->stretches[i].most_busiest);
    // The blocks that ran may be busier than the mean of the grid, or less so.
    double warp_work = grid_warp_work > 0 ? grid_warp_work : work / blocks / warps;
    double in_block = (double)balance->busiest * warps / work;
    return (Imbalance){
        .in_block = fmax(in_block - 1, 0),
        .longest = fmax((double)longest / (in_block * warp_work) - 1, 0),
        .heaviest = fmax((double)balance->most_work / (warp_work * warps) - 1, 0),
        .after_longest = work_after_longest(balance, longest) / work,
        .spread = sqrt(fmax((double)balance->squares * blocks / (work * work) - 1, 0)),
    };
}
