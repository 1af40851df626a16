// Loops over a warp's lanes, and arithmetic on their masks and a team's.
#pragma once

#include "exec/observer.h"
#include "support/bits.h"

#define INLINE static inline __attribute__((always_inline))

// A loop in which no lane depends on another, as when a result's slot is a source's or apart from
// it.
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define VECTOR_LANES(lane) INDEPENDENT EACH_LANE (lane)

// Each lane's bit in a mask. A loop that reads these vectorises, where one that shifts may not.
#define OCTET_BITS(first)                                                                       \
    1U << (first), 2U << (first), 4U << (first), 8U << (first), 16U << (first), 32U << (first), \
        64U << (first), 128U << (first)
static const _Alignas(64) uint32_t lane_bits[WARP_SIZE] = {OCTET_BITS(0), OCTET_BITS(8),
                                                           OCTET_BITS(16), OCTET_BITS(24)};

static inline unsigned first_lane(LaneMask mask)
{
    return (unsigned)__builtin_ctz(mask);
}

static inline LaneMask lanes_from(unsigned first, unsigned count)
{
    return ALL_LANES >> (WARP_SIZE - count) << first;
}

static inline unsigned lane_count(LaneMask mask)
{
#ifdef __POPCNT__
    return (unsigned)__builtin_popcount(mask);
#else
    mask -= mask >> 1 & 0x55555555;
    mask = (mask & 0x33333333) + (mask >> 2 & 0x33333333);
    return ((mask + (mask >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
#endif
}

static inline unsigned member_count(uint32_t members)
{
#ifdef __POPCNT__
    return (unsigned)__builtin_popcount(members);
#else
    return bits_in_nibble(members % 16) + bits_in_nibble(members / 16);
#endif
}

// The lanes must be new to it.
static inline void mask_add_lanes(TeamMask *mask, unsigned member, LaneMask lanes)
{
    mask->of[member] |= lanes;
    mask->members |= (lanes != 0) << member;
    mask->count += lane_count(lanes);
}

static inline void mask_add(TeamMask *restrict mask, const TeamMask *restrict more)
{
    for (unsigned member = 0; member < TEAM_SIZE; member++)
        mask->of[member] |= more->of[member];
    mask->members |= more->members;
    mask->count += more->count;
}

static inline void mask_remove_member(TeamMask *mask, unsigned member)
{
    mask->count -= lane_count(mask->of[member]);
    mask->members &= ~(1U << member);
    mask->of[member] = 0;
}

// It must hold all of `part`.
static inline void mask_remove(TeamMask *restrict mask, const TeamMask *restrict part)
{
    uint32_t members = 0;
    for (unsigned member = 0; member < TEAM_SIZE; member++) {
        mask->of[member] ^= part->of[member];
        members |= lane_bits[member] & -(uint32_t)(mask->of[member] != 0);
    }
    mask->members = (uint16_t)members;
    mask->count -= part->count;
}

static inline bool mask_equal(const TeamMask *a, const TeamMask *b)
{
    return __builtin_memcmp(a->of, b->of, sizeof a->of) == 0;
}
