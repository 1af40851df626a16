// Vector forms with several results, or that read other lanes: unpacking, shuffles, votes,
// matches and reductions.
#include "exec/isa/lanes.h"

#include "exec/events.h"
#include "support/bits.h"

// As `put`, for a loop that has asked is_direct once.
INLINE void write_lanes(Warp *warp, Slot slot, const uint32_t *lanes, bool writes_all)
{
    if (LIKELY(writes_all))
        copy_slot(narrow(warp, slot), lanes, NARROW_SLOT);
    else
        merge(narrow(warp, slot), lanes, NARROW_SLOT, warp_running(warp));
}

#define UNPACK(name, slot_of, count, bits)                                                \
    static HANDLER(name)                                                                  \
    {                                                                                     \
        const Op own = *op; /* which the loop's stores cannot change */                   \
        bool writes_all = is_direct(team, op);                                            \
        EACH_MEMBER (member, team->mask.members) {                                        \
            Warp *warp = team->warps[member];                                             \
            _Alignas(64) uint32_t parts[count][WARP_SIZE];                                \
            VECTOR_LANES (lane)                                                           \
                for (unsigned i = 0; i < (count); i++)                                    \
                    parts[i][lane] =                                                      \
                        (uint32_t)(slot_of(warp, own.slots[count])[lane] >> i * (bits)) & \
                        ~0U >> (32 - (bits));                                             \
            for (unsigned i = 0; i < (count); i++)                                        \
                write_lanes(warp, own.slots[i], parts[i], writes_all);                    \
        }                                                                                 \
        NEXT;                                                                             \
    }

UNPACK(unpack_32, narrow, 2, 16)
UNPACK(unpack_64, wide, 2, 32)
UNPACK(unpack_halves, wide, 4, 16)

// The lanes that each lane names as taking part, which is the instruction's last operand.
INLINE const uint32_t *named_lanes(Warp *warp, const Op *op)
{
    return narrow(warp, op->slots[op->plain->value_count - 1]);
}

// The running warps that may have to wait for lanes that are elsewhere. The plain path does that.
INLINE uint32_t incomplete_members(const Team *team, const Op *op)
{
    uint32_t members = 0;
    EACH_MEMBER (member, team->is_whole ? 0 : team->mask.members) {
        Warp *warp = team->warps[member];
        LaneMask running = team->mask.of[member], absent = team->alive.of[member] & ~running;
        LaneMask awaited = 0;
        if (!absent)
            continue;
        VECTOR_LANES (lane)
            awaited |= named_lanes(warp, op)[lane] & lane_in(running, lane);
        members |= (uint32_t)(warp->waiter_count || (awaited & absent)) << member;
    }
    return members;
}

INLINE void fetch_lanes(uint32_t *fetched, const uint32_t *values, const uint32_t *from)
{
#if defined __AVX512F__
    const __m512i *halves = (const __m512i *)values;
    for (unsigned i = 0; i < 2; i++)
        ((__m512i *)fetched)[i] =
            _mm512_permutex2var_epi32(halves[0], ((const __m512i *)from)[i], halves[1]);
#elif defined __AVX2__
    for (unsigned i = 0; i < 4; i++) {
        __m256i places = ((const __m256i *)from)[i];
        __m256 odd = (__m256)_mm256_slli_epi32(places, 28), quarters[4];
        for (unsigned quarter = 0; quarter < 4; quarter++)
            quarters[quarter] = _mm256_permutevar8x32_ps(((const __m256 *)values)[quarter], places);
        ((__m256 *)fetched)[i] = _mm256_blendv_ps(_mm256_blendv_ps(quarters[0], quarters[1], odd),
                                                  _mm256_blendv_ps(quarters[2], quarters[3], odd),
                                                  (__m256)_mm256_slli_epi32(places, 27));
    }
#else
    VECTOR_LANES (lane)
        fetched[lane] = values[from[lane]];
#endif
}

// Where each lane of a shuffle reads.
typedef struct ShuffleRoutes {
    _Alignas(64) uint32_t from[WARP_SIZE], in_range[WARP_SIZE];
} ShuffleRoutes;

INLINE void find_routes(Warp *warp, const Op *op, PtxModifier mode, ShuffleRoutes *routes)
{
    unsigned results = op->plain->result_count;
    const uint32_t *distances = narrow(warp, op->slots[results + 1]);
    const uint32_t *bounds = narrow(warp, op->slots[results + 2]);
    uint32_t *from = routes->from, *in_range = routes->in_range;
    VECTOR_LANES (lane) {
        int32_t self = (int32_t)lane, distance = distances[lane] & 31,
                segment = bounds[lane] >> 8 & 31;
        int32_t limit = (self & segment) | (int32_t)(bounds[lane] & 31 & ~(uint32_t)segment);
        int32_t other = mode == PTX_MOD_UP     ? self - distance
                        : mode == PTX_MOD_DOWN ? self + distance
                        : mode == PTX_MOD_BFLY ? self ^ distance
                                               : (self & segment) | (distance & ~segment);
        in_range[lane] = TRUTH(mode == PTX_MOD_UP ? other >= limit : other <= limit);
        from[lane] = lane ^ ((lane ^ (uint32_t)other) & in_range[lane]);
    }
}

