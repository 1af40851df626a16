// A worker takes blocks in order and runs each to its end, giving its warps turns. Only when a
// block waits on others does the worker keep it aside and start another.
#include "exec/access.h"

#include "support/bits.h"

#include <fenv.h>
#include <sched.h>
#include <string.h>

enum {
    LINE = 64,
    // A block usually waits for one that another worker is about to finish.
    STALLS_BEFORE_ANOTHER_BLOCK = 4096,
    STALLS_BETWEEN_SCHED_YIELDS = 64,
    WORK_WORTH_HELPERS = 20000, // instructions: several times the cost of waking a thread
};

typedef struct Shift {
    Worker *worker;
    Run *run;
    Arena arena;         // for blocks beyond the first
    Block *held, *spare; // started and not finished, oldest first; and free to use
    uint64_t next, end;  // the worker's batch of blocks
    uint64_t done, reported, work, patience;
} Shift;

static size_t warp_room(const ExecKernel *kernel)
{
    return kernel->warp_size + round_up((size_t)kernel->stack_size * WARP_SIZE, LINE);
}

static size_t block_room(const Run *run)
{
    return round_up(sizeof(Block), LINE) + round_up(run->shared_size, LINE) +
           run->warps * warp_room(run->kernel);
}

static void run_chain(Warp *warp, const Op *op)
{
    while (op)
        op = op->run(warp, op, warp->mask);
}

// Lays out a block's state, with all that stays the same from one block to the next.
static Block *build_block(Worker *worker, char *room)
{
    const Run *run = worker->run;
    const ExecKernel *kernel = run->kernel;
    Block *block = memset(room, 0, sizeof *block);
    block->shared = room + round_up(sizeof *block, LINE);
    room = block->shared + round_up(run->shared_size, LINE);
    for (uint32_t index = 0; index < run->warps; index++, room += warp_room(kernel)) {
        Warp *warp = block->warps[index] = memset(room, 0, offsetof(Warp, parts));
        warp->identity.index = index;
        warp->tallies = worker->tallies;
        warp->sites = worker->sites;
        warp->shared = block->shared;
        warp->local = room + kernel->warp_size;
        warp->block = block;
        warp->worker = worker;
        warp->mask = warp->alive = ALL_LANES;
        inputs_fill(warp, kernel->launch_inputs.items, kernel->launch_inputs.count);
        run_chain(warp, kernel->prologue.items);
    }
    return block;
}

static Block *prepare_worker(Worker *worker, Run *run)
{
    const ExecKernel *kernel = run->kernel;
    size_t tallies = round_up(kernel->tallies.count * sizeof(ExecCount), LINE);
    size_t sites = round_up(kernel->sites.count * sizeof(Site), LINE);
    size_t needed = tallies + sites + block_room(run);
    if (needed > worker->room_size) {
        arena_free(&worker->arena);
        worker->room = arena_allocate(&worker->arena, needed, 1, LINE);
        worker->room_size = needed;
    }
    worker->run = run;
    worker->failed = false;
    worker->tallies = memset(worker->room, 0, tallies);
    worker->sites = (Site *)(worker->room + tallies);
    if (sites)
        memcpy(worker->sites, kernel->sites.items, kernel->sites.count * sizeof(Site));
    worker->sums.is_decided = false;
    return build_block(worker, worker->room + tallies + sites);
}

