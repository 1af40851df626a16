// barrier-cost: barriers that order nothing, or at which warps wait for one with more to do.
#include "rules/kernel_rules.h"

// Whether threads could pass data to each other through this instruction.
static bool communicates(const Trial *trial, const Site *site)
{
    const ProfileBuffer *buffer = trial_buffer(trial, site);
    if (site->step->instruction->opcode == PTX_OP_CALL)
        return true;
    return site->recorded->bytes &&
           (site->recorded->space == PTX_SHARED || site->step->instruction->opcode == PTX_OP_CP ||
            (site->recorded->space == PTX_GLOBAL &&
             (!buffer || (buffer->read && buffer->written))));
}

// For each block of the kernel, whether any path to its end, from the last barrier or the kernel's
// start, communicates.
static const bool *find_work(const Trial *trial)
{
    const PtxFlow *flow = trial->code->steps.items[0].flow;
    bool *has_work = ARENA_ARRAY(trial->arena, bool, flow->blocks.count);
    PtxIndices pending = {0};
    ARRAY_EACH (site, &trial->sites)
        if (site->step->flow == flow && communicates(trial, site))
            ARRAY_PUSH(trial->arena, &pending, site->step->block);
    while (pending.count) {
        uint32_t number = pending.items[--pending.count];
        const PtxBlock *block = &flow->blocks.items[number];
        if (!has_work[number] &&
            !code_is_barrier(&flow->function->instructions.items[block->end - 1]))
            ARRAY_EACH (next, &block->successors)
                ARRAY_PUSH(trial->arena, &pending, *next);
        has_work[number] = true;
    }
    return has_work;
}

static bool drop_needless(Trial *trial)
{
    if (!trial->has_barriers)
        return false;
    const bool *has_work = find_work(trial);
    double all = 0, needless = 0;
    ARRAY_EACH (site, &trial->sites) {
        const PtxInstruction *instruction = site->step->instruction;
        if (!code_is_barrier(instruction))
            continue;
        all += (double)site->recorded->executed.warps;
        if (instruction->result_count || !instruction->function->is_kernel ||
            has_work[site->step->block])
            continue;
        site->blame = (double)site->recorded->executed.warps;
        needless += site->blame;
        trial_scale(trial, site, 0);
    }
    if (!needless)
        return false;
    Imbalance *imbalance = &trial->workload.imbalance;
    imbalance->at_barrier -= (imbalance->at_barrier - imbalance->in_block) * needless / all;
    trial->finding.message = "this barrier orders no access that threads share";
    trial->finding.counted =
        SAY("warps stop %s times at barriers, %s of them with no shared access "
            "since the last",
            COUNT(all), COUNT(needless));
    trial->finding.help = "remove it";
    return true;
}

static bool balance(Trial *trial)
{
    double idle = 0;
    ARRAY_EACH (site, &trial->sites) {
        site->blame = (double)site->recorded->executed.idle;
        idle += site->blame;
    }
    if (idle <= 0)
        return false;
    // Some waiting is the nature of a reduction or a scan.
    if (trial_bound(trial) != BOUND_BARRIERS)
        trial->standing = STANDING_TRADE_OFF;
    Imbalance *imbalance = &trial->workload.imbalance;
    trial->finding.message = "warps wait at this barrier for others that have more to do";
    trial->finding.counted = SAY("between barriers, the busiest warp runs %.1f times the "
                                 "instructions of the mean one",
                                 1 + imbalance->at_barrier);
    trial->finding.help = "spread the work over all warps, finish a reduction with warp shuffles, "
                          "or use smaller blocks so that fewer warps wait";
    imbalance->at_barrier = imbalance->in_block = 0;
    return true;
}

bool rule_barrier_cost(Trial *trial)
{
    Trial balanced = trial_copy(trial);
    bool has_needless = drop_needless(trial), is_uneven = balance(&balanced);
    if (is_uneven && (!has_needless || trial_us(&balanced) < trial_us(trial)))
        *trial = balanced;
    return has_needless || is_uneven;
}
