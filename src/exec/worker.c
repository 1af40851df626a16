// A worker's loop: takes blocks, and runs them. A kernel whose blocks may wait for each other has
// one worker. When they do wait, it starts all that the device would hold, and gives each a round
// in turn. When a round moves none of them, only something outside the launch can help, so it asks
// the launch's caller.
#include "exec/worker.h"

#include "exec/access.h"
#include "exec/block.h"
#include "exec/compiled/heat.h"
#include "exec/events.h"
#include "exec/failure.h"
#include "exec/round.h"
#include "exec/sums.h"

#include <string.h>

enum {
    LARGEST_BATCH = 256,
    BATCHES_PER_WORKER = 8,
    WORK_WORTH_A_BATCH = 4000, // instructions
    LARGEST_LEAST_BATCH = 16,  // since blocks that do next to nothing may be followed by busy ones
    // A loop that works as it spins may still be waiting for a block that has not started.
    BUSY_ROUNDS_BEFORE_MORE_BLOCKS = 64,
    // Rounds between calls of the launch's `polling` hook: enough for every warp to have polled
    // anew.
    LEAST_ROUNDS_ASKED = 4,
    LEAST_STALLS_ASKED = 1024,
    WORK_BETWEEN_PROGRESS = 1 << 18,
    WORK_WORTH_HELPERS = 20000, // instructions: several times the cost of waking a thread
};

static void prepare_worker(Worker *worker, ExecRun *run)
{
    const ExecKernel *kernel = run->kernel;
    if (block_room(run) > worker->room_size || kernel->tallies.count > worker->tally_capacity ||
        kernel->ports.count > worker->port_capacity) {
        arena_free(&worker->arena);
        memset(&worker->rooms, 0, sizeof worker->rooms);
        worker->room_size = MAX(worker->room_size, block_room(run));
        worker->tally_capacity = MAX(worker->tally_capacity, kernel->tallies.count);
        worker->port_capacity = MAX(worker->port_capacity, kernel->ports.count);
        worker->tallies = ARENA_ARRAY(&worker->arena, ExecCount, worker->tally_capacity);
        worker->unread_tallies = ARENA_ARRAY(&worker->arena, ExecCount, worker->tally_capacity);
        worker->ports = ARENA_ARRAY(&worker->arena, Port, worker->port_capacity);
    }
    worker->run = run;
    worker->failed = false;
    memset(worker->tallies, 0, kernel->tallies.count * sizeof(ExecCount));
    if (kernel->ports.count)
        memcpy(worker->ports, kernel->ports.items, kernel->ports.count * sizeof(Port));
    worker->sums.is_decided = false;
    tiles_begin_launch(&worker->tiles);
    if (run->memo_owner)
        pattern_give_memos(&worker->patterns, run->memo_owner);
}

static Block *build_block(Shift *shift)
{
    Worker *worker = shift->worker;
    if (shift->rooms_used == worker->rooms.count)
        ARRAY_PUSH(&worker->arena, &worker->rooms,
                   arena_allocate(&worker->arena, worker->room_size, 1, CACHE_LINE));
    return block_build(worker, worker->rooms.items[shift->rooms_used++]);
}

static bool should_stop(const Shift *shift, const Block *block)
{
    const ExecRun *run = shift->run;
    uint64_t limit = run->launch->polling_work_limit;
    // A block that has ended ahead of time has no place to stop at.
    if (((run->launch->stop && *run->launch->stop) || (limit && shift->polling_work > limit)) &&
        block->live_warps) {
        failure_by_request(block);
        return true;
    }
    // Blocks before a failed one go on, in case they fail too, unless they wait for it.
    uint64_t failed = run->failed_block;
    return failed != UINT64_MAX && (failed < block->teams[0]->identity.block || block->stalls);
}

// Batches shrink toward the end, so that the workers finish together; but they stay worth the
// trouble of taking one, for which the workers queue.
static uint64_t batch_size(const Shift *shift)
{
    const ExecRun *run = shift->run;
    uint64_t taken = run->next_block, left = run->block_count - MIN(taken, run->block_count);
    uint64_t share = left / run->jobs / BATCHES_PER_WORKER;
    uint64_t least = shift->done * WORK_WORTH_A_BATCH / (shift->work + 1);
    return MAX(MIN(MAX(share, MIN(least, LARGEST_LEAST_BATCH)), LARGEST_BATCH), 1);
}

