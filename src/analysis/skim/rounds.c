// Chooses each round's blocks from the counts of the rounds before, which are the same for any
// number of workers. Blocks that were chosen for their place stand for themselves, and those that
// were drawn stand for all the others.
#include "analysis/skim/rounds.h"

#include "analysis/blocks.h"
#include "analysis/fold.h"
#include "analysis/skim/spread.h"
#include "analysis/skim/trips.h"
#include "support/bits.h"

#include <math.h>

enum {
    GROWTH = 4,              // from one round to the next
    LARGEST_ROUND = 1 << 16, // blocks
    PLENTY_DRAWN = 4096,     // blocks; they are drawn even if fewer are steady, while that is cheap
    DRAWN_FOR_ATOMICS = 1024,
    STEADY_ROUNDS = 2,    // in a row, whose means are like that of the rounds before
    LONG_LOOP = 8192,     // trips, from which a loop is worth cutting short
    TRIPS_TO_WATCH = 512, // of such a loop
    LEAST_WARP_WORK = 1 << 14,
    USUAL_WEIGHT = 6, // of an instruction
    FAIR_BLOCKS = 8,
    FEW_BLOCKS = 64,
    CUT_BLOCKS = 8, // that run, if each is cut short
};
static const double STEADY = 0.01, UNSTEADY = 0.1, WINDOW_CACHES = 2;
static const double PROBE_BYTES = 1e9, LEAST_DRAWN_BYTES = 64e6; // of RAM

typedef enum BlockRole {
    ROLE_OWN,    // they stand for themselves
    ROLE_DRAWN,  // they stand for all blocks that are not ROLE_OWN
    ROLE_UNSEEN, // they run only for the model of L2
} BlockRole;

typedef struct BlockSum {
    ExecCount *counts;
    double blocks, effort;
} BlockSum;

typedef struct Sampling {
    Rounds *rounds;
    ExecLaunch launch;
    ExecResult *result;
    Error *error;
    uint64_t blocks; // in the grid
    uint32_t warps;  // in a block
    uint32_t team;   // of those, that can run in step
    size_t length;   // of the listing
    BlockSum sums[ROLE_UNSEEN], latest;
    double *counted_runs, *all_runs, *window_runs;
    ARRAY(uint64_t) next;  // the blocks of the next round
    ARRAY(uint64_t) taken; // those that have run out of order, in rising order
    uint64_t in_order;     // all below this have run
    uint64_t draws;
    bool goes_on; // no round has failed
} Sampling;

static int compare_blocks(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return a < b ? -1 : a > b;
}

static void want_block(Sampling *sampling, uint64_t block)
{
    size_t place = ARRAY_COUNT_LEADING(each, &sampling->taken, *each < block);
    if (block >= sampling->in_order &&
        (place == sampling->taken.count || sampling->taken.items[place] != block))
        ARRAY_PUSH(sampling->rounds->arena, &sampling->next, block);
}

static double blocks_left(const Sampling *sampling)
{
    return (double)sampling->blocks - sampling->sums[ROLE_OWN].blocks -
           sampling->sums[ROLE_DRAWN].blocks;
}

// The blocks that stand for those that do not run.
static const BlockSum *typical(const Sampling *sampling)
{
    return &sampling->sums[sampling->sums[ROLE_DRAWN].blocks > 0 ? ROLE_DRAWN : ROLE_OWN];
}

static double mean_effort(const BlockSum *sum)
{
    return sum->blocks > 0 ? sum->effort / sum->blocks : 1;
}

static double blocks_within(const Sampling *sampling, double effort)
{
    return floor(effort / mean_effort(typical(sampling)));
}

static double effort_of(const Sampling *sampling, const ExecCount *counts)
{
    return effort_of_counts(sampling->rounds->weights, counts, sampling->length, sampling->team);
}

