// Runs the rounds of a block that may spin, some of them ahead of time.
#include "exec/round.h"

#include "exec/block.h"
#include "exec/wait.h"

enum { MOST_WORK_AHEAD = 1 << 14 }; // enough to repay fetching the block's state

static void begin_round(Block *block)
{
    block->stall = (Stall){0};
    block->ahead.work_before = wait_counted_work(block);
}

static RoundOutcome outcome_of(const Block *block)
{
    return (RoundOutcome){block->stall, wait_counted_work(block) != block->ahead.work_before,
                          !block->live_warps};
}

// To the worker, all such rounds are alike.
static bool is_routine(const RoundOutcome *outcome)
{
    return outcome->has_moved && outcome->stall.gives_turns && !outcome->is_last;
}

static bool run_ahead(Block *block, const RoundOutcome *routine)
{
    Ahead *ahead = &block->ahead;
    ahead->routine = *routine;
    for (uint64_t start = ahead->work_before; ahead->work_before - start < MOST_WORK_AHEAD;
         ahead->rounds++) {
        begin_round(block);
        ahead->is_on = true;
        bool ran = block_run_round(block);
        ahead->is_on = false;
        if (!ran)
            return false;
        RoundOutcome outcome = outcome_of(block);
        if ((ahead->has_begun = block->suspension.op || !is_routine(&outcome)))
            break;
    }
    return true;
}

bool round_take(Block *block, RoundOutcome *outcome, uint64_t *work)
{
    Ahead *ahead = &block->ahead;
    if (ahead->rounds) {
        ahead->rounds--;
        *outcome = ahead->routine;
        return true;
    }
    uint64_t before = wait_counted_work(block);
    if (!ahead->has_begun)
        begin_round(block);
    if ((!ahead->has_begun || block->suspension.op) && !block_run_round(block))
        return false;
    ahead->has_begun = false;
    *outcome = outcome_of(block);
    // A limit on work must stop the launch when it is due.
    bool may_run_ahead = !block->teams[0]->worker->run->launch->warp_work_limit;
    bool ran = !may_run_ahead || !is_routine(outcome) || run_ahead(block, outcome);
    *work += wait_counted_work(block) - before;
    return ran;
}