static void start_block(Worker *worker, Block *block, uint64_t index)
{
    const Run *run = worker->run;
    const ExecKernel *kernel = run->kernel;
    const ExecLaunch *launch = run->launch;
    ExecWatch watches[EXEC_MOST_OBSERVERS] = {{0}};
    for (unsigned i = 0, count = 0; i < EXEC_MOST_OBSERVERS; i++) {
        const ExecObserver *observer = &launch->observers[i];
        if (observer->begin_block)
            watches[count] = observer->begin_block(observer->context, worker->index, index);
        count += watches[count].access != NULL;
    }
    block->position = dim3_position(launch->grid, index);
    block->live_warps = run->warps;
    block->runnable = UINT32_MAX >> (WARP_SIZE - run->warps);
    block->stalls = 0;
    EACH_ACTIVE_LANE (id, block->busy_barriers)
        block->barriers[id] = (Barrier){0};
    block->busy_barriers = 0;
    // Cleared, so that a kernel that reads it too early does the same on every worker.
    memset(block->shared + kernel->shared_low, 0, run->shared_size - kernel->shared_low);
    uint64_t threads = dim3_volume(launch->block);
    for (uint32_t i = 0; i < run->warps; i++, threads -= WARP_SIZE) {
        Warp *warp = block->warps[i];
        warp->identity.block = index;
        warp->identity.work = warp->work_at_barrier = warp->clock_reads = 0;
        warp->pause_at = run->first_pause;
        warp->alive = threads < WARP_SIZE ? (1U << threads) - 1 : ALL_LANES;
        warp->parts[0] = (Part){kernel->code.items, warp->alive};
        warp->part_count = 1;
        memcpy(warp->watches, watches, sizeof watches);
        if (kernel->uses_stack)
            EACH_LANE (lane)
                warp->stack_top[lane] = kernel->functions[0].frame_size;
    }
    inputs_fill_block(block, run->warps, kernel->block_inputs.items, kernel->block_inputs.count);
}

static void finish_block(Shift *shift, const Block *block)
{
    const Run *run = shift->run;
    uint64_t work[COUNT_OF(block->warps)];
    for (uint32_t i = 0; i < run->warps; i++)
        shift->work += work[i] = block->warps[i]->identity.work;
    for (unsigned i = 0; i < EXEC_MOST_OBSERVERS; i++) {
        const ExecObserver *observer = &run->launch->observers[i];
        if (observer->end_block)
            observer->end_block(observer->context, shift->worker->index,
                                block->warps[0]->identity.block, work, run->warps);
    }
    shift->done++;
}

static inline const Op *begin_turn(Warp *warp)
{
    const Part *only = warp->parts;
    if (warp->part_count == 1 && only->state == PART_READY) {
        warp->part_count = 0;
        warp->mask = only->mask;
        warp->depth = only->depth;
        warp->horizon = NO_HORIZON;
        return only->op;
    }
    for (unsigned i = 0; i < warp->part_count; i++)
        if (warp->parts[i].state == PART_YIELDED)
            warp->parts[i].state = PART_READY;
    return warp_resume(warp);
}

static inline void end_turn(Warp *warp)
{
    if (!warp->alive) {
        warp->block->runnable &= ~(1U << warp->identity.index);
        if (--warp->block->live_warps && warp->block->busy_barriers)
            barrier_release_finished(warp->block);
    } else if (warp->parts[0].state == PART_AT_BARRIER) {
        barrier_check_arrival(warp);
    }
}

static Warp *first_live_warp(const Block *block)
{
    Warp *const *warp = block->warps;
    while (!(*warp)->alive)
        warp++;
    return *warp;
}

static void report_deadlock(const Block *block)
{
    Warp *warp = first_live_warp(block);
    const Part *part = &warp->parts[0];
    const Barrier *barrier = &block->barriers[part->barrier];
    warp_fail(warp, part->op - (part->state == PART_READY), first_lane(part->mask), EXEC_DEADLOCK,
              "deadlock: %u of %u warps have reached barrier %u, and the rest wait at another",
              barrier->arrived, barrier->expected ? barrier->expected : block->live_warps,
              part->barrier);
}

static bool should_stop(Shift *shift, const Block *block)
{
    const Run *run = shift->run;
    if (run->launch->stop && *run->launch->stop) {
        Warp *warp = first_live_warp(block);
        warp_fail(warp, warp->parts[0].op, first_lane(warp->parts[0].mask), EXEC_STOPPED,
                  "the launch was stopped");
        return true;
    }
    // Blocks before a failed one go on, in case they fail too, unless they wait for it.
    uint64_t failed = run->failed_block;
    return failed != UINT64_MAX && (failed < block->warps[0]->identity.block || block->stalls);
}

