// Finds how many of a block's threads each part of a kernel is left to, from the branches on their
// indices, and then the loops there whose trips the other threads could take.
#include "rules/kernel/shared/lone_loops.h"

#include "rules/kernel/shared/conditions.h"
#include "rules/kernel/shared/reshape.h"
#include "rules/kernel/shared/sharing.h"

#include <math.h>

enum { GROWN_THREADS = 256 }; // for a block that has only one

static const double most_of_a_kernel = 0.5;

typedef enum LoneWorker {
    WORKER_MANY,
    WORKER_THREAD,
    WORKER_LANE_OF_EACH_WARP,
    WORKER_FEW,   // threads of one warp, each with a loop of its own
    WORKER_WARPS, // whole warps that share one loop
} LoneWorker;

static const double fewest_trips[] = {[WORKER_THREAD] = 8,
                                      [WORKER_LANE_OF_EACH_WARP] = 8,
                                      [WORKER_FEW] = WARP_SIZE,
                                      [WORKER_WARPS] = 2};

typedef struct LoneLoops {
    LoneWorker worker;
    TripsList loops;
    const Trips *heaviest;
    double workers; // in a mean block; under 1 if most blocks skip the loops
} LoneLoops;

// Whether a warp's lanes take turns through the loop's items, and do not each have a loop of their
// own: then its count of trips comes from the thread's index.
static bool counts_from_thread(const Sketch *sketch, const Trips *trips)
{
    uint32_t traits = trips_line_site(sketch, trips)->step->inputs->traits;
    return !trips->is_unrolled && traits & PTX_FROM_THREAD && !(traits & PTX_FROM_GATHER);
}

static LoneWorker worker_of(const Sketch *sketch, const Trips *trips, double workers,
                            double threads)
{
    const double slack = 1.05;
    double lanes = trips->entries.lanes / trips->entries.warps;
    if (lanes < slack && workers < slack)
        return WORKER_THREAD;
    if (lanes < slack && workers * WARP_SIZE * slack > threads)
        return WORKER_LANE_OF_EACH_WARP;
    if (2 * workers > threads * slack || threads < 2 * WARP_SIZE)
        return WORKER_MANY;
    if (!counts_from_thread(sketch, trips))
        return workers < WARP_SIZE * slack ? WORKER_FEW : WORKER_MANY;
    return lanes * slack > WARP_SIZE && workers * slack > WARP_SIZE ? WORKER_WARPS : WORKER_MANY;
}

// A loop that only counts is there to pass the time.
static bool handles_data(const Sketch *sketch, const Trips *trips)
{
    for (uint32_t i = trips->first; i < trips->end; i++) {
        const PtxInstruction *instruction = sketch->sites.items[i].step->instruction;
        if (ptx_uses_memory(instruction) || ptx_is_float(instruction->types[0]))
            return true;
    }
    return false;
}

static LoneLoops find_lone_loops(const Sketch *sketch)
{
    LoneLoops lone = {0};
    const double *cuts = condition_cuts(sketch);
    double threads = (double)dim3_volume(sketch->group->workload.block);
    TripsList all = trips_list(sketch);
    ARRAY_EACH (trips, &all) {
        double workers = threads / (cuts[trips->head->index] + 1);
        LoneWorker worker = worker_of(sketch, trips, workers, threads);
        SketchSite *head = trips_head(sketch, trips);
        bool is_within =
            lone.loops.count && trips_hold(&lone.loops.items[lone.loops.count - 1], head);
        if (!worker || is_within || (lone.worker && worker != lone.worker) ||
            trips->count < fewest_trips[worker] || !handles_data(sketch, trips) ||
            !(carried_allows_sharing(sketch, trips) ||
              (worker != WORKER_WARPS && carried_allows_scan(sketch, trips))))
            continue;
        lone.worker = worker;
        ARRAY_PUSH(sketch->arena, &lone.loops, *trips);
        if (!lone.heaviest || trips->instructions > lone.heaviest->instructions) {
            lone.heaviest = trips;
            lone.workers = workers;
        }
    }
    return lone;
}

static double instructions_in(const Sketch *sketch, const Trips *trips)
{
    double instructions = 0;
    for (uint32_t i = trips->first; i < trips->end; i++)
        if (trips_hold(trips, &sketch->sites.items[i]))
            instructions += sketch->sites.items[i].cost->machine.warp_instructions;
    return instructions;
}

static bool loads_globals(const Sketch *sketch, const Trips *trips)
{
    for (uint32_t i = trips->first; i < trips->end; i++)
        if (site_is_global_load(&sketch->sites.items[i]))
            return true;
    return false;
}

// A block of one thread grows to a team, whose warps all run what is outside the loops.
static void grow_block(Sketch *sketch, const LoneLoops *lone, uint32_t team)
{
    sketch->workload.block = (Dim3){team, 1, 1};
    const bool *is_shared = trips_cover(sketch, &lone->loops);
    ARRAY_EACH (site, &sketch->sites)
        if (!is_shared[site - sketch->sites.items])
            sharing_repeat(sketch, site, (double)team / WARP_SIZE);
}