// Only blocks that began have counts. One that was cut short in a loop is completed if it can be.
static void note_failure(Sampling *sampling, const ExecResult *got, BlockRole *role)
{
    Rounds *rounds = sampling->rounds;
    const ExecLaunch *launch = &sampling->launch;
    Dim3 at = got->block, grid = launch->grid;
    uint64_t block = at.x + grid.x * (at.y + (uint64_t)grid.y * at.z);
    sampling->goes_on = false;
    sampling->latest.blocks = (double)MAX(got->counts[0].warps, 1) / sampling->warps;
    if (got->status == EXEC_STOPPED && !(launch->stop && *launch->stop)) {
        // Blocks that ended one after another, until the limit on all of them, are a fair sample.
        bool is_fair = launch->polling_work_limit && got->blocks_done >= FAIR_BLOCKS &&
                       sampling->latest.blocks <= (double)got->blocks_done + 1;
        bool is_known = !is_fair && !got->blocks_done &&
                        trips_complete(rounds->listing, launch, block, sampling->latest.counts);
        rounds->ending = MAX(rounds->ending, is_fair    ? ROUNDS_FINISHED
                                             : is_known ? ROUNDS_COMPLETED
                                                        : ROUNDS_CUT);
        sampling->latest.effort = effort_of(sampling, sampling->latest.counts);
        *role = *role == ROLE_OWN ? ROLE_DRAWN : *role;
        return;
    }
    rounds->ending = ROUNDS_FAILED;
    *sampling->result = (ExecResult){got->status,
                                     got->instruction,
                                     got->block,
                                     got->thread,
                                     sampling->result->blocks_done,
                                     sampling->result->work};
    *role = typical(sampling)->blocks > 0 ? ROLE_UNSEEN : ROLE_DRAWN;
}

// Runs the blocks that the launch names.
static void run_blocks(Sampling *sampling, BlockRole role)
{
    Rounds *rounds = sampling->rounds;
    ExecResult got;
    rounds->part.only_logs = role == ROLE_UNSEEN;
    bool done = exec_launch(rounds->kernel, &sampling->launch, &got, sampling->error);
    BlockSum *latest = &sampling->latest;
    memcpy(latest->counts, got.counts, sampling->length * sizeof *got.counts);
    latest->blocks = (double)got.blocks_done;
    rounds->effort += latest->effort = effort_of(sampling, got.counts);
    sampling->result->blocks_done += got.blocks_done;
    sampling->result->work += got.work;
    for (size_t i = 0; i < sampling->length; i++) {
        sampling->all_runs[i] += (double)got.counts[i].enabled_warps;
        sampling->counted_runs[i] += role == ROLE_UNSEEN ? 0 : (double)got.counts[i].enabled_warps;
    }
    if (!done)
        note_failure(sampling, &got, &role);
    if (role == ROLE_UNSEEN)
        return;
    fold_executed(sampling->sums[role].counts, latest->counts, sampling->length, 1);
    sampling->sums[role].blocks += latest->blocks;
    sampling->sums[role].effort += latest->effort;
}

// Runs the blocks that are wanted, which are in rising order. False if none ran.
static bool run_wanted(Sampling *sampling, BlockRole role)
{
    sampling->launch.blocks = sampling->next.items;
    sampling->launch.block_count = sampling->next.count;
    sampling->next.count = 0;
    bool runs = sampling->goes_on && sampling->launch.block_count;
    if (runs)
        run_blocks(sampling, role);
    return runs;
}

// The same for blocks that may be wanted in any order, or twice.
static bool run_scattered(Sampling *sampling, BlockRole role)
{
    ARRAY_SORT(&sampling->next, compare_blocks);
    size_t kept = 0;
    ARRAY_EACH (block, &sampling->next)
        if (!kept || *block != sampling->next.items[kept - 1])
            sampling->next.items[kept++] =
                *ARRAY_PUSH(sampling->rounds->arena, &sampling->taken, *block);
    sampling->next.count = kept;
    ARRAY_SORT(&sampling->taken, compare_blocks);
    return run_wanted(sampling, role);
}

static bool run_range(Sampling *sampling, uint64_t first, uint64_t end, BlockRole role)
{
    for (uint64_t block = first; block < end; block++)
        want_block(sampling, block);
    return run_wanted(sampling, role);
}

static bool run_in_order(Sampling *sampling, double count, BlockRole role)
{
    uint64_t end =
        MIN(sampling->in_order + (uint64_t)fmin(fmax(count, 1), LARGEST_ROUND), sampling->blocks);
    bool ran = run_range(sampling, sampling->in_order, end, role);
    sampling->in_order = end;
    return ran;
}