// False if another worker has taken it.
static bool take_early_block(ExecRun *run, size_t number)
{
    uint64_t bit = UINT64_C(1) << number;
    return !(run->early_taken & bit) && !(atomic_fetch_or(&run->early_taken, bit) & bit);
}

// Finds the place in the launch of the worker's next block. False if none is left. A worker stops
// at a failure, so the launching thread keeps to rising order, and runs any that are before that.
static bool take_block(Shift *shift, uint64_t *place)
{
    ExecRun *run = shift->run;
    while (shift->worker->index && shift->next_early < run->early_count)
        if (take_early_block(run, shift->next_early++)) {
            *place = run->early_blocks[shift->next_early - 1];
            return true;
        }
    for (;;) {
        if (shift->next == shift->end) {
            uint64_t batch = batch_size(shift), first = atomic_fetch_add(&run->next_block, batch);
            shift->next = MIN(first, run->block_count);
            shift->end = MIN(first + batch, run->block_count);
        }
        if (shift->next == shift->end)
            return false;
        *place = shift->next++;
        size_t *passed = &shift->early_passed;
        while (*passed < run->early_count && run->early_blocks[*passed] < *place)
            ++*passed;
        if (*passed == run->early_count || run->early_blocks[*passed] != *place ||
            take_early_block(run, *passed))
            return true;
    }
}

// Starts a block, and links it at `end`, the end of the held blocks. False if none is left.
static bool start_next_block(Shift *shift, Block **end)
{
    uint64_t place;
    if (!take_block(shift, &place))
        return false;
    Block *block = shift->spare;
    if (block)
        shift->spare = block->next;
    else
        block = build_block(shift);
    const uint64_t *chosen = shift->run->launch->blocks;
    block_start(block, chosen ? chosen[place] : place);
    shift->held_count++;
    *end = block;
    block->next = NULL;
    return true;
}

static uint64_t most_held(const ExecRun *run)
{
    uint64_t resident = run->launch->resident_blocks;
    return !run->kernel->polls_remotely ? 1 : resident ? resident : run->block_count;
}

// Starts as many blocks as the device would hold. False if it could start none.
static bool fill_device(Shift *shift)
{
    uint64_t before = shift->held_count;
    Block **end = &shift->held;
    while (*end)
        end = &(*end)->next;
    while (shift->held_count < most_held(shift->run) && start_next_block(shift, end))
        end = &(*end)->next;
    return shift->held_count > before;
}

// Returns whether to go on. A sample of blocks may be waiting for one that was left out, which is
// no fault of the kernel's: that ends at the limit on a warp's work.
static bool ask_caller(Shift *shift, ExecPolling how)
{
    const ExecRun *run = shift->run;
    const ExecLaunch *launch = run->launch;
    bool has_moved = shift->has_moved;
    shift->stalls = shift->still_rounds = 0;
    shift->has_moved = false;
    if (launch->polling && run->kernel->polls_remotely)
        return launch->polling(launch->polling_context, how, has_moved);
    return how != EXEC_POLLING_STUCK || launch->blocks || launch->warp_work_limit;
}

// After a round in which some warp spun, starts more blocks or asks whether to go on. False if the
// launch has failed.
static bool relieve_stall(Shift *shift, const Stall *stall, bool has_moved)
{
    const ExecRun *run = shift->run;
    bool shares_queue = stall->gives_turns && run->block_count <= most_held(run);
    if (!has_moved || shares_queue || ++shift->busy_rounds >= BUSY_ROUNDS_BEFORE_MORE_BLOCKS)
        has_moved |= fill_device(shift);
    shift->has_moved |= has_moved;
    shift->still_rounds = has_moved ? 0 : shift->still_rounds + 1;
    shift->stalls += shift->held_count;
    if (shift->stalls < LEAST_STALLS_ASKED ||
        (!has_moved && shift->still_rounds < LEAST_ROUNDS_ASKED))
        return true;
    if (ask_caller(shift, has_moved             ? EXEC_POLLING_BUSY
                          : stall->may_time_out ? EXEC_POLLING_WAITING
                                                : EXEC_POLLING_STUCK))
        return true;
    uint64_t unstarted = run->block_count - shift->done - shift->held_count;
    failure_by_waiting(stall, shift->held_count, run->kernel->polls_remotely ? unstarted : 0);
    return false;
}

