// Follows a kernel's first branches to the one that stops most threads, and reads from the samples
// which threads got past it.
#include "rules/kernel/shared/gate.h"

#include "rules/kernel/shared/arms.h"
#include "rules/kernel/shared/conditions.h"

#include <math.h>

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

static bool is_flat(const Sketch *sketch)
{
    Dim3 grid = sketch->group->grid, block = sketch->group->workload.block;
    return dim3_volume(grid) == grid.x && dim3_volume(block) == block.x && !sketch->has_barriers;
}

static Gate find_opening_gate(const Sketch *sketch)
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
        // The host cannot size a launch by a limit that the kernel loads, but a flat grid can
        // stride up to it.
        uint32_t traits = branch->step->inputs->traits;
        bool is_range = condition_of(sketch, branch) == CONDITION_RANGE;
        bool is_known = is_range && !(traits & PTX_FROM_LOAD);
        bool can_stride = is_range && !gate.guard && traits & PTX_FROM_BLOCK && is_flat(sketch);
        if (!only_exits(flow, exit) && is_known && !gate.guard)
            return find_rejoining_gate(sketch, branch);
        if (!only_exits(flow, exit) || (stopped > 0 && !is_known && !can_stride))
            return gate;
        gate.is_before[number] = gate.is_before[exit] = true;
        gate.passed = trips_passage(branch, next);
        gate.traits |= stopped > 0 ? traits : 0;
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

Gate gate_find(const Sketch *sketch)
{
    Gate gate = find_opening_gate(sketch);
    return gate.guard && (!gate.rejoins || gate.traits & PTX_FROM_BLOCK) ? gate
                                                                         : find_inner_gate(sketch);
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

Dim3 gate_working_part(const Sketch *sketch, const Gate *gate)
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

// Whether the guard tests an index for one value, as for the edge of a grid.
static bool picks_indices(const Sketch *sketch, const Gate *gate)
{
    PtxIndices tested = {0};
    PTX_EACH (read, ptx_reads(sketch->code->values, gate->guard->step->index))
        ARRAY_PUSH(sketch->arena, &tested, *read);
    const bool *feeds = code_slice(sketch->arena, sketch->code, &tested);
    ARRAY_EACH (site, &sketch->sites) {
        const PtxInstruction *test = site->step->instruction;
        if (feeds[site->step->index] && test->opcode == PTX_OP_SETP &&
            site->step->inputs->traits & PTX_FROM_BLOCK &&
            (ptx_has(test, PTX_MOD_EQ) || ptx_has(test, PTX_MOD_NE)))
            return true;
    }
    return false;
}

bool gate_passes_first_blocks(const Sketch *sketch, const Gate *gate, double blocks)
{
    Dim3 extent = {0};
    ARRAY_EACH (site, &sketch->sites) {
        if (!site->step->start && gate->is_before[site->step->block])
            continue;
        ARRAY_EACH (sample, &site->recorded->samples) {
            Dim3 at = dim3_position(sketch->group->grid, sample->block);
            extent =
                (Dim3){MAX(extent.x, at.x + 1), MAX(extent.y, at.y + 1), MAX(extent.z, at.z + 1)};
        }
    }
    // The first block is always sampled. The grid's last row and column may be nearly empty.
    return extent.x && (double)dim3_volume(extent) <= 2 * blocks + 2 &&
           !picks_indices(sketch, gate);
}