static bool draw(Sampling *sampling, double count)
{
    uint64_t pool = sampling->blocks - sampling->in_order;
    size_t wanted = (size_t)fmin(fmin(fmax(count, 1), LARGEST_ROUND), (double)pool);
    uint64_t *drawn = ARENA_ARRAY(sampling->rounds->arena, uint64_t, wanted);
    wanted = blocks_choose(pool, wanted, ++sampling->draws, drawn);
    for (size_t i = 0; i < wanted; i++)
        want_block(sampling, sampling->in_order + drawn[i]);
    return run_scattered(sampling, ROLE_DRAWN);
}

// Makes the blocks of the latest round, which lay in this range, the window of the model of L2.
// Some of the range may have run before.
static void set_window(Sampling *sampling, uint64_t first, uint64_t end)
{
    if (!sampling->goes_on)
        return;
    sampling->rounds->part.window_first = first;
    sampling->rounds->part.window_count = end - first;
    for (size_t i = 0; i < sampling->length; i++)
        sampling->window_runs[i] = (double)sampling->latest.counts[i].enabled_warps *
                                   (double)(end - first) / sampling->latest.blocks;
}

static double whole_effort(const Sampling *sampling)
{
    return sampling->sums[ROLE_OWN].effort + sampling->sums[ROLE_DRAWN].effort +
           blocks_left(sampling) * mean_effort(typical(sampling));
}

// The instructions that this much effort pays for, before it is known which they are.
static double work_within(const Sampling *sampling, double effort)
{
    return effort / (USUAL_WEIGHT + effort_of_dispatch(sampling->team));
}

static void limit_warps(Sampling *sampling, double block_effort)
{
    sampling->launch.warp_work_limit =
        (uint64_t)fmax(work_within(sampling, block_effort) / sampling->warps, LEAST_WARP_WORK);
}

// ---- Kernels whose blocks may wait for each other

// Those that the device holds at once may all meet at a barrier, so all of them must run. In a
// larger grid a block can wait only for those before it, so the sample is the start of the grid.
static void sample_waiting_blocks(Sampling *sampling)
{
    const Allowance *allowance = &sampling->rounds->allowance;
    uint64_t resident = sampling->launch.resident_blocks;
    sampling->launch.polling_work_limit = (uint64_t)work_within(sampling, allowance->block);
    if (sampling->blocks <= resident) {
        run_blocks(sampling, ROLE_OWN);
        return;
    }
    run_in_order(sampling, 1, ROLE_OWN);
    while (sampling->goes_on && sampling->in_order < sampling->blocks) {
        uint64_t first = sampling->in_order;
        double count = (GROWTH - 1) * (double)first;
        if (first > 1 && whole_effort(sampling) > allowance->whole) {
            double left = blocks_within(sampling, allowance->sample - sampling->rounds->effort);
            if (left < (double)first)
                return;
            count = fmin(count, left);
        }
        run_in_order(sampling, count, ROLE_DRAWN);
        set_window(sampling, first, sampling->in_order);
    }
}

// ---- Few blocks with long loops

// Cuts each of a few blocks short, if one loop is known to make the launch too costly.
static bool sample_long_loop(Sampling *sampling, uint64_t lead)
{
    Rounds *rounds = sampling->rounds;
    uint32_t length;
    double trips = trips_of_only_long_loop(rounds->listing, &sampling->launch, lead, &length);
    if (trips < LONG_LOOP)
        return false;
    double block = trips * length * sampling->warps * (1 + effort_of_dispatch(sampling->team));
    double share = rounds->allowance.sample / CUT_BLOCKS;
    if (block * (double)sampling->blocks < rounds->allowance.whole ||
        (block < share && !rounds->has_vast_buffer))
        return false;
    limit_warps(sampling, share);
    // The loop may touch a page of its own on each trip.
    if (rounds->has_vast_buffer)
        sampling->launch.warp_work_limit =
            MIN(sampling->launch.warp_work_limit, (uint64_t)TRIPS_TO_WATCH * length);
    uint64_t spread[CUT_BLOCKS];
    size_t count = blocks_choose(sampling->blocks, MIN(sampling->blocks, CUT_BLOCKS), 0, spread);
    spread[(unsigned __int128)lead * count / sampling->blocks] = lead;
    for (size_t i = 0; i < count && rounds->ending <= ROUNDS_COMPLETED; i++) {
        sampling->goes_on = true;
        want_block(sampling, spread[i]);
        run_scattered(sampling, ROLE_DRAWN);
    }
    return true;
}

