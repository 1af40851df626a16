// Sampled accesses, sorted so that those which the same thread makes near an address are found
// without comparing every pair. The caller sorts them into classes, such as by buffer.
#pragma once

#include "profile/profile.h"
#include "support/map.h"

// `(Neighbours){arena}` is empty.
typedef struct Neighbours {
    Arena *arena;
    Map warps;
} Neighbours;

// Add them all before the first question.
void neighbours_add(Neighbours *all, uint64_t class, const ProfileSite *site);
// Whether a thread that makes one of the site's samples makes another access of this class at a
// distance in bytes from `least` to below `end`. Two warps are compared at their first common lane.
bool neighbours_within(Neighbours *all, uint64_t class, const ProfileSite *site, uint64_t least,
                       uint64_t end);
