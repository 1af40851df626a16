// Jumps, branches and guards, and the table that gathers this instruction set's handlers.
#include "exec/isa/lanes.h"

HANDLER(FOR_ISA(isa_merge_narrow))
{
    merge_narrow(narrow(warp, op->slots[0]), (const uint32_t *)warp->scratch, mask);
    NEXT;
}

HANDLER(FOR_ISA(isa_merge_wide))
{
    merge_wide(wide(warp, op->slots[0]), warp->scratch, mask);
    NEXT;
}

static HANDLER(jump)
{
    count_block(warp, op, mask);
    return warp_go_to(warp, op->target);
}

INLINE LaneMask test(Warp *warp, const Op *op, LaneMask mask, ExecCount *tally)
{
    LaneMask enabled = (mask_of(narrow(warp, op->slots[0])) ^ op->spare) & mask;
    if (enabled) {
        tally->enabled_warps++;
        tally->enabled_lanes += (unsigned)__builtin_popcount(enabled);
    }
    return enabled;
}

static HANDLER(branch)
{
    ExecCount *tally = count_block(warp, op, mask);
    LaneMask taken = test(warp, op, mask, tally);
    if (!taken)
        return warp_go_to(warp, op + 1);
    if (taken == mask)
        return warp_go_to(warp, op->target);
    tally->divergent++;
    return warp_diverge(warp, op, taken);
}

// The guarded operation follows, and after it one that restores the mask.
static HANDLER(guard)
{
    LaneMask enabled = test(warp, op, mask, &warp->tallies[op->tally]);
    return enabled ? op[1].run(warp, op + 1, enabled) : op[3].run(warp, op + 3, mask);
}

const InstructionSet FOR_ISA(isa_set) = {
    {FOR_ISA(isa_integers), FOR_ISA(isa_floats), FOR_ISA(isa_exchanges)},
    FOR_ISA(isa_accesses),
    jump,
    branch,
    guard};
