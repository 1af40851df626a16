// Keeps address patterns in a hash table. Patterns are never replaced one by one, so that a team's
// can point at its members'. When the table is full it starts again, and zeroes the stamps, which
// tells those who remembered a pattern that it is gone.
#include "exec/pattern.h"

#include "support/bits.h"
#include "support/text.h"

#include <string.h>

TeamPattern pattern_none;

void pattern_give_memos(PatternTable *table, const char *owner)
{
    if (text_equal(table->memo_owner, owner))
        return;
    table->memo_owner = owner;
    for (uint32_t i = 0; i < table->lane_index.count; i++)
        memset(table->lanes[i].memo, 0, sizeof table->lanes[i].memo);
    for (uint32_t i = 0; i < table->team_index.count; i++)
        memset(table->teams[i].memo, 0, sizeof table->teams[i].memo);
}

TeamPattern *pattern_begin(PatternTable *table)
{
    if (table->lane_index.count + TEAM_SIZE > KEPT_PATTERNS ||
        table->team_index.count == KEPT_PATTERNS) {
        for (uint32_t i = 0; i < table->team_index.count; i++)
            table->teams[i].stamp = 0;
        table->lane_index = table->team_index = (PatternIndex){0};
    }
    table->team_draft.stamp = 0;
    return &table->team_draft;
}

static void note_hit(uint32_t *misses)
{
    *misses = MIN(MAX(*misses, TRIES_FOR_A_HIT), MISSES_BEFORE_BYPASS) - TRIES_FOR_A_HIT;
}

static uint16_t *first_place(PatternIndex *index, const void *words, size_t size, uint64_t sum)
{
    uint64_t running = 0; // weighs each word by its position
    for (size_t at = 0; at < size; at += sizeof sum) {
        uint64_t word;
        memcpy(&word, (const char *)words + at, sizeof word);
        sum += word;
        running += sum;
    }
    uint64_t hash = (sum ^ running * 0x9e3779b97f4a7c15U) * 0xbf58476d1ce4e5b9U;
    return &index->places[(hash >> 48) % COUNT_OF(index->places)];
}

static uint16_t *next_place(PatternIndex *index, const uint16_t *place)
{
    return &index->places[(size_t)(place + 1 - index->places) % COUNT_OF(index->places)];
}

// Whether, in each run of lanes, those that take part lie `step` bytes a lane apart.
static bool lies_in_runs(const LanePattern *pattern, unsigned run, uint32_t step)
{
    EACH_ACTIVE_LANE (lane, pattern->mask) {
        unsigned leader = first_lane(pattern->mask & lanes_from(lane & -run, run));
        if (pattern->offsets[lane] != pattern->offsets[leader] + (lane - leader) * step)
            return false;
    }
    return true;
}

static bool has_whole_octets(LaneMask mask)
{
    return (mask & 0x01010101) * 0xff == mask;
}

static void find_shape(LanePattern *pattern)
{
    uint32_t width = pattern->width;
    if (pattern->space == PTX_LOCAL || pattern->shape != SHAPE_SCATTERED)
        return;
    pattern->shape = lies_in_runs(pattern, HALF_WARP, 0)       ? SHAPE_SAME
                     : lies_in_runs(pattern, HALF_WARP, width) ? SHAPE_ROWS
                     : lies_in_runs(pattern, OCTET, 0)         ? SHAPE_OCTET_SAME
                     : has_whole_octets(pattern->mask) && lies_in_runs(pattern, OCTET, width)
                         ? SHAPE_OCTET_ROWS
                         : SHAPE_SCATTERED;
    pattern->near_bytes =
        pattern->shape == SHAPE_ROWS || pattern->shape == SHAPE_SAME ? NOT_NEAR : 0;
    for (unsigned half = 0; half < 2; half++) {
        LaneMask lanes = pattern->mask & lanes_from(half * HALF_WARP, HALF_WARP);
        uint32_t lowest = lanes ? UINT32_MAX : 0, highest = 0;
        EACH_ACTIVE_LANE (lane, lanes) {
            lowest = MIN(lowest, pattern->offsets[lane]);
            highest = MAX(highest, pattern->offsets[lane]);
        }
        uint16_t reach = (uint16_t)MIN(highest - lowest + width, NOT_NEAR);
        pattern->near_bytes = MAX(pattern->near_bytes, reach);
        if (pattern->shape == SHAPE_ROWS && lanes)
            lowest -= first_lane(lanes) % HALF_WARP * width;
        pattern->halves[half] = (int32_t)lowest;
    }
}

