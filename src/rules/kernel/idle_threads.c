// idle-threads: threads that a guard sends home, as whole blocks or as part of each; or one thread
// that does a block's work (shared/lone_loops.c). Priced as a launch that fits the work, or with
// the work shared; the finding is whichever is fastest.
#include "rules/kernel/shared/gate.h"
#include "rules/kernel/shared/lone_loops.h"
#include "rules/kernel/shared/reshape.h"

#include <math.h>

enum { PACKED_THREADS = 256 };

// A grid that is rounded up to whole blocks has more than this share of its threads at work.
static const double most_working_share = 0.8;
// Several items in a block take new indices, so that must gain this much over a block that fits.
static const double packing_speedup = 1.5;

// The threads that pass are now in `working_warps`, in a launch of this shape.
static Sketch relaunched(const Sketch *before, const Gate *gate, double blocks, Dim3 block,
                         double working_warps)
{
    Sketch attempt = sketch_copy(before);
    Workload *workload = &attempt.workload;
    const Workload *old = &before->workload;
    workload->blocks = fmax(blocks, workload->launches);
    workload->block = block;
    double warps = workload_warps(workload) / workload_warps(old);
    ARRAY_EACH (site, &attempt.sites) {
        Cost better = *site->cost;
        bool is_before = !site->step->start && gate->is_before[site->step->block];
        if (is_before)
            cost_scale(&better, warps);
        else
            cost_repack(&better, working_warps / gate->passed.warps);
        sketch_replace(&attempt, site, &better);
    }
    sketch_site(&attempt, gate->guard->step->index)->blame = 1;
    // The busiest warp and block do what they did, while the mean ones do more.
    workload->long_warp = old->long_warp;
    double fall = old->cost.machine.warp_instructions / workload->cost.machine.warp_instructions;
    Imbalance *imbalance = &workload->imbalance;
    if (block.x == old->block.x && block.y == old->block.y && block.z == old->block.z) {
        imbalance->longest = fmax((1 + imbalance->longest) * fall * warps - 1, 0);
        imbalance->heaviest = fmax((1 + imbalance->heaviest) * fall * warps - 1, 0);
        imbalance->spread = fmin(imbalance->spread, imbalance->heaviest);
    } else {
        double busier = workload_warps(old) / gate->passed.warps;
        imbalance->in_block = fmax((1 + imbalance->in_block) / busier - 1, 0);
        imbalance->by_trips = fmax((1 + imbalance->by_trips) / busier - 1, 0);
        imbalance->at_barrier = fmax((1 + imbalance->at_barrier) / busier - 1, 0);
    }
    attempt.finding.has_subject = true;
    attempt.finding.subject = SOURCE_CONDITION;
    return attempt;
}

static Sketch with_fewer_blocks(const Sketch *sketch, const Gate *gate)
{
    const Workload *workload = &sketch->workload;
    double share = gate->passed.warps / workload_warps(workload);
    double blocks = ceil(share * sketch_blocks(sketch));
    bool is_first = gate_passes_first_blocks(sketch, gate, blocks);
    bool strides = is_first && gate->traits & PTX_FROM_LOAD;
    double resident = (double)sketch->device->sm_count *
                      occupancy_of(sketch->device, workload_request(workload)).blocks;
    if (strides)
        blocks = fmin(fmax(blocks, resident), sketch_blocks(sketch));
    Sketch attempt =
        relaunched(sketch, gate, blocks * workload->launches, workload->block, gate->passed.warps);
    attempt.finding.message = SAY("%.0f%% of the blocks %s", floor(100 * (1 - share)),
                                  gate->rejoins ? "find no work here" : "exit here with no work");
    attempt.finding.help =
        SAY("size the grid by the limit in this test: about %s would do, where %s are launched",
            text_plural(sketch->arena, llround(blocks), "block", "blocks"),
            EXACT(round(sketch_blocks(sketch))));
    if (!is_first && gate->traits & PTX_FROM_LOAD)
        attempt.standing = STANDING_REMARK; // the host does not know how many pass
    if (strides)
        attempt.finding.help = SAY(
            "the limit is on the device, so launch %s blocks, which fill it, and let each thread "
            "loop up to the limit in steps of `gridDim.x * blockDim.x`",
            EXACT(resident));
    else if (!is_first)
        attempt.finding.help = "launch a thread only for each item that passes this test, and work "
                               "out the item from the thread's index";
    return attempt;
}