// Gives every warp a turn. False if the worker must stop.
static bool run_round(Shift *shift, Block *block)
{
    if (should_stop(shift, block))
        return false;
    bool ran = false;
    const Worker *worker = shift->worker;
    EACH_ACTIVE_LANE (index, block->runnable) {
        Warp *warp = block->warps[index];
        const Op *op = begin_turn(warp);
        ran |= op != NULL;
        run_chain(warp, op);
        if (worker->failed)
            return false;
        end_turn(warp);
    }
    if (!ran)
        report_deadlock(block);
    return ran;
}

static void report_progress(Shift *shift)
{
    if (shift->run->launch->blocks_done)
        *shift->run->launch->blocks_done += shift->done - shift->reported;
    shift->reported = shift->done;
}

static bool start_next_block(Shift *shift)
{
    Run *run = shift->run;
    if (shift->next == shift->end) {
        report_progress(shift);
        uint64_t first = atomic_fetch_add(&run->next_block, run->batch);
        shift->next = MIN(first, run->block_count);
        shift->end = MIN(first + run->batch, run->block_count);
    }
    if (shift->next == shift->end)
        return false;
    Block *block = shift->spare;
    if (block)
        shift->spare = block->next;
    else
        block = build_block(shift->worker, arena_allocate(&shift->arena, block_room(run), 1, LINE));
    const uint64_t *chosen = run->launch->blocks;
    start_block(shift->worker, block, chosen ? chosen[shift->next] : shift->next);
    shift->next++;
    Block **last = &shift->held;
    while (*last)
        last = &(*last)->next;
    *last = block;
    block->next = NULL;
    return true;
}

// The held blocks are spinning, perhaps for one that has not started.
static void relieve_stall(Shift *shift)
{
    Run *run = shift->run;
    uint64_t resident = run->launch->resident_blocks;
    bool may_start =
        run->next_block < run->block_count && (!resident || run->extra_blocks + 1 < resident);
    shift->patience++;
    if (may_start && (run->launch->cooperative || shift->patience >= STALLS_BEFORE_ANOTHER_BLOCK)) {
        shift->patience = 0;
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
        if (!run_round(shift, block))
            return false;
        stalled |= block->stalls != stalls;
        if (block->live_warps) {
            link = &block->next;
            continue;
        }
        finish_block(shift, block);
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
    uint64_t so_far = shift->work + shift->held->warps[0]->identity.work;
    if (so_far >= WORK_WORTH_HELPERS ||
        run->kernel->work_per_block >= divide_up(WORK_WORTH_HELPERS, run->block_count))
        pool_call_helpers(run);
}

static void hand_in(Shift *shift)
{
    Run *run = shift->run;
    report_progress(shift);
    for (size_t i = 0; i < run->kernel->sites.count; i++)
        access_report_extent(shift->worker, &shift->worker->sites[i]);
    sums_settle(shift->worker);
    pthread_mutex_lock(&run->lock);
    for (size_t i = 0; i < run->kernel->tallies.count; i++) {
        const ExecCount *own = &shift->worker->tallies[i];
        ExecCount *total = &run->kernel->totals[i];
        total->warps += own->warps;
        total->lanes += own->lanes;
        total->enabled_warps += own->enabled_warps;
        total->enabled_lanes += own->enabled_lanes;
        total->divergent += own->divergent;
        total->idle += own->idle;
    }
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
    Shift shift = {worker, run, .spare = prepare_worker(worker, run)};
    while (shift.held || start_next_block(&shift)) {
        consider_helpers(&shift);
        if (!run_held_blocks(&shift))
            break;
    }
    hand_in(&shift);
    arena_free(&shift.arena);
    fesetenv(&environment);
}
