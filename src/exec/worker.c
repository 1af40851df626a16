// A worker takes blocks in order and runs each to its end. Only when a block waits on others does
// the worker keep it aside and start another.
#include "exec/access.h"

#include "support/bits.h"

#include <fenv.h>
#include <sched.h>
#include <string.h>

enum {
    LARGEST_BATCH = 256,
    BATCHES_PER_WORKER = 8,
    // A block usually waits for one that another worker is about to finish.
    STALLS_BEFORE_ANOTHER_BLOCK = 4096,
    STALLS_BETWEEN_SCHED_YIELDS = 64,
    WORK_WORTH_HELPERS = 20000, // instructions: several times the cost of waking a thread
};

typedef struct Shift {
    Worker *worker;
    Run *run;
    size_t rooms_used;
    Block *held, *spare; // started and not finished, oldest first; and free to use
    uint64_t next, end;  // the worker's batch of blocks
    uint64_t done, work, patience;
} Shift;

static void prepare_worker(Worker *worker, Run *run)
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
        worker->ports = ARENA_ARRAY(&worker->arena, Port, worker->port_capacity);
    }
    worker->run = run;
    worker->failed = false;
    memset(worker->tallies, 0, kernel->tallies.count * sizeof(ExecCount));
    if (kernel->ports.count)
        memcpy(worker->ports, kernel->ports.items, kernel->ports.count * sizeof(Port));
    worker->sums.is_decided = false;
}

static Block *build_block(Shift *shift)
{
    Worker *worker = shift->worker;
    if (shift->rooms_used == worker->rooms.count)
        ARRAY_PUSH(&worker->arena, &worker->rooms,
                   arena_allocate(&worker->arena, worker->room_size, 1, CACHE_LINE));
    return block_build(worker, worker->rooms.items[shift->rooms_used++]);
}

static bool should_stop(const Run *run, const Block *block)
{
    if (run->launch->stop && *run->launch->stop) {
        failure_by_request(block);
        return true;
    }
    // Blocks before a failed one go on, in case they fail too, unless they wait for it.
    uint64_t failed = run->failed_block;
    return failed != UINT64_MAX && (failed < block->teams[0]->identity.block || block->stalls);
}

// Batches shrink toward the end, so that the workers finish together. A block that waits for the
// one before must not find it queued behind a whole batch.
static uint64_t batch_size(const Run *run)
{
    uint64_t taken = run->next_block, left = run->block_count - MIN(taken, run->block_count);
    uint64_t share = run->kernel->may_spin ? 1 : left / run->jobs / BATCHES_PER_WORKER;
    return MAX(MIN(share, LARGEST_BATCH), 1);
}

static bool start_next_block(Shift *shift)
{
    Run *run = shift->run;
    if (shift->next == shift->end) {
        uint64_t batch = batch_size(run), first = atomic_fetch_add(&run->next_block, batch);
        shift->next = MIN(first, run->block_count);
        shift->end = MIN(first + batch, run->block_count);
    }
    if (shift->next == shift->end)
        return false;
    Block *block = shift->spare;
    if (block)
        shift->spare = block->next;
    else
        block = build_block(shift);
    const uint64_t *chosen = run->launch->blocks;
    block_start(block, chosen ? chosen[shift->next] : shift->next);
    shift->next++;
    Block **last = &shift->held;
    while (*last)
        last = &(*last)->next;
    *last = block;
    block->next = NULL;
    return true;
}

static bool may_hold_another(const Run *run)
{
    uint64_t resident = run->launch->resident_blocks;
    return run->next_block < run->block_count && (!resident || run->extra_blocks + 1 < resident);
}

// The held blocks are spinning, perhaps for one that has not started. In a cooperative launch they
// wait for all the others, so the worker starts its whole share.
static void relieve_stall(Shift *shift)
{
    Run *run = shift->run;
    bool is_cooperative = run->launch->cooperative;
    shift->patience++;
    if (may_hold_another(run) &&
        (is_cooperative || shift->patience >= STALLS_BEFORE_ANOTHER_BLOCK)) {
        shift->patience = 0;
        uint64_t wanted = is_cooperative ? divide_up(run->block_count, run->jobs) : 1;
        for (; wanted && may_hold_another(run); wanted--)
            run->extra_blocks += start_next_block(shift);
    } else if (run->has_helpers && shift->patience % STALLS_BETWEEN_SCHED_YIELDS == 0) {
        sched_yield();
    }
}

static bool run_held_blocks(Shift *shift)
{
    bool stalled = false;
    for (Block **link = &shift->held; *link;) {
        Block *block = *link;
        uint64_t stalls = block->stalls;
        if (should_stop(shift->run, block) || !block_run_round(block))
            return false;
        stalled |= block->stalls != stalls;
        if (block->live_warps) {
            link = &block->next;
            continue;
        }
        shift->work += block_finish(block);
        shift->done++;
        *link = block->next;
        block->next = shift->spare;
        shift->spare = block;
        shift->patience = 0;
        if (shift->held)
            shift->run->extra_blocks--;
    }
    if (stalled && shift->held)
        relieve_stall(shift);
    return true;
}

// The launching thread starts alone, and calls for help once the launch proves worth it.
static void consider_helpers(const Shift *shift)
{
    Run *run = shift->run;
    if (run->has_helpers || run->jobs == 1 || run->next_block >= run->block_count)
        return;
    uint64_t so_far = shift->work + shift->held->teams[0]->work;
    if (so_far >= WORK_WORTH_HELPERS ||
        run->kernel->work_per_block >= divide_up(WORK_WORTH_HELPERS, run->block_count))
        pool_call_helpers(run);
}

static void hand_in(Shift *shift)
{
    Run *run = shift->run;
    for (size_t i = 0; i < run->kernel->ports.count; i++)
        access_report_extent(shift->worker, &shift->worker->ports[i]);
    sums_settle(shift->worker);
    pthread_mutex_lock(&run->lock);
    for (size_t i = 0; i < run->kernel->tallies.count; i++)
        exec_count_add(&run->kernel->totals[i], &shift->worker->tallies[i]);
    run->result->blocks_done += shift->done;
    run->work += shift->work;
    pthread_mutex_unlock(&run->lock);
}

void worker_run(Worker *worker, Run *run)
{
    // The user's program may have changed the rounding mode, or turned on flushing to zero.
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    prepare_worker(worker, run);
    Shift shift = {worker, run};
    while (shift.held || start_next_block(&shift)) {
        consider_helpers(&shift);
        if (!run_held_blocks(&shift))
            break;
    }
    hand_in(&shift);
    fesetenv(&environment);
}
