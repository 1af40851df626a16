// idle-threads: threads that a guard sends home, as whole blocks or as part of each; or one thread
// that does a block's work (shared/lone_loops.c). Priced as a launch that fits the work, or with
// the work shared; the finding is whichever is fastest.
#include "rules/kernel/shared/arms.h"
#include "rules/kernel/shared/conditions.h"
#include "rules/kernel/shared/divergence.h"
#include "rules/kernel/shared/lone_loops.h"
#include "rules/kernel/shared/reshape.h"
#include "rules/kernel/shared/trips.h"

#include <math.h>

enum { PACKED_THREADS = 256 };

// A grid that is rounded up to whole blocks has more than this share of its threads at work.
static const double most_working_share = 0.8;
// Several items in a block take new indices, so that must gain this much over a block that fits.
static const double packing_speedup = 1.5;

// The tests of indices with which a kernel starts, and past which a thread does all its work.
typedef struct Gate {
    const SketchSite *guard; // the one that stops most
    Passage passed;
    uint32_t traits;
    bool *is_before; // by basic block: the threads that are stopped run it too
    bool rejoins;    // they go on to help with a reduction, to which they add nothing
} Gate;

static bool only_exits(const PtxFlow *flow, uint32_t number)
{
    const PtxBlock *block = &flow->blocks.items[number];
    return !block->successors.count && block->end == block->first + 1;
}

static bool has_work(const Sketch *sketch, const PtxBlock *block)
{
    for (uint32_t i = block->first; i < block->end; i++) {
        const CodeStep *step = &sketch->code->steps.items[i];
        bool is_limit =
            step->instruction->opcode == PTX_OP_LD && !(step->address->traits & PTX_FROM_THREAD);
        if (!ptx_is_pure(step->instruction) && !is_limit && step->instruction->opcode != PTX_OP_BRA)
            return true;
    }
    return block->loop != PTX_NO_BLOCK;
}

// For a guard round all that a kernel reads, as in `sum = i < n ? in[i] : 0` before a reduction.
static Gate find_rejoining_gate(const Sketch *sketch, const SketchSite *branch)
{
    const PtxFlow *flow = branch->step->flow;
    const PtxIndices *successors = &site_block(branch)->successors;
    Arms arms = arms_begin(sketch->arena, flow);
    PtxIndices blocks[2] = {0};
    arms_find(sketch->arena, &arms, branch->step->block, (bool[]){true, true}, blocks);
    size_t arm = blocks[1].count > blocks[0].count;
    Gate gate = {branch, trips_passage(branch, successors->items[arm]),
                 branch->step->inputs->traits, ARENA_ARRAY(sketch->arena, bool, flow->blocks.count),
                 true};
    memset(gate.is_before, true, flow->blocks.count);
    ARRAY_EACH (number, &blocks[arm])
        gate.is_before[*number] = false;
    ARRAY_EACH (site, &sketch->sites) {
        const ExecCount *ran = &site->recorded->executed;
        bool is_result = !site_is_global_load(site) && ran->enabled_lanes <= ran->warps;
        if (site_accesses(site, PTX_GLOBAL) && !is_result &&
            (site->step->start || gate.is_before[site->step->block]))
            gate.guard = NULL;
    }
    return gate;
}

static Gate find_gate(const Sketch *sketch)
{
    const PtxFlow *flow = sketch->code->steps.items[0].flow;
    Gate gate = {.is_before = ARENA_ARRAY(sketch->arena, bool, flow->blocks.count)};
    double most_stopped = 0;
    for (uint32_t number = 0;;) {
        const PtxBlock *block = &flow->blocks.items[number];
        const SketchSite *branch = sketch_site(sketch, block->end - 1);
        if (!branch || gate.is_before[number] || block->successors.count != 2 ||
            has_work(sketch, block))
            return gate;
        bool leaves_first = only_exits(flow, block->successors.items[0]);
        uint32_t exit = block->successors.items[!leaves_first];
        uint32_t next = block->successors.items[leaves_first];
        double stopped = trips_passage(branch, exit).lanes;
        // The host cannot size a launch by a limit that the kernel loads.
        bool is_known = condition_of(sketch, branch) == CONDITION_RANGE &&
                        !(branch->step->inputs->traits & PTX_FROM_LOAD);
        if (!only_exits(flow, exit) && is_known && !gate.guard)
            return find_rejoining_gate(sketch, branch);
        if (!only_exits(flow, exit) || (stopped > 0 && !is_known))
            return gate;
        gate.is_before[number] = gate.is_before[exit] = true;
        gate.passed = trips_passage(branch, next);
        gate.traits |= stopped > 0 ? branch->step->inputs->traits : 0;
        gate.guard = stopped > most_stopped ? branch : gate.guard;
        most_stopped = fmax(most_stopped, stopped);
        number = next;
    }
}

