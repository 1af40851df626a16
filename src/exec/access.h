// From a warp's addresses to host bytes: patterns, bounds checks, and word to the observers.
#pragma once

#include "exec/machine.h"
#include "support/bits.h"

// How a pattern's bytes can be moved. An octet is eight neighbouring lanes.
typedef enum PatternShape {
    SHAPE_SCATTERED,
    SHAPE_ROWS, // every octet is contiguous, or takes no part
    SHAPE_SAME, // every octet has one address
} PatternShape;

enum { OCTET = 8, LARGEST_SPAN = 1 << 30 };

// Fill all of the draft but its serial, shape and memo; interning then gives the copy to use.
static inline LanePattern *pattern_draft(Worker *worker)
{
    worker->draft.serial = 0;
    return &worker->draft;
}
LanePattern *pattern_intern(Worker *worker, Site *site);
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

// Works out a vector access's addresses lane by lane, and goes on as plain_run.
Handler access_run_plainly;
void access_report_extent(Worker *worker, Site *site);

// Where the worker can add instead of at the site's `lowest` byte; or null.
char *sums_keep(Worker *worker, const Site *site, const char *lowest);
void sums_settle(Worker *worker);

// `offset` is that of the lowest address, in the site's region.
static inline void access_report(Warp *warp, Site *site, uint64_t offset)
{
    const LanePattern *pattern = site->access.pattern;
    if (site->access.buffer) {
        site->lowest = MIN(site->lowest, offset);
        site->highest = MAX(site->highest, offset + pattern->span);
        site->bytes += (uint64_t)lane_count(pattern->mask) * pattern->width;
    }
    if (!warp->watches[0].access || site->region.is_silent)
        return;
    site->access.base = site->region.origin + offset;
    site->access.warp = &warp->identity;
    const ExecWatch *watch = warp->watches;
    do
        watch->access(watch->state, &site->access);
    while (++watch < warp->watches + EXEC_MOST_OBSERVERS && watch->access);
}