// `team` is the threads that now run each loop.
static Sketch with_team(const Sketch *before, const LoneLoops *lone, uint32_t team)
{
    Sketch attempt = sketch_copy(before);
    Workload *workload = &attempt.workload;
    attempt.shares_trips = true;
    double was = 0, is = 0; // the loops' instructions in a warp that runs them, over all blocks
    double busy_warps = fmax(round(lone->workers / WARP_SIZE), 1);
    ARRAY_EACH (trips, &lone->loops) {
        double instructions = instructions_in(&attempt, trips),
               warps = ceil((double)team / WARP_SIZE);
        if (lone->worker == WORKER_WARPS)
            warps = fmin(warps, ceil(trips->count) * busy_warps);
        else
            sharing_spread(&attempt, trips, team);
        if (lone->worker == WORKER_FEW)
            warps = lone->workers /
                    ceil(lone->workers / floor((double)dim3_volume(workload->block) / WARP_SIZE));
        if (loads_globals(&attempt, trips) && lone->worker != WORKER_LANE_OF_EACH_WARP)
            workload->imbalance.by_trips =
                fmin(workload->imbalance.by_trips,
                     fmax(workload_warps(workload) / workload->blocks / warps - 1, 0));
        was += instructions / busy_warps;
        is += instructions_in(&attempt, trips) / warps;
        trips_line_site(&attempt, trips)->blame = instructions;
    }
    if (dim3_volume(workload->block) == 1) {
        grow_block(&attempt, lone, team);
    } else if (lone->worker != WORKER_LANE_OF_EACH_WARP) {
        workload->long_warp = before->workload.long_warp; // it shrinks with the imbalance
        double saved = (was - is) / workload->blocks,
               old_mean = sharing_instructions_a_warp(&before->workload);
        Imbalance *imbalance = &workload->imbalance;
        double *ratios[] = {&imbalance->in_block, &imbalance->at_barrier};
        for (size_t i = 0; i < COUNT_OF(ratios); i++)
            *ratios[i] = fmax(
                ((1 + *ratios[i]) * old_mean - saved) / sharing_instructions_a_warp(workload) - 1,
                0);
        if (lone->workers < 0.5 && was > 0) // an earlier repair may have removed the loops
            imbalance->longest *= is / was;
    }
    return attempt;
}

static const char *say_help(const Sketch *sketch, const LoneLoops *lone, uint32_t team)
{
    const char *combining = sharing_say_combining(&lone->loops, team);
    Dim3 block = sketch->group->workload.block;
    const char *index = block.y * block.z > 1 ? "their index in the block" : "`threadIdx.x`";
    if (dim3_volume(block) == 1)
        return SAY("launch blocks of %u threads, let them start the loop at `threadIdx.x` and step "
                   "by %u%s",
                   team, team, combining);
    if (lone->worker == WORKER_LANE_OF_EACH_WARP)
        return SAY("let all 32 lanes run the loop: they start at their lane and step by 32%s",
                   combining);
    if (lone->worker == WORKER_FEW)
        return SAY("deal these threads' items to the block's %u warps, whose lanes start the loop "
                   "at their lane and step by 32%s",
                   (unsigned)(dim3_volume(block) / WARP_SIZE), combining);
    return SAY("let %s %u threads run the loop: they start at %s and step by %u%s",
               team == dim3_volume(block) ? "all" : "the first", team, index, team, combining);
}

bool lone_loops_share(Sketch *sketch)
{
    LoneLoops lone = find_lone_loops(sketch);
    if (!lone.heaviest)
        return false;
    uint32_t threads = (uint32_t)dim3_volume(sketch->workload.block);
    double lone_share = 0;
    ARRAY_EACH (trips, &lone.loops)
        lone_share += instructions_in(sketch, trips) /
                      fmax(sketch->workload.cost.machine.warp_instructions, 1);
    // Whatever else a block's only thread does, new threads would have to be kept out of.
    // And if the kernel suits any block, a larger one is the simpler repair.
    if (threads == 1 && (lone_share < most_of_a_kernel ||
                         (sketch_blocks(sketch) >= GROWN_THREADS &&
                          reshape_tie(sketch, (Dim3){GROWN_THREADS, 1, 1}) == TIE_NONE)))
        return false;
    uint32_t most = threads == 1 ? GROWN_THREADS : threads, team = MIN(most, WARP_SIZE);
    if (lone.worker == WORKER_WARPS ||
        (lone.worker == WORKER_THREAD && threads > 1 && !*sharing_say_combining(&lone.loops, most)))
        team = most;
    Sketch best = with_team(sketch, &lone, team);
    if (lone.worker == WORKER_THREAD && team < most) {
        Sketch attempt = with_team(sketch, &lone, most);
        team = sketch_keep_faster(&best, &attempt) ? most : team;
    }
    *sketch = best;
    const char *subject = lone.worker == WORKER_THREAD ? "one thread runs"
                          : lone.worker >= WORKER_FEW  ? SAY("%.0f threads run", lone.workers)
                                                       : "one lane of each warp runs";
    Finding *finding = &sketch->finding;
    finding->message =
        threads == 1
            ? "a block's only thread runs this loop, which many could share"
            : SAY("%s this loop, while the rest of a block's %u threads idle", subject, threads);
    finding->counted = SAY("about %s trips, in %.0f%% of the kernel's instructions",
                           ROUGH(round(lone.heaviest->count)), 100 * lone_share);
    finding->help = say_help(sketch, &lone, team);
    return true;
}
