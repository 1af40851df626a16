// Jumps, branches, guards and barriers, and the table that gathers this instruction set's handlers.
#include "exec/isa/lanes.h"

#include "exec/barrier.h"
#include "exec/events.h"
#include "exec/team.h"

// Adds a cell to a slot, which rebuilds a register that decode/scalars.c split into the two.
SURE_HANDLER(add_scalar, U32, SOURCE(1, U32) uint32_t scalar = *cell(team, op->slots[2]);
             , OPERAND(a, 1, U32), a + scalar)

static HANDLER(jump)
{
    count_block(team, op);
    return team_go_to(team, op + op->target);
}

static HANDLER(exit_lanes)
{
    count_block(team, op);
    mask_remove(&team->alive, &team->mask);
    return team->alive.members ? team_resume(team) : NULL;
}

// __syncthreads. A team that is its whole block, and comes all at once, has no one to wait for.
static HANDLER(synchronise)
{
    if (team->mask.count != team->alive.count)
        return barrier_wait(team, op);
    ExecCount *tally = count_block(team, op);
    Stint stint = barrier_end_stint(team, team->mask.members);
    Block *block = team->block;
    if (block->live_warps != team->running_warps || block->busy_barriers ||
        team->wanted & WANTS_BARRIERS)
        return barrier_wait_as_one(team, op, stint);
    tally->idle += stint_idle(stint, team->running_warps);
    block->turns++;
    return op + 1;
}

// ---- Conditions, which give the lanes of one warp in which they hold

// A condition's operands: two slots, or one slot and two numbers.
typedef struct Compared {
    Slot slot0, slot1;
    uint32_t shift, limit;
} Compared;

INLINE LaneMask is_set(Warp *warp, Compared compared)
{
    return mask_of(narrow(warp, compared.slot0));
}

#ifdef __AVX512F__
#define COMPARISON(name, Type, left, sign, right, compare)                            \
    INLINE LaneMask name(Warp *warp, Compared compared)                               \
    {                                                                                 \
        __mmask16 holds[2];                                                           \
        for (unsigned half = 0; half < 2; half++) {                                   \
            Vector a = ((const Vector *)narrow(warp, compared.slot0))[half],          \
                   b = ((const Vector *)narrow(warp, compared.slot1))[half];          \
            holds[half] = compare((__m512i)(left), (__m512i)((Vector){0} + (right))); \
            (void)b;                                                                  \
        }                                                                             \
        return _mm512_kunpackw(holds[1], holds[0]);                                   \
    }
#else
#define COMPARISON(name, Type, left, sign, right, compare)                 \
    INLINE LaneMask name(Warp *warp, Compared compared)                    \
    {                                                                      \
        _Alignas(64) uint32_t holds[WARP_SIZE];                            \
        VECTOR_LANES (lane) {                                              \
            Seen##Type a = (Seen##Type)narrow(warp, compared.slot0)[lane]; \
            Seen##Type b = (Seen##Type)narrow(warp, compared.slot1)[lane]; \
            (void)b;                                                       \
            holds[lane] = TRUTH((left)sign(right));                        \
        }                                                                  \
        return mask_of(holds);                                             \
    }
#endif

COMPARISON(is_equal, U32, a, ==, b, _mm512_cmpeq_epu32_mask)
COMPARISON(is_less, S32, a, <, b, _mm512_cmplt_epi32_mask)
COMPARISON(is_below, U32, a, <, b, _mm512_cmplt_epu32_mask)
COMPARISON(is_within, U32, a + compared.shift, <=, compared.limit, _mm512_cmple_epu32_mask)

// ---- Tests, which find the running lanes for which a condition holds, or does not if `spare` is
// set. They fill in `enabled` only for SOME_LANES.

typedef enum Holding { NO_LANE, SOME_LANES, EVERY_LANE } Holding;

INLINE Holding test_each_warp(const Team *team, const Op *op, TeamMask *enabled,
                              LaneMask (*condition)(Warp *, Compared), Compared compared)
{
    LaneMask flip = op->spare, any = 0, missing = 0;
    _Alignas(32) LaneMask found[TEAM_SIZE] = {0};
    EACH_MEMBER (member, team->mask.members) {
        LaneMask running = team->mask.of[member];
        LaneMask lanes = (condition(team->warps[member], compared) ^ flip) & running;
        found[member] = lanes;
        any |= lanes;
        missing |= lanes ^ running;
    }
    if (!any || !missing)
        return any ? EVERY_LANE : NO_LANE;
    LANES_OF(enabled) = *(TeamLanes *)found;
    mask_recount(enabled);
    return SOME_LANES;
}

#define TEST(name, condition)                                              \
    INLINE Holding name(const Team *team, const Op *op, TeamMask *enabled) \
    {                                                                      \
        return test_each_warp(team, op, enabled, condition,                \
                              (Compared){op->slots[0], op->slots[1]});     \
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
        masks[member] =
            team->warps[member] ? mask_of(narrow(team->warps[member], op->slots[1])) : 0;
    NEXT;
}

INLINE Holding test_packed(const Team *team, const Op *op, TeamMask *restrict enabled)
{
    LANES_OF(enabled) =
        (*(TeamLanes *)cell(team, op->slots[0]) ^ op->spare) & LANES_OF(&team->mask);
    if (!mask_find_members(enabled))
        return NO_LANE;
    mask_recount(enabled);
    return enabled->count == team->mask.count ? EVERY_LANE : SOME_LANES;
}