// ---- Any other kernel

// The middle block is one of those whose threads the dataflow compares.
static void run_corners(Sampling *sampling)
{
    Dim3 grid = sampling->launch.grid;
    uint64_t row = grid.x, plane = row * grid.y;
    bool has_room = blocks_within(sampling, sampling->rounds->allowance.sample) >= 64;
    for (unsigned corner = 0; corner < 8; corner += has_room ? 1 : 7)
        want_block(sampling, (corner & 1 ? row - 1 : 0) + (corner & 2 ? plane - row : 0) +
                                 (corner & 4 ? sampling->blocks - plane : 0));
    want_block(sampling, (sampling->blocks - 1) / 2);
    run_scattered(sampling, ROLE_OWN);
}

// What the whole launch would do to memory.
typedef struct MemoryForecast {
    double touched_bytes, stored_bytes, fresh_bytes;
} MemoryForecast;

// Runs the first few blocks, and watches which memory they touch.
static MemoryForecast probe(Sampling *sampling, uint64_t lead)
{
    Rounds *rounds = sampling->rounds;
    ExecLaunch *launch = &sampling->launch;
    ExecObserver *observers = ARENA_ARRAY(rounds->arena, ExecObserver, launch->observer_count + 2);
    for (size_t i = 0; i < launch->observer_count; i++)
        observers[i] = launch->observer_list[i];
    observers[launch->observer_count++] =
        footprint_begin(rounds->footprint, sampling->blocks, false);
    SpreadWatch pages = {0};
    observers[launch->observer_count++] = spread_observer(&pages);
    launch->observer_list = observers;
    want_block(sampling, lead);
    run_scattered(sampling, ROLE_OWN);
    double room = rounds->has_vast_buffer ? PROBE_BYTES / fmax(spread_ram(&pages), 1) : INFINITY;
    if (fmin(blocks_within(sampling, rounds->allowance.block), room) >= 3)
        draw(sampling, 2);
    if (fmin(blocks_within(sampling, rounds->allowance.sample), room) >= 8)
        run_corners(sampling);
    if (fmin(blocks_within(sampling, rounds->allowance.sample), room) >= 32)
        draw(sampling, 8);
    launch->observer_count -= 2;
    rounds->spread = rounds->spread_as_run = spread_seen(&pages);

    MemoryForecast forecast = {0};
    const BufferUses *uses = footprint_end(rounds->footprint);
    if (!uses)
        return forecast;
    uses_scale(uses, whole_effort(sampling) / fmax(rounds->effort, 1));
    ARRAY_EACH (use, uses) {
        forecast.touched_bytes += (double)use_distinct_bytes(use);
        forecast.stored_bytes += (double)use->bytes[DIRECTION_WRITE];
    }
    forecast.fresh_bytes = ledger_fresh_bytes(rounds->ledger, uses, rounds->spread);
    return forecast;
}

// False if it gives up, because the blocks cost far more than the first few did.
static bool run_the_rest(Sampling *sampling)
{
    Rounds *rounds = sampling->rounds;
    double mean = mean_effort(typical(sampling));
    while (sampling->goes_on && sampling->in_order < sampling->blocks) {
        double left = 1.5 * rounds->allowance.whole - rounds->effort;
        if (left < mean)
            return false;
        double count = fmin((GROWTH - 1) * fmax((double)sampling->in_order, GROWTH),
                            (double)sampling->blocks / 8 + FEW_BLOCKS);
        if (run_in_order(sampling, fmin(count, left / mean), ROLE_OWN))
            mean = mean_effort(&sampling->latest);
    }
    return true;
}

// Where atomics queue shows only in many blocks, however alike their counts are.
static bool has_global_atomics(const Sampling *sampling)
{
    for (size_t i = 0; i < sampling->length; i++) {
        const PtxInstruction *instruction = sampling->rounds->listing->instructions.items[i];
        if ((instruction->opcode == PTX_OP_ATOM || instruction->opcode == PTX_OP_RED) &&
            instruction->spaces[0] != PTX_SHARED && sampling->all_runs[i] > 0)
            return true;
    }
    return false;
}

