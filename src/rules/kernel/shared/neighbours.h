// An index of sampled accesses. It answers "does this thread also touch an address near this one?"
// without comparing every pair. The caller sorts the accesses into classes, such as by buffer.
#pragma once

#include "profile/profile.h"
#include "support/map.h"

// `(NeighbourIndex){arena}` is empty.
typedef struct NeighbourIndex {
    Arena *arena;
    Map warps;
} NeighbourIndex;

// Add every site before the first question.
void neighbours_add(NeighbourIndex *all, uint64_t class, const ProfileSite *site);
// Whether a thread that makes one of the site's samples makes another access of this class at a
// distance in bytes from `least` to below `end`. Two samples are compared at their first common
// lane.
bool neighbours_within(NeighbourIndex *all, uint64_t class, const ProfileSite *site, uint64_t least,
                       uint64_t end);