static Sketch with_fitting_blocks(const Sketch *sketch, const Gate *gate, Dim3 part)
{
    const Workload *workload = &sketch->workload;
    uint32_t working = (uint32_t)dim3_volume(part);
    Dim3 block = workload->block.y * workload->block.z > 1
                     ? part
                     : (Dim3){(uint32_t)round_up(working, WARP_SIZE), 1, 1};
    Sketch best = relaunched(sketch, gate, workload->blocks, block,
                             workload->blocks * (double)divide_up(working, WARP_SIZE));
    best.finding.help =
        SAY("launch blocks of %s threads, which fit the work", text_dim3(sketch->arena, block));
    uint32_t items = PACKED_THREADS / working;
    if (items > 1 && part.z == 1 && (!sketch->has_barriers || reshape_barriers_are_even(sketch))) {
        double blocks = ceil(sketch_blocks(sketch) / items) * workload->launches;
        Sketch packed = relaunched(sketch, gate, blocks, reshape_packed(part, items),
                                   blocks * (double)divide_up(working * items, WARP_SIZE));
        sketch_scale_shared_memory(&packed, items);
        packed.finding.help = reshape_say_packing(&packed, part, items);
        if (sketch_can_launch(&packed) && sketch_us(&packed) * packing_speedup < sketch_us(&best))
            best = packed;
    }
    best.finding.message =
        SAY("a block of %s threads covers only %s items, so %.0f%% of its threads work",
            text_dim3(sketch->arena, workload->block), text_dim3(sketch->arena, part),
            100.0 * working / (double)dim3_volume(workload->block));
    return best;
}

static bool fit_launch(Sketch *sketch)
{
    Gate gate = gate_find(sketch);
    double threads = sketch_recorded_threads(sketch);
    if (!gate.guard || !gate.passed.lanes || gate.passed.lanes > most_working_share * threads)
        return false;
    Dim3 part = gate_working_part(sketch, &gate);
    if (dim3_volume(part) && (gate.rejoins || gate.traits & PTX_FROM_LOAD))
        return false;
    if (dim3_volume(part))
        *sketch = with_fitting_blocks(sketch, &gate, part);
    else if (gate.traits & PTX_FROM_BLOCK)
        *sketch = with_fewer_blocks(sketch, &gate);
    else
        return false;
    sketch->finding.counted = SAY("%s threads start, and %s get past this test", COUNT(threads),
                                  COUNT(gate.passed.lanes));
    return true;
}

static bool find_idle_threads(Sketch *sketch)
{
    if (!sketch->code || !sketch->sites.count || reshape_is_forbidden(sketch) ||
        profile_is_library(sketch->code->listing->kernel))
        return false;
    // Threads that hold a lock cannot join others in a warp, and would take turns all the same.
    if (sketch->workload.crossings.turns > 0 || sketch->workload.cost.counters.cas_sectors > 0)
        return false;
    Sketch fitted = sketch_copy(sketch);
    bool is_shared = lone_loops_share(sketch), is_fitted = fit_launch(&fitted);
    if (is_fitted && (!is_shared || sketch_us(&fitted) * packing_speedup < sketch_us(sketch)))
        *sketch = fitted;
    return is_shared || is_fitted;
}

const Rule rule_idle_threads = {
    .name = "idle-threads",
    .summary = "blocks or threads with nothing to do",
    .group = GROUP_LAUNCH,
    .in_kernel = find_idle_threads,
    .threshold = THRESHOLD_ADVICE,
    .judges_block = true,
    .judges_grid = true,
};
