// A worker's table of the address patterns that it has met: see LanePattern in observer.h. A new
// pattern is written as a draft, and interning gives the copy to use. That is a kept pattern, or
// the draft itself for an instruction whose patterns do not repeat.
#pragma once

#include "exec/code.h"
#include "exec/masks.h"

// How a pattern's bytes can be moved, judged by runs of neighbouring lanes. A team has one of the
// first three, if all its members have it. For rows and the same address, `halves` has the offsets
// of lanes 0 and 16, or those that they would have if they took part. For another shape,
// each half's bytes may lie within `near_bytes` of that entry; it is above NEAR_BYTES if they do
// not.
typedef enum PatternShape {
    SHAPE_SCATTERED,
    SHAPE_ROWS,       // in each half of the warp, the lanes lie side by side
    SHAPE_SAME,       // each half has one address
    SHAPE_OCTET_ROWS, // each eight lanes lie side by side, or are all absent
    SHAPE_OCTET_SAME,
} PatternShape;

enum { NEAR_BYTES = 256, NOT_NEAR = NEAR_BYTES + 1 };
enum { OCTET = 8, HALF_WARP = 16, LARGEST_SPAN = 1 << 30, KEPT_PATTERNS = 256 };

typedef struct PatternIndex {
    uint32_t count;
    uint16_t places[4 * KEPT_PATTERNS]; // by hash: a pattern's number plus one
} PatternIndex;

typedef struct PatternTable {
    LanePattern lanes[KEPT_PATTERNS], lane_drafts[TEAM_SIZE];
    TeamPattern teams[KEPT_PATTERNS], team_draft;
    PatternIndex lane_index, team_index;
    uint64_t stamps; // given out so far
    const char *memo_owner;
} PatternTable;

// What a port starts with: it matches no access.
extern TeamPattern pattern_none;

// Zeroes the memos, unless they are this owner's already.
void pattern_give_memos(PatternTable *table, const char *owner);
// Call it before writing any draft; it returns the team's. A full table forgets every pattern.
TeamPattern *pattern_begin(PatternTable *table);
// A port whose patterns seldom repeat would crowd out everyone else's, so it only tries to intern
// one now and then. A hit makes up for one miss.
enum { MISSES_BEFORE_BYPASS = 64, TRIES_FOR_A_HIT = 2 };

static inline bool pattern_is_worth_a_try(uint32_t *misses)
{
    enum { BYPASSES = 61, MISSES_BEFORE_LONG_BYPASS = 1 << 14, LONG_BYPASSES = 509 };
    return ++*misses > MISSES_BEFORE_LONG_BYPASS
               ? *misses % LONG_BYPASSES == 0
               : *misses <= MISSES_BEFORE_BYPASS || *misses % BYPASSES == 0;
}

// Each takes a draft with all filled in but its memo and, for a team, its shape, stamp and halves.
LanePattern *pattern_keep_lanes(PatternTable *table, Port *port, const LanePattern *draft);
TeamPattern *pattern_intern_team(PatternTable *table, Port *port);
// The team's draft as it is, for one access.
TeamPattern *pattern_use_draft(PatternTable *table);

static inline LanePattern *pattern_intern_lanes(PatternTable *table, Port *port, LanePattern *draft)
{
    return pattern_is_worth_a_try(&port->lane_misses) ? pattern_keep_lanes(table, port, draft)
                                                      : draft;
}

// Gives a draft the shape that is quick to see. One that is kept is looked at more closely.
static inline void pattern_shape_draft(LanePattern *draft, bool is_row)
{
    bool is_same = draft->span == draft->width;
    int32_t step = is_row && !is_same ? draft->width : 0;
    draft->shape = draft->space == PTX_LOCAL ? SHAPE_SCATTERED
                   : is_same                 ? SHAPE_SAME
                   : is_row                  ? SHAPE_ROWS
                                             : SHAPE_SCATTERED;
    draft->is_row = is_row;
    draft->near_bytes = is_row || is_same || draft->space == PTX_LOCAL
                            ? NOT_NEAR
                            : (uint16_t)MIN(draft->span, NOT_NEAR);
    draft->halves[0] = -step * (int32_t)first_lane(draft->mask);
    draft->halves[1] = draft->halves[0] + step * HALF_WARP;
}
