// Arithmetic on a TeamMask, which says which lanes of which warps of a team take part.
#pragma once

#include "exec/observer.h"
#include "support/bits.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

// A mask's `of` as one value. A mask that is written whole can be read at once, where one that is
// written a member at a time stalls the next vector load.
typedef LaneMask TeamLanes
    __attribute__((vector_size(TEAM_SIZE * sizeof(LaneMask)), aligned(4), may_alias));
#define LANES_OF(mask) (*(TeamLanes *)(mask)->of)

static inline unsigned member_count(uint32_t members)
{
#ifdef __POPCNT__
    return (unsigned)__builtin_popcount(members);
#else
    return bits_in_nibble(members % 16) + bits_in_nibble(members / 16);
#endif
}

// The members that have lanes, found from `of` alone.
static inline uint16_t mask_find_members(const TeamMask *mask)
{
#if defined __AVX512VL__
    return _mm256_test_epi32_mask((__m256i)LANES_OF(mask), (__m256i)LANES_OF(mask));
#elif defined __AVX2__
    return (uint8_t)~_mm256_movemask_ps((__m256)(LANES_OF(mask) == 0));
#else
    uint32_t members = 0;
    for (unsigned member = 0; member < TEAM_SIZE; member++)
        members |= lane_bits[member] & -(uint32_t)(mask->of[member] != 0);
    return (uint16_t)members;
#endif
}

// Completes a mask of which only `of` is filled in.
static inline void mask_recount(TeamMask *mask)
{
    typedef uint64_t Pairs __attribute__((vector_size(sizeof(TeamLanes))));
    Pairs pairs = (Pairs)LANES_OF(mask);
    unsigned count = 0;
    for (unsigned pair = 0; pair < TEAM_SIZE / 2; pair++)
        count += (unsigned)__builtin_popcountll(pairs[pair]);
    mask->members = mask_find_members(mask);
    mask->count = (uint16_t)count;
}

// None of the lanes may be in the mask already, here or in mask_add.
static inline void mask_add_lanes(TeamMask *mask, unsigned member, LaneMask lanes)
{
    mask->of[member] |= lanes;
    mask->members |= (lanes != 0) << member;
    mask->count += lane_count(lanes);
}

static inline void mask_add(TeamMask *restrict mask, const TeamMask *restrict more)
{
    LANES_OF(mask) |= LANES_OF(more);
    mask->members |= more->members;
    mask->count += more->count;
}

static inline void mask_remove_member(TeamMask *mask, unsigned member)
{
    mask->count -= lane_count(mask->of[member]);
    mask->members &= ~(1U << member);
    mask->of[member] = 0;
}

// The mask must hold all of `part`.
static inline void mask_remove(TeamMask *restrict mask, const TeamMask *restrict part)
{
    LANES_OF(mask) ^= LANES_OF(part);
    mask->members = mask_find_members(mask);
    mask->count -= part->count;
}

static inline bool mask_equal(const TeamMask *a, const TeamMask *b)
{
#ifdef __AVX2__
    __m256i differences = (__m256i)(LANES_OF(a) ^ LANES_OF(b));
    return _mm256_testz_si256(differences, differences);
#else
    return __builtin_memcmp(a->of, b->of, sizeof a->of) == 0;
#endif
}
