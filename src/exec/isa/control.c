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

// Makes a split register whole.
SURE_HANDLER(add_scalar, U32, SOURCE(1, U32) uint32_t scalar = *cell(warp, op->slots[2]);
             , OPERAND(a, 1, U32), a + scalar)

static HANDLER(jump)
{
    count_block(warp, op, mask);
    return warp_go_to(warp, op + op->target);
}

INLINE LaneMask test(const Op *op, const uint32_t *predicate, LaneMask mask, ExecCount *tally)
{
    LaneMask enabled = (mask_of(predicate) ^ op->spare) & mask;
    if (enabled) {
        tally->enabled_warps++;
        tally->enabled_lanes += (unsigned)__builtin_popcount(enabled);
    }
    return enabled;
}

INLINE const Op *branch_on(Warp *warp, const Op *op, const uint32_t *predicate, LaneMask mask)
{
    ExecCount *tally = count_block(warp, op, mask);
    LaneMask taken = test(op, predicate, mask, tally);
    if (!taken)
        return warp_go_to(warp, op + 1);
    if (taken == mask)
        return warp_go_to(warp, op + op->target);
    tally->divergent++;
    return warp_diverge(warp, op, taken);
}

static HANDLER(branch)
{
    return branch_on(warp, op, narrow(warp, op->slots[0]), mask);
}

#define BRANCH_IF(name, Type, sign)                                                        \
    static HANDLER(name)                                                                   \
    {                                                                                      \
        _Alignas(64) uint32_t holds[WARP_SIZE];                                            \
        SOURCE(0, Type)                                                                    \
        SOURCE(1, Type)                                                                    \
        VECTOR_LANES (lane)                                                                \
            holds[lane] = TRUTH((Seen##Type)source0[lane] sign(Seen##Type) source1[lane]); \
        return branch_on(warp, op, holds, mask);                                           \
    }

BRANCH_IF(branch_if_equal, U32, ==)
BRANCH_IF(branch_if_less, S32, <)
BRANCH_IF(branch_if_below, U32, <)

// The guarded operation follows, and after it one that restores the mask.
static HANDLER(guard)
{
    LaneMask enabled = test(op, narrow(warp, op->slots[0]), mask, &warp->tallies[op->tally]);
    return enabled ? op[1].run(warp, op + 1, enabled) : op[3].run(warp, op + 3, mask);
}

const InstructionSet FOR_ISA(isa_set) = {
    {FOR_ISA(isa_integers), FOR_ISA(isa_floats), FOR_ISA(isa_exchanges)},
    FOR_ISA(isa_accesses),
    jump,
    branch,
    guard,
    add_scalar,
    {branch_if_equal, branch_if_less, branch_if_below}};
