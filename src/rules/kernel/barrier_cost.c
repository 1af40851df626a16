// barrier-cost: barriers that order no shared access, priced as removed; or barriers at which warps
// wait for one with more to do, priced with the work spread evenly. The finding is whichever gains
// more.
#include "rules/kernel/shared/sketch.h"

// Whether threads could pass data to each other through this instruction.
static bool communicates(const Sketch *sketch, const SketchSite *site)
{
    const ProfileBuffer *buffer = sketch_buffer(sketch, site);
    if (site->step->instruction->opcode == PTX_OP_CALL)
        return true;
    return site->recorded->bytes &&
           (site->recorded->space == PTX_SHARED || site->step->instruction->opcode == PTX_OP_CP ||
            (site->recorded->space == PTX_GLOBAL &&
             (!buffer || (buffer->read && buffer->written))));
}

// For each block of the kernel, whether any path to its end, from the last barrier or the kernel's
// start, communicates.
static const bool *find_work(const Sketch *sketch)
{
    const PtxFlow *flow = sketch->code->steps.items[0].flow;
    bool *has_work = ARENA_ARRAY(sketch->arena, bool, flow->blocks.count);
    PtxIndices pending = {0};
    ARRAY_EACH (site, &sketch->sites)
        if (site->step->flow == flow && communicates(sketch, site))
            ARRAY_PUSH(sketch->arena, &pending, site->step->block);
    while (pending.count) {
        uint32_t number = pending.items[--pending.count];
        const PtxBlock *block = &flow->blocks.items[number];
        if (!has_work[number] &&
            !ptx_is_block_barrier(&flow->function->instructions.items[block->end - 1]))
            ARRAY_EACH (next, &block->successors)
                ARRAY_PUSH(sketch->arena, &pending, *next);
        has_work[number] = true;
    }
    return has_work;
}

static bool drop_needless(Sketch *sketch)
{
    if (!sketch->has_barriers)
        return false;
    const bool *has_work = find_work(sketch);
    double all = 0, needless = 0;
    ARRAY_EACH (site, &sketch->sites) {
        const PtxInstruction *instruction = site->step->instruction;
        if (!ptx_is_block_barrier(instruction))
            continue;
        all += (double)site->recorded->executed.warps;
        if (instruction->result_count || !instruction->function->is_kernel ||
            has_work[site->step->block])
            continue;
        site->blame = (double)site->recorded->executed.warps;
        needless += site->blame;
        sketch_scale(sketch, site, 0);
    }
    if (!needless)
        return false;
    Imbalance *imbalance = &sketch->workload.imbalance;
    imbalance->at_barrier -= (imbalance->at_barrier - imbalance->in_block) * needless / all;
    sketch->finding.message = "this barrier orders no access that threads share";
    sketch->finding.counted =
        SAY("warps stop %s times at barriers, %s of them with no shared access "
            "since the last",
            COUNT(all), COUNT(needless));
    sketch->finding.help = "remove it";
    return true;
}

static double lone_instructions(const Sketch *sketch)
{
    double instructions = 0;
    ARRAY_EACH (site, &sketch->sites)
        if (site->recorded->executed.lanes == site->recorded->executed.warps)
            instructions += (double)site->recorded->executed.warps;
    return instructions;
}

static bool balance(Sketch *sketch)
{
    double idle = 0;
    ARRAY_EACH (site, &sketch->sites) {
        site->blame = (double)site->recorded->executed.idle;
        idle += site->blame;
    }
    if (idle <= 0 || sketch->shares_trips)
        return false;
    // Some waiting is the nature of a reduction or a scan, so it is a mistake only if it is the
    // bound.
    if (sketch_bound(sketch) != BOUND_BARRIERS)
        sketch->standing = STANDING_TRADE_OFF;
    // Steps of one thread that others could share are idle-threads, so these depend on each other.
    double block_warps = workload_warps(&sketch->workload) / sketch->workload.blocks;
    if (2 * lone_instructions(sketch) * (block_warps - 1) > idle) {
        sketch->standing = STANDING_REMARK;
        sketch->finding.caveat = "they wait for one thread, whose steps may need another algorithm";
    }
    Imbalance *imbalance = &sketch->workload.imbalance;
    sketch->finding.message = "warps wait at this barrier for others that have more to do";
    sketch->finding.counted = SAY("between barriers, the busiest warp runs %.1f times the "
                                  "instructions of the mean one",
                                  1 + imbalance->at_barrier);
    sketch->finding.help = "spread the work over all warps, finish a reduction with warp shuffles, "
                           "or use smaller blocks so that fewer warps wait";
    imbalance->at_barrier = imbalance->in_block = imbalance->by_trips = 0;
    return true;
}

static bool find_barrier_cost(Sketch *sketch)
{
    Sketch balanced = sketch_copy(sketch);
    bool has_needless = drop_needless(sketch), is_uneven = balance(&balanced);
    if (is_uneven && (!has_needless || sketch_us(&balanced) < sketch_us(sketch)))
        *sketch = balanced;
    return has_needless || is_uneven;
}

const Rule rule_barrier_cost = {
    .name = "barrier-cost",
    .summary = "warps idle at barriers",
    .group = GROUP_CONTROL,
    .place = 8,
    .in_kernel = find_barrier_cost,
    .threshold = THRESHOLD_ADVICE,
};
