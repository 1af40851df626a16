// Arithmetic on a TeamMask, which says which lanes of which warps of a team take part.
#pragma once

#include "exec/observer.h"
#include "support/bits.h"

static inline unsigned member_count(uint32_t members)
{
#ifdef __POPCNT__
    return (unsigned)__builtin_popcount(members);
#else
    return bits_in_nibble(members % 16) + bits_in_nibble(members / 16);
#endif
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

// The mask must hold all of `part`.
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
