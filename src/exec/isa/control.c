// Jumps, branches and guards, and the table that gathers this instruction set's handlers.
#include "exec/isa/lanes.h"

// Makes a split register whole.
SURE_HANDLER(add_scalar, U32, SOURCE(1, U32) uint32_t scalar = *cell(team, op->slots[2]);
             , OPERAND(a, 1, U32), a + scalar)

static HANDLER(jump)
{
    count_block(team, op);
    return team_go_to(team, op + op->target);
}

// The lanes of a warp in which a condition holds.
typedef LaneMask Condition(Warp *warp, Slot slot0, Slot slot1);

INLINE LaneMask is_set(Warp *warp, Slot slot0, Slot slot1)
{
    (void)slot1;
    return mask_of(narrow(warp, slot0));
}

#ifdef __AVX512F__
#define COMPARISON(name, Type, sign, compare)                                                   \
    INLINE LaneMask name(Warp *warp, Slot slot0, Slot slot1)                                    \
    {                                                                                           \
        const __m512i *a = (__m512i *)narrow(warp, slot0), *b = (__m512i *)narrow(warp, slot1); \
        return _mm512_kunpackw(compare(a[1], b[1]), compare(a[0], b[0]));                       \
    }
#else
#define COMPARISON(name, Type, sign, compare)                                      \
    INLINE LaneMask name(Warp *warp, Slot slot0, Slot slot1)                       \
    {                                                                              \
        _Alignas(64) uint32_t holds[WARP_SIZE];                                    \
        VECTOR_LANES (lane) {                                                      \
            OPERAND(a, 0, Type) OPERAND(b, 1, Type) holds[lane] = TRUTH(a sign b); \
        }                                                                          \
        return mask_of(holds);                                                     \
    }
#endif

COMPARISON(is_equal, U32, ==, _mm512_cmpeq_epu32_mask)
COMPARISON(is_less, S32, <, _mm512_cmplt_epi32_mask)
COMPARISON(is_below, U32, <, _mm512_cmplt_epu32_mask)

// The running lanes for which it holds, or does not if the operation's `spare` is set.
INLINE void test(const Team *team, const Op *op, Condition *condition, ExecCount *tally,
                 TeamMask *enabled)
{
    Slot slot0 = op->slots[0], slot1 = op->slots[1];
    uint32_t flip = op->spare, members = 0, count = 0;
    *enabled = (TeamMask){0};
    EACH_MEMBER(member, team->mask.members)
    {
        LaneMask lanes =
            (condition(team->warps[member], slot0, slot1) ^ flip) & team->mask.of[member];
        enabled->of[member] = lanes;
        members |= (uint32_t)(lanes != 0) << member;
        count += lane_count(lanes);
    }
    enabled->members = (uint16_t)members;
    enabled->count = (uint16_t)count;
    tally->enabled_warps += member_count(members);
    tally->enabled_lanes += count;
}

#define BRANCH(name, condition)                                   \
    static HANDLER(name)                                          \
    {                                                             \
        TeamMask taken;                                           \
        test(team, op, condition, count_block(team, op), &taken); \
        if (!taken.count)                                         \
            return team_go_to(team, op + 1);                      \
        if (taken.count == team->mask.count)                      \
            return team_go_to(team, op + op->target);             \
        return team_diverge(team, op, &taken);                    \
    }

BRANCH(branch, is_set)
BRANCH(branch_if_equal, is_equal)
BRANCH(branch_if_less, is_less)
BRANCH(branch_if_below, is_below)

// The guarded operation follows, and after it one that restores the mask.
static HANDLER(guard)
{
    TeamMask enabled;
    test(team, op, is_set, &team->tallies[op->tally], &enabled);
    if (!enabled.count)
        return op[3].run(team, op + 3);
    team->unguarded = team->mask;
    team->mask = enabled;
    team_count_running(team);
    NEXT;
}

const InstructionSet FOR_ISA(isa_set) = {
    {FOR_ISA(isa_integers), FOR_ISA(isa_floats), FOR_ISA(isa_exchanges)},
    FOR_ISA(isa_accesses),
    jump,
    branch,
    guard,
    add_scalar,
    {branch_if_equal, branch_if_less, branch_if_below}};
