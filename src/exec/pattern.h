// A worker's table of the patterns that it has met. A new pattern is written as a draft, and
// interning gives the copy to use. That is the draft itself where patterns do not repeat.
#pragma once

#include "exec/code.h"
#include "exec/masks.h"

// How a pattern's bytes can be moved. A lane pattern's runs are of eight neighbouring lanes, and
// may take no part. A team pattern's are of sixteen, and its members have all their lanes.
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
    uint64_t stamps;
} PatternTable;

// What a port starts with: it matches no access.
extern TeamPattern pattern_none;

// Call it before writing any draft. If the table is full, it forgets every pattern.
TeamPattern *pattern_begin(PatternTable *table);
// Each takes a draft with all filled in but its shape, stamp, halves and memo.
LanePattern *pattern_intern_lanes(PatternTable *table, Port *port, LanePattern *draft);
TeamPattern *pattern_intern_team(PatternTable *table, Port *port);
// The team's draft as it is, for one access.
TeamPattern *pattern_use_draft(PatternTable *table);
