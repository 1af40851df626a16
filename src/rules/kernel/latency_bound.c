// latency-bound: each instruction waits for the one before, with too few warps on an SM to hide
// that. Priced as loops that load ahead or, if that gains too little, as several independent chains
// interleaved in each thread.
#include "rules/kernel/shared/carried.h"
#include "rules/kernel/shared/lookahead.h"
#include "rules/kernel/shared/parallelism.h"

#include <math.h>

enum { INDEPENDENT_CHAINS = 4 };

// A loop is looked at if it has this share of the waits, or of the instructions.
static const double least_loop_share = 0.1;

static double resident_warps(const Sketch *sketch)
{
    Occupancy occupancy = occupancy_of(sketch->device, workload_request(&sketch->workload));
    double blocks = MIN(occupancy.blocks, ceil(sketch_blocks(sketch) / sketch->device->sm_count));
    return blocks * (double)divide_up(dim3_volume(sketch->workload.block), WARP_SIZE);
}

static void interleave(Sketch *sketch, SketchSite *site)
{
    const Device *device = sketch->device;
    Cost better = *site->cost;
    MachineCounts *machine = &better.machine;
    double stalled = machine->stall_cycles;
    cost_interleave(device, &better, INDEPENDENT_CHAINS);
    site->blame += stalled - machine->stall_cycles;
    for (MachinePipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        // Results that are already waited for in groups have their independent work.
        double left = MAX(machine->waits[pipe], machine->warps[pipe]) / INDEPENDENT_CHAINS;
        if (pipe == PIPE_BARRIER || pipe == PIPE_GLOBAL || left >= machine->waits[pipe])
            continue;
        site->blame += (machine->waits[pipe] - left) * device->shared_cycles;
        machine->waits[pipe] = left;
    }
    sketch_replace(sketch, site, &better);
}

static double warp_cycles(const Sketch *sketch)
{
    return estimate(sketch->device, &sketch->workload).warp_cycles;
}

// Even code with much independent work stalls a little, so a third of the cycles must go.
static bool relieves(const Sketch *repaired, const Sketch *before)
{
    return sketch_culprit(repaired) && warp_cycles(repaired) <= warp_cycles(before) * 2 / 3;
}

static void load_ahead(Sketch *sketch, const TripsList *loops)
{
    double all = sketch->workload.cost.machine.waits[PIPE_GLOBAL];
    ARRAY_EACH (loop, loops)
        if (!loop->is_unrolled && lookahead_waits(sketch, loop) > least_loop_share * all)
            lookahead_apply(sketch, loop);
}

// The loops in which a thread has independent work: the trips only add up, or the compiler has made
// one loop of the source into several, one for each item.
static TripsList independent_loops(const Sketch *sketch, const TripsList *loops)
{
    TripsList busy = {0}, found = {0};
    double all = 0;
    ARRAY_EACH (site, &sketch->sites)
        all += (double)site->recorded->executed.warps;
    ARRAY_EACH (loop, loops)
        if (!loop->is_unrolled && loop->instructions > least_loop_share * all)
            ARRAY_PUSH(sketch->arena, &busy, *loop);
    ARRAY_EACH (loop, &busy) {
        bool has_twin = false;
        ARRAY_EACH (other, &busy)
            has_twin |= other != loop && other->instructions == loop->instructions &&
                        trips_line_site(sketch, other)->first_on_line ==
                            trips_line_site(sketch, loop)->first_on_line;
        if (has_twin || (loop->count >= INDEPENDENT_CHAINS && carried_allows_sharing(sketch, loop)))
            ARRAY_PUSH(sketch->arena, &found, *loop);
    }
    return found;
}

// With no `chosen` sites, it takes all that are repeated or make data.
static Sketch with_chains(const Sketch *before, const bool *chosen)
{
    Sketch chains = sketch_copy(before);
    double warps = workload_warps(&before->group->workload);
    ARRAY_EACH (site, &chains.sites)
        if (chosen ? chosen[site - chains.sites.items]
                   : site->step->makes_data || (double)site->recorded->executed.warps >= 2 * warps)
            interleave(&chains, site);
    return chains;
}

static void describe_loads(Sketch *sketch, const Sketch *before)
{
    const MachineCounts *machine = &before->workload.cost.machine;
    sketch_show(sketch, sketch_culprit(sketch));
    sketch->finding.message_phrases =
        PHRASES({"each trip waits for its own read"}, {"", " of `{array}`"},
                {", so too little is in flight to keep memory busy"});
    sketch->finding.counted =
        SAY("%s waits for memory a warp, with %s bytes in flight at each",
            COUNT(machine->waits[PIPE_GLOBAL] / workload_warps(&before->workload)),
            COUNT(machine->global_load_bytes / machine->waits[PIPE_GLOBAL]));
    sketch->finding.help = SAY("take %d trips at a time: first load all their values into local "
                               "variables, and then use them; `#pragma unroll` alone may not",
                               LOOKAHEAD_TRIPS);
}

static void describe_chains(Sketch *sketch, const Sketch *before)
{
    const Workload *workload = &before->workload;
    sketch->finding.message =
        SAY("each step waits for the one before, and %.0f warps on an SM cannot hide that",
            resident_warps(before));
    sketch->finding.counted =
        SAY("%s instructions a warp, in what the model makes %s cycles",
            COUNT(workload->cost.machine.warp_instructions / workload_warps(workload)),
            ROUGH(warp_cycles(before)));
    sketch->finding.help = SAY("interleave %d independent chains in each thread, such as several "
                               "items or partial sums, or launch more warps",
                               INDEPENDENT_CHAINS);
}

static bool find_latency_bound(Sketch *sketch)
{
    if (!sketch->code || !parallelism_waits_on_latency(sketch))
        return false;
    // Where the work can go to more blocks, that is the simpler repair.
    const Device *device = sketch->device;
    double warps = resident_warps(sketch);
    bool splits = parallelism_can_split(sketch) && 2 * warps <= device->max_warps_per_sm;
    if (splits && 2 * sketch_blocks(sketch) <= device->sm_count)
        return false;
    Sketch before = sketch_copy(sketch);
    TripsList loops = trips_list(sketch);
    if (!splits)
        load_ahead(sketch, &loops);
    if (relieves(sketch, &before)) {
        describe_loads(sketch, &before);
        // The longer code must earn its place, the more so if loads must cross a barrier.
        sketch_require_gain(sketch, &before, sketch->has_barriers ? 1.5 : 1.35, STANDING_TRADE_OFF);
        return true;
    }
    if (warps > INDEPENDENT_CHAINS * device->schedulers_per_sm)
        return false;
    TripsList independent = independent_loops(&before, &loops);
    *sketch = with_chains(&before, trips_cover(&before, &independent));
    if (!relieves(sketch, &before)) {
        *sketch = with_chains(&before, NULL);
        sketch->standing = STANDING_REMARK;
        sketch->finding.caveat = "no independent work was found in these threads";
    } else if (sketch->has_barriers) {
        sketch->standing = STANDING_TRADE_OFF;
    }
    describe_chains(sketch, &before);
    return relieves(sketch, &before);
}

const Rule rule_latency_bound = {
    .name = "latency-bound",
    .summary = "dependent chains with too few warps to hide them",
    .group = GROUP_LAUNCH,
    .place = 5,
    .in_kernel = find_latency_bound,
    .threshold = THRESHOLD_ALTERNATIVE,
    .judges_grid = true,
};
