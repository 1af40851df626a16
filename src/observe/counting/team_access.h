// The counts of device/access.h, for all the warps of a team at once, summed. They take the same
// time however many warps there are, and serve for addresses whose cost no memo has.
#pragma once

#include "device/access.h"
#include "exec/observer.h"

enum { TEAM_WORTH_COUNTING_AT_ONCE = 4 }; // members; fewer are quicker one by one

// Lane l of member m is at `base + pattern->starts[m] + pattern->of[m]->offsets[l]`, rounded down
// to a multiple of `bytes`.
typedef struct TeamAccess {
    const TeamPattern *pattern;
    uint64_t base;
    uint32_t bytes;
} TeamAccess;

// All the members' lanes, in no useful order. An address keeps its low 32 bits.
typedef struct TeamCollisions {
    _Alignas(64) uint32_t addresses[WARP_SIZE * TEAM_SIZE];
    uint32_t leads[WARP_SIZE * TEAM_SIZE]; // 1 for one lane of each sector in each turn, else 0
    uint32_t sectors[TEAM_SIZE];           // each member's, summed over the turns
} TeamCollisions;

// Each member adds no more `partial_sectors` than it has lines.
GlobalAccess team_access_global(const TeamAccess *access);
uint32_t team_access_shared(const TeamAccess *access); // wavefronts, at up to 4 bytes a lane
void team_access_collisions(const TeamAccess *access, TeamCollisions *collisions);