LanePattern *pattern_keep_lanes(PatternTable *table, Port *port, const LanePattern *draft)
{
    PatternIndex *index = &table->lane_index;
    uint16_t *place =
        first_place(index, draft->offsets, sizeof draft->offsets,
                    draft->mask + ((uint64_t)(draft->width << 8 | draft->space) << 32));
    for (; *place; place = next_place(index, place)) {
        LanePattern *kept = &table->lanes[*place - 1];
        if (kept->mask == draft->mask && kept->width == draft->width &&
            kept->space == draft->space &&
            memcmp(kept->offsets, draft->offsets, sizeof kept->offsets) == 0) {
            note_hit(&port->lane_misses);
            return kept;
        }
    }
    LanePattern *kept = memcpy(&table->lanes[index->count], draft, offsetof(LanePattern, memo));
    *place = (uint16_t)++index->count;
    find_shape(kept);
    kept->is_kept = true;
    memset(kept->memo, 0, sizeof kept->memo);
    return kept;
}

static void find_team_shape(TeamPattern *pattern)
{
    unsigned shapes = 0;
    uint16_t near_bytes = 0;
    EACH_MEMBER (member, pattern->mask.members) {
        const LanePattern *own = pattern->of[member];
        for (unsigned half = 0; half < 2; half++)
            pattern->halves[member][half] = (int32_t)pattern->starts[member] + own->halves[half];
        shapes |= 1U << own->shape;
        near_bytes = MAX(near_bytes, own->near_bytes);
    }
    pattern->near_bytes = near_bytes;
    pattern->shape = shapes == 1U << SHAPE_ROWS   ? SHAPE_ROWS
                     : shapes == 1U << SHAPE_SAME ? SHAPE_SAME
                                                  : SHAPE_SCATTERED;
}

TeamPattern *pattern_use_draft(PatternTable *table)
{
    find_team_shape(&table->team_draft);
    table->team_draft.stamp = ++table->stamps;
    return &table->team_draft;
}

TeamPattern *pattern_intern_team(PatternTable *table, Port *port)
{
    TeamPattern *draft = &table->team_draft;
    bool all_kept = true;
    EACH_MEMBER (member, draft->mask.members)
        all_kept &= draft->of[member]->is_kept;
    if (!pattern_is_worth_a_try(&port->team_misses) || !all_kept)
        return pattern_use_draft(table);
    // The starts and the members' patterns fix all the rest, so they are the key.
    _Static_assert(offsetof(TeamPattern, of) ==
                       offsetof(TeamPattern, starts) + sizeof draft->starts,
                   "the key is one run of bytes");
    size_t size = sizeof draft->starts + sizeof draft->of;
    const char *key = (const char *)draft + offsetof(TeamPattern, starts);
    PatternIndex *index = &table->team_index;
    uint16_t *place = first_place(index, key, size, 0);
    for (; *place; place = next_place(index, place)) {
        TeamPattern *kept = &table->teams[*place - 1];
        if (memcmp((const char *)kept + offsetof(TeamPattern, starts), key, size) == 0) {
            note_hit(&port->team_misses);
            return kept;
        }
    }
    TeamPattern *kept = memcpy(&table->teams[index->count], draft, offsetof(TeamPattern, memo));
    *place = (uint16_t)++index->count;
    find_team_shape(kept);
    kept->stamp = ++table->stamps;
    kept->is_kept = true;
    memset(kept->memo, 0, sizeof kept->memo);
    return kept;
}