// For a kernel whose every access lies behind a test of the thread's index, as when each loop
// starts at that index and is shorter than the block. The other threads only pass the barriers.
static Gate find_inner_gate(const Sketch *sketch)
{
    const PtxFlow *flow = sketch->code->steps.items[0].flow;
    const double *cuts = condition_cuts(sketch);
    Gate gate = {.is_before = ARENA_ARRAY(sketch->arena, bool, flow->blocks.count)};
    double least_cut = INFINITY;
    ARRAY_EACH (site, &sketch->sites) {
        const PtxBlock *block = site_block(site);
        if (site->step->start || ptx_class(site->step->instruction) == PTX_CLASS_WARP)
            return (Gate){0};
        gate.is_before[site->step->block] = !cuts[block->first];
        if (ptx_uses_memory(site->step->instruction) && !cuts[block->first])
            return (Gate){0};
        if (cuts[block->first] || site->step->index + 1 != block->end)
            continue;
        ARRAY_EACH (next, &block->successors) {
            double cut = cuts[flow->blocks.items[*next].first];
            if (!cut || cut >= least_cut || block->loop != PTX_NO_BLOCK)
                continue;
            least_cut = cut;
            gate.guard = condition_of(sketch, site) == CONDITION_RANGE ? site : NULL;
            gate.passed = trips_passage(site, *next);
            gate.traits = site->step->inputs->traits;
        }
    }
    return gate.traits & (PTX_FROM_BLOCK | PTX_FROM_LOAD) ? (Gate){0} : gate;
}

// The smallest block that holds the sampled threads which passed. Empty if there are no samples.
static Dim3 sampled_extent(const Sketch *sketch, const Gate *gate)
{
    Dim3 block = sketch->group->workload.block, extent = {0};
    ARRAY_EACH (site, &sketch->sites) {
        if (!site->step->start && gate->is_before[site->step->block])
            continue;
        ARRAY_EACH (sample, &site->recorded->samples)
            for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
                if (!(sample->mask >> lane & 1))
                    continue;
                Dim3 at = dim3_position(block, sample->warp * WARP_SIZE + lane);
                extent = (Dim3){MAX(extent.x, at.x + 1), MAX(extent.y, at.y + 1),
                                MAX(extent.z, at.z + 1)};
            }
    }
    return extent;
}

// The part of every block that works; empty if it is whole blocks that do not.
static Dim3 working_part(const Sketch *sketch, const Gate *gate)
{
    Dim3 block = sketch->group->workload.block, extent = sampled_extent(sketch, gate);
    double working = gate->passed.lanes / sketch->group->workload.blocks;
    // Samples end after a few warps, so the last dimension follows from the count.
    uint32_t *last = block.z > 1 ? &extent.z : block.y > 1 ? &extent.y : &extent.x;
    if (!(gate->traits & PTX_FROM_BLOCK) || extent.x < MIN(block.x, SAMPLED_WARPS * WARP_SIZE)) {
        uint32_t seen = *last;
        *last = 1;
        *last = MAX(seen, (uint32_t)llround(working / fmax((double)dim3_volume(extent), 1)));
    }
    bool fits = fabs((double)dim3_volume(extent) - working) <= working / 10;
    return fits && dim3_volume(extent) < MIN(dim3_volume(block), 2 * working) &&
                   (dim3_volume(extent) != SAMPLED_WARPS * WARP_SIZE ||
                    !(gate->traits & PTX_FROM_BLOCK))
               ? extent
               : (Dim3){0};
}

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
    Sketch attempt =
        relaunched(sketch, gate, blocks * workload->launches, workload->block, gate->passed.warps);
    attempt.finding.message = SAY("%.0f%% of the blocks %s", floor(100 * (1 - share)),
                                  gate->rejoins ? "find no work here" : "exit here with no work");
    attempt.finding.help =
        SAY("size the grid by the limit in this test: about %s would do, where %s are launched",
            text_plural(sketch->arena, llround(blocks), "block", "blocks"),
            EXACT(round(sketch_blocks(sketch))));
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
    Gate gate = find_gate(sketch);
    if (!gate.guard || (gate.rejoins && !(gate.traits & PTX_FROM_BLOCK)))
        gate = find_inner_gate(sketch);
    double threads = sketch_recorded_threads(sketch);
    if (!gate.guard || !gate.passed.lanes || gate.passed.lanes > most_working_share * threads)
        return false;
    Dim3 part = working_part(sketch, &gate);
    if (dim3_volume(part) && gate.rejoins)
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