// With `are_same`, every warp has the same routes.
INLINE void shuffle(Team *team, const Op *op, uint32_t members, PtxModifier mode, bool are_same)
{
    const Op own = *op; // which the loop's stores cannot change
    unsigned results = op->plain->result_count;
    Slot values = op->slots[results];
    bool writes_all = is_direct(team, op);
    ShuffleRoutes routes;
    if (are_same)
        find_routes(team->warps[first_lane(team->mask.members)], op, mode, &routes);
    EACH_MEMBER (member, members) {
        Warp *warp = team->warps[member];
        _Alignas(64) uint32_t fetched[WARP_SIZE];
        if (!are_same)
            find_routes(warp, op, mode, &routes);
        fetch_lanes(fetched, narrow(warp, values), routes.from);
        write_lanes(warp, own.slots[0], fetched, writes_all);
        if (results == 2)
            write_lanes(warp, own.slots[1], routes.in_range, writes_all);
    }
}

INLINE void vote(Warp *warp, const Op *op, PtxModifier mode)
{
    LaneMask mask = warp_running(warp), ballot = mask_of(narrow(warp, op->slots[1]));
    const uint32_t *members = narrow(warp, op->slots[2]);
    _Alignas(64) uint32_t outcome[WARP_SIZE];
    VECTOR_LANES (lane) {
        LaneMask group = mask & (members[lane] | lane_bits[lane]), votes = ballot & group;
        outcome[lane] = mode == PTX_MOD_BALLOT ? votes
                        : mode == PTX_MOD_ALL  ? TRUTH(votes == group)
                        : mode == PTX_MOD_ANY  ? TRUTH(votes != 0)
                                               : TRUTH(votes == group) | TRUTH(votes == 0);
    }
    put(warp, op, 0, outcome, NARROW_SLOT);
}

INLINE void match_any(Warp *warp, const Op *op, bool is_wide)
{
    const uint32_t *words = narrow(warp, op->slots[1]), *members = named_lanes(warp, op);
    const uint64_t *pairs = wide(warp, op->slots[1]);
    _Alignas(64) uint32_t alike[WARP_SIZE];
    VECTOR_LANES (lane)
        alike[lane] = lane_bits[lane];
    EACH_ACTIVE_LANE (other, warp_running(warp))
        VECTOR_LANES (lane)
            alike[lane] |= lane_bits[other] & TRUTH(is_wide ? pairs[lane] == pairs[other]
                                                            : words[lane] == words[other]);
    VECTOR_LANES (lane)
        alike[lane] &= members[lane] | lane_bits[lane];
    put(warp, op, 0, alike, NARROW_SLOT);
}