// Finds the range of a vector that is the same in every block, once, and keeps it in a cell.
static HANDLER(measure_range)
{
    int32_t least = INT32_MAX, most = INT32_MIN;
    EACH_MEMBER (member, team->all.members) {
        const uint32_t *values = narrow(team->warps[member], op->slots[1]);
        LaneMask threads = team->all.of[member];
        VECTOR_LANES (lane) {
            int32_t value = (int32_t)(lane_in(threads, lane) ? values[lane] : values[0]);
            least = MIN(least, value);
            most = MAX(most, value);
        }
    }
    *(VectorRange *)cell(team, op->slots[0]) =
        (VectorRange){least, (uint32_t)most - (uint32_t)least};
    NEXT;
}

// Compares a vector plus a scalar with a scalar. Each kind of comparison asks whether the vector,
// once shifted, is at most some limit. Mostly its range settles that for the whole team.
INLINE Holding test_scalar(const Team *team, const Op *op, TeamMask *enabled, BoundTest test)
{
    uint32_t added = *(uint32_t *)cell(team, op->slots[BOUND_ADDED]), bias = op->slots[BOUND_BIAS],
             bound = *(uint32_t *)cell(team, op->slots[BOUND_SCALAR]);
    Compared compared = {op->slots[BOUND_VECTOR], op->slots[BOUND_VECTOR],
                         .shift = added - (test == IF_AT_MOST ? bias : bound),
                         .limit = test == IF_AT_MOST    ? bound - bias
                                  : test == IF_AT_LEAST ? ~(bound - bias)
                                                        : 0};
    const VectorRange *range = (const VectorRange *)cell(team, op->slots[BOUND_RANGE]);
    uint64_t first = (uint32_t)(range->least + compared.shift), last = first + range->spread;
    if (last <= compared.limit)
        return op->spare ? NO_LANE : EVERY_LANE;
    if (first > compared.limit && last <= UINT32_MAX)
        return op->spare ? EVERY_LANE : NO_LANE;
    return test_each_warp(team, op, enabled, is_within, compared);
}

// ---- Branches and guards

INLINE void count_enabled(ExecCount *tally, const TeamMask *enabled)
{
    tally->enabled_warps += member_count(enabled->members);
    tally->enabled_lanes += enabled->count;
}

#define BRANCH(name, test, ...)                                  \
    static HANDLER(name)                                         \
    {                                                            \
        TeamMask taken;                                          \
        Holding holding = test(team, op, &taken, ##__VA_ARGS__); \
        ExecCount *tally = count_block(team, op);                \
        if (holding == NO_LANE)                                  \
            return team_go_to(team, op + 1);                     \
        if (holding == EVERY_LANE) {                             \
            count_enabled(tally, &team->mask);                   \
            return team_go_to(team, op + op->target);            \
        }                                                        \
        count_enabled(tally, &taken);                            \
        return team_diverge(team, op, &taken);                   \
    }

BRANCH(branch, test_predicate)
BRANCH(branch_packed, test_packed)
BRANCH(branch_if_equal, test_equal)
BRANCH(branch_if_less, test_less)
BRANCH(branch_if_below, test_below)
BRANCH(branch_if_exactly, test_scalar, IF_EXACTLY)
BRANCH(branch_if_at_most, test_scalar, IF_AT_MOST)
BRANCH(branch_if_at_least, test_scalar, IF_AT_LEAST)

// A guard narrows the running lanes. The guarded operation follows it, and then general_end_guard.
#define GUARD(name, test)                                      \
    static HANDLER(name)                                       \
    {                                                          \
        TeamMask enabled;                                      \
        Holding holding = test(team, op, &enabled);            \
        if (holding == NO_LANE)                                \
            return op[3].run(team, op + 3);                    \
        team->unguarded = team->mask;                          \
        if (holding == SOME_LANES) {                           \
            team->mask = enabled;                              \
            parts_count_running(team);                         \
        }                                                      \
        count_enabled(&team->tallies[op->tally], &team->mask); \
        NEXT;                                                  \
    }

GUARD(guard, test_predicate)
GUARD(guard_packed, test_packed)

// Each lane has a hash of its own until the end, so that none waits for another.
static uint64_t hash_registers(const Team *team, const Plain *state)
{
    Warp *warp = team->warps[first_lane(team->mask.members)];
    LaneMask lanes = warp_running(warp);
    _Alignas(64) uint64_t hashes[WARP_SIZE];
    uint64_t sum = bits_mix(lanes);
    VECTOR_LANES (lane)
        hashes[lane] = (lane + 1) * 0xd1342543de82ef95U;
    for (const SlotValue *value = state->values; value < state->values + state->value_count;
         value++) {
        const uint64_t *wide_lanes = wide(warp, value->slot);
        const uint32_t *narrow_lanes = narrow(warp, value->slot);
        bool is_wide = value->is_wide;
        uint64_t keep = value->keep;
        VECTOR_LANES (lane) {
            uint64_t bits = (is_wide ? wide_lanes[lane] : narrow_lanes[lane]) & keep;
            uint64_t product = (hashes[lane] ^ bits) * 0x9e3779b97f4a7c15U;
            hashes[lane] = product ^ product >> 32;
        }
    }
    VECTOR_LANES (lane)
        sum += bits_mix(hashes[lane]) & wide_lane_in(lanes, lane);
    return sum;
}

const InstructionSet FOR_ISA(isa_set) = {EXPAND_AND_QUOTE(ISA),
                                         ISA_FLAGS,
                                         {FAMILIES(FAMILY)},
                                         {FOR_ISA(isa_accesses), FOR_ISA(isa_atomics)},
                                         jump,
                                         exit_lanes,
                                         synchronise,
                                         add_scalar,
                                         pack_predicate,
                                         measure_range,
                                         {branch, branch_packed},
                                         {guard, guard_packed},
                                         {branch_if_equal, branch_if_less, branch_if_below},
                                         {branch_if_exactly, branch_if_at_most, branch_if_at_least},
                                         hash_registers};
