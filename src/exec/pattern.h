// A worker's table of the address patterns that it has met: see LanePattern in observer.h. A new
// pattern is written as a draft, and interning gives the copy to use. That is a kept pattern, or
// the draft itself for an instruction whose patterns do not repeat.
#pragma once

#include "exec/code.h"
#include "exec/masks.h"

// How a pattern's bytes can be moved, judged by runs of neighbouring lanes. In a lane pattern a run
// is eight lanes, and may be inactive. In a team pattern it is sixteen, and all lanes are active.
typedef enum PatternShape {
    SHAPE_SCATTERED,
    SHAPE_ROWS, // every run is contiguous
    SHAPE_SAME, // every run has one address
} PatternShape;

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
// Each takes a draft with all filled in but its shape, stamp, halves and memo.
LanePattern *pattern_intern_lanes(PatternTable *table, Port *port, LanePattern *draft);
TeamPattern *pattern_intern_team(PatternTable *table, Port *port);
// The team's draft as it is, for one access.
TeamPattern *pattern_use_draft(PatternTable *table);
