// From a warp's addresses to host bytes: patterns, bounds checks, and word to the observers.
#pragma once

#include "exec/machine.h"

// How a pattern's bytes can be moved. An octet is eight neighbouring lanes.
typedef enum PatternShape {
    SHAPE_SCATTERED,
    SHAPE_ROWS, // every octet is contiguous, or takes no part
    SHAPE_SAME, // every octet has one address
} PatternShape;

enum { OCTET = 8, LARGEST_SPAN = 1 << 30 };

// The worker's copy of a pattern, of which all but the shape and memo must be filled.
LanePattern *pattern_intern(Worker *worker, const LanePattern *described);
// What a site starts with: it matches no access.
extern LanePattern pattern_none;

// The engine's own instructions: ld, ldu, st, isspacep and the stack. False for any other, and
// with no `run` if it is malformed.
bool transfer_choose(const PtxInstruction *instruction, Semantic *semantic);

static inline char *region_bytes(const Warp *warp, const Site *site)
{
    if (site->region.bytes)
        return site->region.bytes;
    return (site->region.lane_stride ? warp->local : warp->shared) + site->region.origin;
}

// `offset` is that of the lowest address, in the site's region.
static inline void access_report(Warp *warp, Site *site, uint64_t offset)
{
    if (!warp->watches[0].access || site->region.is_silent)
        return;
    site->access.base = site->region.origin + offset;
    site->access.warp = &warp->identity;
    warp->watches[0].access(warp->watches[0].state, &site->access);
    for (unsigned i = 1; i < EXEC_MOST_OBSERVERS && warp->watches[i].access; i++)
        warp->watches[i].access(warp->watches[i].state, &site->access);
}