static bool draw_with_atomics(Sampling *sampling, double count)
{
    Rounds *rounds = sampling->rounds;
    if (!rounds->recorder)
        return draw(sampling, count);
    Crowd earlier = {0}, all = {0};
    recorder_sum_atomics(rounds->recorder, &earlier);
    if (!draw(sampling, count))
        return false;
    recorder_sum_atomics(rounds->recorder, &all);
    rounds->part.chance =
        crowd_chance(&earlier, &all, 1 - blocks_left(sampling) / (double)sampling->blocks);
    return true;
}

// For the sake of RAM. Blocks that are drawn lie apart, so each takes pages of its own.
static double most_drawn(const Sampling *sampling, MemoryForecast forecast)
{
    double bytes = fmax(sampling->rounds->allowance.fresh_bytes / 4, LEAST_DRAWN_BYTES);
    double each = sampling->rounds->spread * forecast.stored_bytes / (double)sampling->blocks;
    return forecast.fresh_bytes > bytes ? floor(bytes / fmax(each, 1)) : INFINITY;
}

static void draw_until_steady(Sampling *sampling, double most_blocks)
{
    const Allowance *allowance = &sampling->rounds->allowance;
    const BlockSum *drawn = &sampling->sums[ROLE_DRAWN];
    bool has_atomics = has_global_atomics(sampling);
    // If the corners cost far more than the rest, so may a few others.
    bool wants_many =
        has_atomics || mean_effort(&sampling->sums[ROLE_OWN]) > 2 * mean_effort(typical(sampling));
    for (unsigned steady = 0; sampling->goes_on && blocks_left(sampling) > 0;) {
        bool wants_all = !steady || (has_atomics && drawn->blocks < DRAWN_FOR_ATOMICS);
        double most = wants_all
                          ? fmax(allowance->sample, allowance->whole / 3)
                          : allowance->sample / (steady < STEADY_ROUNDS || wants_many ? 2 : 8);
        double count =
            fmin(fmin((GROWTH - 1) * fmax(drawn->blocks, 1), most_blocks - drawn->blocks),
                 blocks_within(sampling, most - drawn->effort));
        double before = mean_effort(typical(sampling));
        if (count < fmax(drawn->blocks / 4, 1) || drawn->blocks >= LARGEST_ROUND ||
            (steady >= STEADY_ROUNDS && drawn->blocks >= PLENTY_DRAWN && !wants_many) ||
            !(has_atomics ? draw_with_atomics : draw)(sampling, count))
            return;
        sampling->rounds->is_unsteady =
            blocks_left(sampling) > 0 && fabs(mean_effort(drawn) - before) > UNSTEADY * before;
        steady = fabs(mean_effort(&sampling->latest) - before) <= STEADY * before ? steady + 1 : 0;
    }
}

// Two thirds of the neighbours warm the cache, and the last third is the window.
static void run_neighbours(Sampling *sampling, MemoryForecast forecast)
{
    Rounds *rounds = sampling->rounds;
    double blocks = (double)sampling->blocks, apart = blocks - blocks_left(sampling);
    double bytes = WINDOW_CACHES * rounds->device->l2_bytes * rounds->device->l2_usable_share;
    double share = fmin(bytes / fmax(forecast.touched_bytes, 1),
                        rounds->allowance.fresh_bytes / 2 / fmax(forecast.fresh_bytes, 1));
    double wanted = fmin(fmin(share, 0.5) * blocks, 4 * LARGEST_ROUND);
    wanted = fmin(wanted, 2 * most_drawn(sampling, forecast));
    uint64_t count = (uint64_t)fmin(wanted, blocks_within(sampling, rounds->allowance.sample / 2));
    uint64_t first = MAX((sampling->blocks - count) / 2, sampling->in_order);
    uint64_t end = MIN(first + count, sampling->blocks), window = end - (end - first + 1) / 3;
    if (window < end) {
        run_range(sampling, first, window, ROLE_UNSEEN);
        if (run_range(sampling, window, end, ROLE_UNSEEN))
            set_window(sampling, window, end);
    }
    // Neighbours share their pages, if the launch fills its ranges.
    if (forecast.fresh_bytes <= 2 * forecast.stored_bytes)
        rounds->spread_as_run = (apart * rounds->spread + (double)count) / (apart + (double)count);
}