static void tell_progress(Shift *shift)
{
    if (shift->run->launch->progress)
        *shift->run->launch->progress += shift->done - shift->told_done;
    shift->told_done = shift->done;
    shift->told_work = shift->work;
}

// Adds a block's round to the worker's. False if the launch has failed.
static bool run_round(Shift *shift, Block *block, RoundOutcome *all)
{
    if (!shift->run->kernel->may_spin) {
        bool ran = block_run_round(block);
        all->has_moved = true;
        all->is_last = !block->live_warps;
        return ran;
    }
    RoundOutcome own;
    if (!round_take(block, &own, &shift->polling_work))
        return false;
    Stall first = all->stall.op ? all->stall : own.stall;
    first.may_time_out |= own.stall.may_time_out;
    first.gives_turns |= own.stall.gives_turns;
    *all = (RoundOutcome){first, all->has_moved || own.has_moved || own.is_last, own.is_last};
    return true;
}

static bool run_held_blocks(Shift *shift)
{
    RoundOutcome round = {0};
    for (Block **link = &shift->held; *link;) {
        Block *block = *link;
        if (should_stop(shift, block) || !run_round(shift, block, &round))
            return false;
        if (!round.is_last) {
            link = &block->next;
            continue;
        }
        shift->work += block_finish(block);
        shift->done++;
        if (shift->work - shift->told_work > WORK_BETWEEN_PROGRESS)
            tell_progress(shift);
        shift->held_count--;
        *link = block->next;
        block->next = shift->spare;
        shift->spare = block;
        shift->busy_rounds = 0;
    }
    if (round.stall.op && shift->held)
        return relieve_stall(shift, &round.stall, round.has_moved);
    if (round.has_moved) {
        shift->has_moved = true;
        shift->still_rounds = 0;
    }
    return true;
}

static uint64_t work_so_far(const Shift *shift)
{
    return shift->work + (shift->held ? shift->held->teams[0]->work : 0);
}

static bool is_worth_helpers(const Shift *shift)
{
    const ExecRun *run = shift->run;
    if (run->has_helpers || run->jobs == 1 || run->next_block >= run->block_count)
        return false;
    return work_so_far(shift) >= WORK_WORTH_HELPERS ||
           run->kernel->work_per_block >= divide_up(WORK_WORTH_HELPERS, run->block_count);
}

void worker_begin(Shift *shift, Worker *worker, ExecRun *run)
{
    *shift = (Shift){worker, run, .review_at = run->has_helpers ? UINT64_MAX : 0};
    // The user's program may have changed the rounding mode, or turned on flushing to zero.
    fegetenv(&shift->environment);
    fesetenv(FE_DFL_ENV);
    prepare_worker(worker, run);
}

bool worker_run(Shift *shift)
{
    while (!is_worth_helpers(shift)) {
        uint64_t work = work_so_far(shift);
        if (work >= shift->review_at)
            shift->review_at = heat_review(shift->worker, work, shift->done);
        if (!(shift->held || start_next_block(shift, &shift->held)) || !run_held_blocks(shift))
            return false;
    }
    return true;
}

void worker_work_ahead(Shift *shift)
{
    // It must round as it would after the launch.
    fesetenv(&shift->environment);
    events_work_ahead(shift->run);
    fesetenv(FE_DFL_ENV);
}

void worker_end(Shift *shift)
{
    ExecRun *run = shift->run;
    for (size_t i = 0; i < run->kernel->ports.count; i++)
        access_report_extent(shift->worker, &shift->worker->ports[i]);
    sums_settle(shift->worker);
    events_end_worker(shift->worker);
    fesetenv(&shift->environment);
}

void worker_hand_in(const Shift *shift)
{
    ExecRun *run = shift->run;
    for (size_t i = 0; i < run->kernel->tallies.count; i++)
        exec_count_add(&run->kernel->totals[i], &shift->worker->tallies[i]);
    run->result->blocks_done += shift->done;
    run->work += shift->work;
}
