// Reads from a kernel's loops how far each thread's work could be split.
#include "rules/kernel/shared/parallelism.h"

#include <math.h>

bool parallelism_waits_on_latency(const Sketch *sketch)
{
    Bound bound = sketch_bound(sketch);
    return bound == BOUND_LATENCY || bound == BOUND_SHORT_GRID || bound == BOUND_BARRIERS;
}

bool parallelism_leaves_sms_idle(const Sketch *sketch)
{
    return sketch_blocks(sketch) < sketch->device->sm_count;
}

static bool strides(const SketchSite *site)
{
    return code_loop(site->step) != PTX_NO_BLOCK &&
           (site->step->address->traits | site->step->inputs->traits) & PTX_FROM_GRID_SIZE;
}

bool parallelism_strides_over_grid(const Sketch *sketch)
{
    ARRAY_EACH (site, &sketch->sites)
        if (strides(site))
            return true;
    return false;
}

// Whether it moves an index on by the grid's size, or divides by that. Numbering the blocks of a
// grid of rows also uses the size, but multiplies it by an index.
static bool steps_by_grid(const Code *code, const CodeStep *step)
{
    uint32_t traits[3] = {0};
    bool is_size[3];
    for (uint32_t i = 0; i < 3; i++) {
        uint32_t value = i + 1 < step->instruction->operand_count
                             ? ptx_operand_value(code->values, step->index, i + 1)
                             : PTX_NO_VALUE;
        traits[i] = value == PTX_NO_VALUE ? 0 : code->origins->of[value].traits;
        is_size[i] = (traits[i] & (PTX_FROM_GRID_SIZE | PTX_FROM_POSITION)) == PTX_FROM_GRID_SIZE;
    }
    bool is_placed = (traits[0] | traits[1]) & PTX_FROM_POSITION;
    switch (step->instruction->opcode) {
    case PTX_OP_DIV: return is_size[1];
    case PTX_OP_ADD:
    case PTX_OP_SUB: return (is_size[0] || is_size[1]) && is_placed;
    case PTX_OP_MAD:
        return (is_size[0] || is_size[1]) && !is_placed && traits[2] & PTX_FROM_POSITION;
    default: return false;
    }
}

bool parallelism_divides_by_grid(const Sketch *sketch, const SketchSite *exit)
{
    uint32_t traits = exit->step->inputs->traits;
    if (!(traits & PTX_FROM_GRID_SIZE))
        return false;
    PtxIndices tested = {0};
    code_add_reads(sketch->arena, sketch->code, exit->step, &tested);
    const bool *goes_in = code_slice(sketch->arena, sketch->code, &tested);
    bool is_divided = false;
    // A thread's index often shares its register with the counter of a later loop.
    for (const CodeStep *step = sketch->code->steps.items; step < exit->step; step++) {
        if (!goes_in[step->index])
            continue;
        if (step->instruction->opcode == PTX_OP_SETP && ptx_is_float(step->instruction->types[0]))
            return false;
        is_divided |= steps_by_grid(sketch->code, step) &&
                      (step->instruction->opcode == PTX_OP_DIV ||
                       code_in_loop(step, exit->step->flow, code_loop(exit->step)));
    }
    return is_divided;
}

// Whether a site is in a loop nest with no barrier. Trips with a barrier between them depend on
// each other, so no more threads could share them.
static bool is_in_free_loop(const Sketch *sketch, const SketchSite *site)
{
    const PtxFlow *flow = site->step->flow;
    uint32_t loop = code_loop(site->step);
    if (loop == PTX_NO_BLOCK)
        return false;
    while (flow->blocks.items[loop].outer_loop != PTX_NO_BLOCK)
        loop = flow->blocks.items[loop].outer_loop;
    return !sketch_loop(sketch, site, loop).has_barrier;
}

// How many threads could share one thread's work: as many as its steps over the grid, or as the
// items that its loops take from a buffer.
static double most_split(const Sketch *sketch)
{
    if (!sketch->code)
        return ceil(sketch->device->sm_count / sketch_blocks(sketch));
    double *items = ARENA_ARRAY(sketch->arena, double, sketch->group->buffers.count + 1), most = 0;
    ARRAY_EACH (site, &sketch->sites) {
        double warps = (double)site->recorded->executed.warps;
        if (site->recorded->space == PTX_GLOBAL && sketch_buffer(sketch, site) &&
            is_in_free_loop(sketch, site)) {
            items[site->recorded->buffer] += warps;
            most = MAX(most, items[site->recorded->buffer]);
        }
        if (strides(site) && site->step->instruction->opcode == PTX_OP_BRA)
            most = MAX(most, warps);
    }
    return most / workload_warps(&sketch->group->workload);
}

bool parallelism_can_split(const Sketch *sketch)
{
    return most_split(sketch) >= 2 &&
           (parallelism_strides_over_grid(sketch) || parallelism_leaves_sms_idle(sketch));
}