// A lane outside the group counts as `neutral`. Each group in turn writes its own lanes.
#define REDUCTION(name, Type, neutral, expression)                                                \
    INLINE void name##_lanes(Warp *warp, const Op *op, int unused)                                \
    {                                                                                             \
        const uint32_t *values = narrow(warp, op->slots[1]);                                      \
        _Alignas(64) uint32_t totals[WARP_SIZE];                                                  \
        (void)unused;                                                                             \
        copy_slot(totals, values, sizeof totals);                                                 \
        for (LaneMask running = warp_running(warp), left = running; left;) {                      \
            unsigned first = first_lane(left);                                                    \
            LaneMask group = running & (named_lanes(warp, op)[first] | 1U << first);              \
            Type a = neutral;                                                                     \
            EACH_LANE (lane) {                                                                    \
                Type b = (Type)((neutral) ^ (((neutral) ^ values[lane]) & lane_in(group, lane))); \
                a = expression;                                                                   \
            }                                                                                     \
            VECTOR_LANES (lane)                                                                   \
                totals[lane] ^= (totals[lane] ^ (uint32_t)a) & lane_in(group, lane);              \
            left &= ~group;                                                                       \
        }                                                                                         \
        put(warp, op, 0, totals, NARROW_SLOT);                                                    \
    }                                                                                             \
    IN_MODE(name, name##_lanes, 0)

INLINE void just_meet(Warp *warp, const Op *op, PtxModifier mode)
{
    (void)warp, (void)op, (void)mode;
}

// `exchange` serves the warps in `members`, which have nobody to wait for.
#define MEETING(name, exchange)                              \
    static HANDLER(name)                                     \
    {                                                        \
        uint32_t incomplete = incomplete_members(team, op);  \
        uint32_t members = team->mask.members & ~incomplete; \
        if (!LIKELY(!(team->wanted & WANTS_WARP_SYNCS)))     \
            events_warp_sync(team, op, members);             \
        exchange;                                            \
        if (incomplete)                                      \
            return plain_run_members(team, op, incomplete);  \
        NEXT;                                                \
    }

#define IN_MODE(name, family, mode) \
    MEETING(name, EACH_MEMBER (member, members) family(team->warps[member], op, mode))
#define SHUFFLES(name, mode)                               \
    MEETING(name, shuffle(team, op, members, mode, false)) \
    MEETING(name##_same, shuffle(team, op, members, mode, true))

SHUFFLES(shuffle_up, PTX_MOD_UP)
SHUFFLES(shuffle_down, PTX_MOD_DOWN)
SHUFFLES(shuffle_butterfly, PTX_MOD_BFLY)
SHUFFLES(shuffle_index, PTX_MOD_IDX)
IN_MODE(vote_ballot, vote, PTX_MOD_BALLOT)
IN_MODE(vote_all, vote, PTX_MOD_ALL)
IN_MODE(vote_any, vote, PTX_MOD_ANY)
IN_MODE(vote_uniform, vote, PTX_MOD_UNI)
IN_MODE(match_32, match_any, false)
IN_MODE(match_64, match_any, true)
IN_MODE(warp_sync, just_meet, PTX_MOD_WARP)
// clang-format off
REDUCTION(reduce_add,     uint32_t, 0,          a + b)
REDUCTION(reduce_and,     uint32_t, UINT32_MAX, a & b)
REDUCTION(reduce_or,      uint32_t, 0,          a | b)
REDUCTION(reduce_xor,     uint32_t, 0,          a ^ b)
REDUCTION(reduce_min_u32, uint32_t, UINT32_MAX, MIN(a, b))
REDUCTION(reduce_max_u32, uint32_t, 0,          MAX(a, b))
REDUCTION(reduce_min_s32, int32_t,  INT32_MAX,  MIN(a, b))
REDUCTION(reduce_max_s32, int32_t,  INT32_MIN,  MAX(a, b))
// clang-format on

static HANDLER(active_mask)
{
    EACH_MEMBER (member, team->mask.members) {
        _Alignas(64) uint32_t masks[WARP_SIZE];
        VECTOR_LANES (lane)
            masks[lane] = team->mask.of[member];
        put(team->warps[member], op, 0, masks, NARROW_SLOT);
    }
    NEXT;
}

// clang-format off
#define SHUFFLE_ROWS(spelling, name) \
    ROW(spelling, "n:nuun", name##_same) ROW(spelling, "np:nuun", name##_same) \
    ROW(spelling, "n:nnnn", name) ROW(spelling, "np:nnnn", name)

const VectorForm FOR_ISA(isa_exchanges)[] = {
    {"mov.b32", "hh:n", unpack_32, "unpack_32",
     (const LaneText[]){{{"U16", "U32"}, "HALF(a)"}, {{"U16", "U32"}, "a >> 16"}}},
    {"mov.b64", "nn:w", unpack_64, "unpack_64",
     (const LaneText[]){{{"U32", "U64"}, "a"}, {{"U32", "U64"}, "a >> 32"}}},
    ROW("mov.b64", "hhhh:w", unpack_halves)
    SHUFFLE_ROWS("shfl.sync.up.b32", shuffle_up)
    SHUFFLE_ROWS("shfl.sync.down.b32", shuffle_down)
    SHUFFLE_ROWS("shfl.sync.bfly.b32", shuffle_butterfly)
    SHUFFLE_ROWS("shfl.sync.idx.b32", shuffle_index)
    ROW("vote.sync.ballot.b32", "n:pn", vote_ballot)
    ROW("vote.sync.all.pred", "p:pn", vote_all)
    ROW("vote.sync.any.pred", "p:pn", vote_any)
    ROW("vote.sync.uni.pred", "p:pn", vote_uniform)
    ROW("match.any.sync.b32", "n:nn", match_32)
    ROW("match.any.sync.b64", "n:wn", match_64)
    ROW("redux.sync.add.u32 redux.sync.add.s32", "n:nn", reduce_add)
    ROW("redux.sync.and.b32", "n:nn", reduce_and)
    ROW("redux.sync.or.b32", "n:nn", reduce_or)
    ROW("redux.sync.xor.b32", "n:nn", reduce_xor)
    ROW("redux.sync.min.u32", "n:nn", reduce_min_u32)
    ROW("redux.sync.max.u32", "n:nn", reduce_max_u32)
    ROW("redux.sync.min.s32", "n:nn", reduce_min_s32)
    ROW("redux.sync.max.s32", "n:nn", reduce_max_s32)
    ROW("activemask.b32", "n:", active_mask)
    ROW("bar.warp.sync", ":n", warp_sync)
    {0},
};
// clang-format on
