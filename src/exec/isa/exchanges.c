// Vector forms with several results, or that read other lanes: unpacking, shuffles and votes.
#include "exec/isa/lanes.h"

#include "exec/events.h"

INLINE void put(Warp *warp, const Op *op, unsigned place, const uint32_t *lanes)
{
    if (LIKELY(is_direct(warp->team, op)))
        copy_slot(narrow(warp, op->slots[place]), lanes, NARROW_SLOT);
    else
        merge(narrow(warp, op->slots[place]), lanes, NARROW_SLOT, warp_running(warp));
}

#define UNPACK(name, slot_of, bits)                                                   \
    static HANDLER(name)                                                              \
    {                                                                                 \
        EACH_MEMBER (member, team->mask.members) {                                    \
            Warp *warp = team->warps[member];                                         \
            _Alignas(64) uint32_t low[WARP_SIZE], high[WARP_SIZE];                    \
            VECTOR_LANES (lane) {                                                     \
                low[lane] = slot_of(warp, op->slots[2])[lane] & ~0U >> (32 - (bits)); \
                high[lane] = slot_of(warp, op->slots[2])[lane] >> (bits);             \
            }                                                                         \
            put(warp, op, 0, low);                                                    \
            put(warp, op, 1, high);                                                   \
        }                                                                             \
        NEXT;                                                                         \
    }

UNPACK(unpack_32, narrow, 16)
UNPACK(unpack_64, wide, 32)

// The running warps that have live lanes elsewhere. The plain path waits for those lanes.
INLINE uint32_t incomplete_members(const Team *team)
{
    uint32_t members = 0;
    EACH_MEMBER (member, team->is_whole ? 0 : team->mask.members)
        members |= (uint32_t)(team->mask.of[member] != team->alive.of[member]) << member;
    return members;
}

INLINE void shuffle(Warp *warp, const Op *op, PtxModifier mode)
{
    unsigned results = op->plain->result_count;
    const uint32_t *values = narrow(warp, op->slots[results]);
    const uint32_t *distances = narrow(warp, op->slots[results + 1]);
    const uint32_t *bounds = narrow(warp, op->slots[results + 2]);
    _Alignas(64) uint32_t from[WARP_SIZE], in_range[WARP_SIZE], fetched[WARP_SIZE];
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
#ifdef __AVX512F__
    const __m512i *halves = (const __m512i *)values;
    for (unsigned i = 0; i < 2; i++)
        ((__m512i *)fetched)[i] =
            _mm512_permutex2var_epi32(halves[0], ((__m512i *)from)[i], halves[1]);
#else
    VECTOR_LANES (lane)
        fetched[lane] = values[from[lane]];
#endif
    put(warp, op, 0, fetched);
    if (results == 2)
        put(warp, op, 1, in_range);
}

INLINE void vote(Warp *warp, const Op *op, PtxModifier mode)
{
    LaneMask mask = warp_running(warp), ballot = mask_of(narrow(warp, op->slots[1]));
    const uint32_t *members = narrow(warp, op->slots[2]);
    _Alignas(64) uint32_t outcome[WARP_SIZE];
    VECTOR_LANES (lane) {
        LaneMask group = mask & (members[lane] | lane_bits[lane]), votes = ballot & group;
        outcome[lane] = mode == PTX_MOD_BALLOT
                            ? votes
                            : TRUTH(mode == PTX_MOD_ALL ? votes == group : votes != 0);
    }
    put(warp, op, 0, outcome);
}

INLINE void just_meet(Warp *warp, const Op *op, PtxModifier mode)
{
    (void)warp, (void)op, (void)mode;
}

#define IN_MODE(name, family, mode)                                       \
    static HANDLER(name)                                                  \
    {                                                                     \
        uint32_t incomplete = incomplete_members(team);                   \
        if (!LIKELY(!(team->wanted & WANTS_WARP_SYNCS)))                  \
            events_warp_sync(team, op, team->mask.members & ~incomplete); \
        EACH_MEMBER (member, team->mask.members & ~incomplete)            \
            family(team->warps[member], op, PTX_MOD_##mode);              \
        if (incomplete)                                                   \
            return plain_run_members(team, op, incomplete);               \
        NEXT;                                                             \
    }

IN_MODE(shuffle_up, shuffle, UP)
IN_MODE(shuffle_down, shuffle, DOWN)
IN_MODE(shuffle_butterfly, shuffle, BFLY)
IN_MODE(shuffle_index, shuffle, IDX)
IN_MODE(vote_ballot, vote, BALLOT)
IN_MODE(vote_all, vote, ALL)
IN_MODE(vote_any, vote, ANY)
IN_MODE(warp_sync, just_meet, WARP)

#define ROW(spelling, signature, name) spelling, signature, name, #name

const VectorForm FOR_ISA(isa_exchanges)[] = {
    {ROW("mov.b32", "hh:n", unpack_32)},
    {ROW("mov.b64", "nn:w", unpack_64)},
    {ROW("shfl.sync.up.b32", "n:nnnn", shuffle_up)},
    {ROW("shfl.sync.up.b32", "np:nnnn", shuffle_up)},
    {ROW("shfl.sync.down.b32", "n:nnnn", shuffle_down)},
    {ROW("shfl.sync.down.b32", "np:nnnn", shuffle_down)},
    {ROW("shfl.sync.bfly.b32", "n:nnnn", shuffle_butterfly)},
    {ROW("shfl.sync.bfly.b32", "np:nnnn", shuffle_butterfly)},
    {ROW("shfl.sync.idx.b32", "n:nnnn", shuffle_index)},
    {ROW("shfl.sync.idx.b32", "np:nnnn", shuffle_index)},
    {ROW("vote.sync.ballot.b32", "n:pn", vote_ballot)},
    {ROW("vote.sync.all.pred", "p:pn", vote_all)},
    {ROW("vote.sync.any.pred", "p:pn", vote_any)},
    {ROW("bar.warp.sync", ":n", warp_sync)},
    {0},
};
