// Jumps, branches and guards, and the table that gathers this instruction set's handlers.
#include "exec/isa/lanes.h"

#include "exec/team.h"

// Adds a cell to a slot, which rebuilds a register that decode/scalars.c split into the two.
SURE_HANDLER(add_scalar, U32, SOURCE(1, U32) uint32_t scalar = *cell(team, op->slots[2]);
             , OPERAND(a, 1, U32), a + scalar)

static HANDLER(jump)
{
    count_block(team, op);
    return team_go_to(team, op + op->target);
}

// Conditions give the lanes of one warp in which they hold.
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

// Each finds the running lanes for which a condition holds, or does not if `spare` is set.
#define TEST(name, condition)                                                     \
    INLINE void name(const Team *team, const Op *op, TeamMask *enabled)           \
    {                                                                             \
        Slot slot0 = op->slots[0], slot1 = op->slots[1];                          \
        uint32_t flip = op->spare;                                                \
        TeamMask found = {0};                                                     \
        *enabled = found;                                                         \
        EACH_MEMBER (member, team->mask.members) {                                \
            LaneMask lanes = condition(team->warps[member], slot0, slot1) ^ flip; \
            enabled->of[member] = lanes &= team->mask.of[member];                 \
            found.members |= (lanes != 0) << member;                              \
            found.count += lane_count(lanes);                                     \
        }                                                                         \
        enabled->members = found.members;                                         \
        enabled->count = found.count;                                             \
    }

TEST(test_predicate, is_set)
TEST(test_equal, is_equal)
TEST(test_less, is_less)
TEST(test_below, is_below)

// Turns a predicate that is the same in every block into masks, once, and keeps those in cells.
static HANDLER(pack_predicate)
{
    LaneMask *masks = (LaneMask *)cell(team, op->slots[0]);
    for (unsigned member = 0; member < TEAM_SIZE; member++)
        masks[member] = team->warps[member] ? is_set(team->warps[member], op->slots[1], 0) : 0;
    NEXT;
}

INLINE void test_packed(const Team *team, const Op *op, TeamMask *restrict enabled)
{
    const LaneMask *masks = (const LaneMask *)cell(team, op->slots[0]);
    uint32_t flip = op->spare, members = 0, count = 0;
    for (unsigned member = 0; member < TEAM_SIZE; member++) {
        enabled->of[member] = (masks[member] ^ flip) & team->mask.of[member];
        members |= lane_bits[member] & TRUTH(enabled->of[member] != 0);
    }
    for (unsigned pair = 0; pair < TEAM_SIZE / 2; pair++)
        count += (unsigned)__builtin_popcountll(((const uint64_t *)enabled->of)[pair]);
    enabled->members = (uint16_t)members;
    enabled->count = (uint16_t)count;
}

INLINE void count_enabled(ExecCount *tally, const TeamMask *enabled)
{
    tally->enabled_warps += member_count(enabled->members);
    tally->enabled_lanes += enabled->count;
}

#define BRANCH(name, test)                            \
    static HANDLER(name)                              \
    {                                                 \
        TeamMask taken;                               \
        test(team, op, &taken);                       \
        count_enabled(count_block(team, op), &taken); \
        if (!taken.count)                             \
            return team_go_to(team, op + 1);          \
        if (taken.count == team->mask.count)          \
            return team_go_to(team, op + op->target); \
        return team_diverge(team, op, &taken);        \
    }

BRANCH(branch, test_predicate)
BRANCH(branch_packed, test_packed)
BRANCH(branch_if_equal, test_equal)
BRANCH(branch_if_less, test_less)
BRANCH(branch_if_below, test_below)

// A guard narrows the running lanes. The guarded operation follows it, and then general_end_guard.
#define GUARD(name, test)                                   \
    static HANDLER(name)                                    \
    {                                                       \
        TeamMask enabled;                                   \
        test(team, op, &enabled);                           \
        count_enabled(&team->tallies[op->tally], &enabled); \
        if (!enabled.count)                                 \
            return op[3].run(team, op + 3);                 \
        team->unguarded = team->mask;                       \
        team->mask = enabled;                               \
        parts_count_running(team);                          \
        NEXT;                                               \
    }

GUARD(guard, test_predicate)
GUARD(guard_packed, test_packed)

const InstructionSet FOR_ISA(isa_set) = {
    EXPAND_AND_QUOTE(ISA),
    {FOR_ISA(isa_integers), FOR_ISA(isa_floats), FOR_ISA(isa_exchanges)},
    FOR_ISA(isa_accesses),
    jump,
    add_scalar,
    pack_predicate,
    {branch, branch_packed},
    {guard, guard_packed},
    {branch_if_equal, branch_if_less, branch_if_below}};
