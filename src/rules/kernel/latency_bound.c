// latency-bound: each instruction waits for the one before, with too few warps on an SM to hide
// that. Priced as several independent chains, interleaved in each thread.
#include "rules/kernel/shared/parallelism.h"

#include <math.h>

enum { INDEPENDENT_CHAINS = 4 };

static double resident_warps(const Sketch *sketch)
{
    Occupancy occupancy = occupancy_of(sketch->device, workload_request(&sketch->workload));
    double blocks = MIN(occupancy.blocks, ceil(sketch_blocks(sketch) / sketch->device->sm_count));
    return blocks * (double)divide_up(dim3_volume(sketch->workload.block), WARP_SIZE);
}

static void interleave(Sketch *sketch, SketchSite *site, bool overlaps_loads)
{
    const Device *device = sketch->device;
    Cost better = *site->cost;
    MachineCounts *machine = &better.machine;
    double stalled = machine->stall_cycles;
    cost_interleave(device, &better, INDEPENDENT_CHAINS);
    site->blame = stalled - machine->stall_cycles;
    for (MachinePipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        // Results that are already waited for in groups have their independent work.
        double left = MAX(machine->waits[pipe], machine->warps[pipe]) / INDEPENDENT_CHAINS;
        if (pipe == PIPE_BARRIER || (pipe == PIPE_GLOBAL && !overlaps_loads) ||
            left >= machine->waits[pipe])
            continue;
        site->blame += (machine->waits[pipe] - left) *
                       (pipe == PIPE_GLOBAL ? device->l2_cycles : device->shared_cycles);
        machine->waits[pipe] = left;
    }
    sketch_replace(sketch, site, &better);
}

static bool find_latency_bound(Sketch *sketch)
{
    double warps = resident_warps(sketch);
    if (!sketch->code || !parallelism_waits_on_latency(sketch) ||
        warps > INDEPENDENT_CHAINS * sketch->device->schedulers_per_sm)
        return false;
    // Where the work can go to more blocks, that is the simpler repair.
    bool splits = parallelism_can_split(sketch);
    if (splits && 2 * sketch_blocks(sketch) <= sketch->device->sm_count)
        return false;
    MachineCounts before = sketch->workload.cost.machine;
    double cycles = estimate(sketch->device, &sketch->workload).warp_cycles;
    ARRAY_EACH (site, &sketch->sites)
        if (site->step->makes_data ||
            (double)site->recorded->executed.warps >= 2 * workload_warps(&sketch->group->workload))
            interleave(sketch, site, !splits);
    // Even code with much independent work stalls a little, so a third of the cycles must go.
    if (!sketch_culprit(sketch) ||
        estimate(sketch->device, &sketch->workload).warp_cycles > cycles * 2 / 3)
        return false;
    // Work between barriers is seldom free to be interleaved.
    if (sketch->has_barriers)
        sketch->standing = STANDING_TRADE_OFF;
    sketch->finding.message =
        SAY("each step waits for the one before, and %.0f warps on an SM cannot "
            "hide that",
            warps);
    sketch->finding.counted =
        SAY("%s instructions a warp, in what the model makes %s cycles",
            COUNT(before.warp_instructions / workload_warps(&sketch->workload)), ROUGH(cycles));
    sketch->finding.help =
        SAY("interleave %d independent chains in each thread, such as several items "
            "or partial sums, or launch more warps",
            INDEPENDENT_CHAINS);
    return true;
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