static void sample_grid(Sampling *sampling)
{
    Rounds *rounds = sampling->rounds;
    const Allowance *allowance = &rounds->allowance;
    uint64_t traced[L1_MOST_BLOCKS + 1] = {sampling->blocks * 2 / 5};
    size_t traced_count = rounds->recorder ? recorder_traced_blocks(rounds->recorder, traced) : 0;
    if (sample_long_loop(sampling, traced[0]))
        return;
    MemoryForecast forecast = probe(sampling, traced[0]);
    if (whole_effort(sampling) + effort_of_touching(forecast.fresh_bytes) <= allowance->whole &&
        forecast.fresh_bytes <= allowance->fresh_bytes && run_the_rest(sampling))
        return;
    double most_blocks = most_drawn(sampling, forecast);
    rounds->is_cramped = most_blocks < FEW_BLOCKS && rounds->spread > WARP_SIZE;
    double affordable = fmin(blocks_within(sampling, allowance->sample), most_blocks);
    for (size_t i = 1; i < traced_count && (double)i < affordable; i++)
        want_block(sampling, traced[i]);
    run_scattered(sampling, ROLE_OWN);
    draw_until_steady(sampling, most_blocks);
    if (rounds->recorder && forecast.touched_bytes > 0 && blocks_left(sampling) > 0)
        run_neighbours(sampling, forecast);
}

static void sum_up(Sampling *sampling)
{
    Rounds *rounds = sampling->rounds;
    const BlockSum *like_the_rest = typical(sampling);
    ExecCount *counts = ARENA_ARRAY(rounds->arena, ExecCount, sampling->length);
    for (const BlockSum *sum = sampling->sums; sum < sampling->sums + ROLE_UNSEEN; sum++)
        fold_executed(counts, sum->counts, sampling->length,
                      sum == like_the_rest ? 1 + blocks_left(sampling) / sum->blocks : 1);
    sampling->result->counts = counts;
    rounds->whole_effort = whole_effort(sampling);
    rounds->part.is_whole =
        sampling->goes_on && rounds->ending == ROUNDS_FINISHED && blocks_left(sampling) <= 0;
    for (size_t i = 0; i < sampling->length; i++)
        rounds->part.warp_work +=
            (double)counts[i].warps / (double)sampling->blocks / sampling->warps;
    rounds->part.counted_runs = sampling->counted_runs;
    rounds->part.all_runs = sampling->all_runs;
    rounds->part.window_runs = sampling->window_runs;
    rounds->scale = rounds->part.is_whole ? 1 : rounds->whole_effort / fmax(rounds->effort, 1);
}

bool rounds_run(Rounds *rounds, const ExecLaunch *launch, ExecResult *result, Error *error)
{
    Arena *arena = rounds->arena;
    size_t length = rounds->listing->instructions.count;
    uint32_t warps = (uint32_t)divide_up(dim3_volume(launch->block), WARP_SIZE);
    bool may_wait = exec_kernel_polls(rounds->kernel);
    *result = (ExecResult){EXEC_DONE};
    Sampling sampling = {
        rounds,
        *launch,
        result,
        error,
        dim3_volume(launch->grid),
        warps,
        may_wait ? 1 : warps,
        length,
        {{ARENA_ARRAY(arena, ExecCount, length)}, {ARENA_ARRAY(arena, ExecCount, length)}},
        {ARENA_ARRAY(arena, ExecCount, length)},
        ARENA_ARRAY(arena, double, length),
        ARENA_ARRAY(arena, double, length),
        ARENA_ARRAY(arena, double, length),
        .goes_on = true,
    };
    rounds->spread_as_run = rounds->spread;
    limit_warps(&sampling, rounds->allowance.block);
    if (rounds->is_known_cheap)
        run_blocks(&sampling, ROLE_OWN);
    else if (may_wait)
        sample_waiting_blocks(&sampling);
    else
        sample_grid(&sampling);
    sum_up(&sampling);
    return rounds->ending != ROUNDS_FAILED;
}
