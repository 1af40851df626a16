// A worker's table of recent lane patterns. A new one simply replaces whichever it hashes onto,
// which is safe because a site compares its addresses with its pattern on every use.
#include "exec/access.h"

#include <string.h>

LanePattern pattern_none;

static size_t place_of(const LanePattern *pattern)
{
    uint64_t sum = pattern->mask + ((uint64_t)(pattern->width << 8 | pattern->space) << 32);
    uint64_t running = 0; // weighs each offset by its lane
    for (unsigned lane = 0; lane < WARP_SIZE; lane += 2) {
        uint64_t pair;
        memcpy(&pair, &pattern->offsets[lane], sizeof pair);
        sum += pair;
        running += sum;
    }
    uint64_t hash = (sum ^ running * 0x9e3779b97f4a7c15U) * 0xbf58476d1ce4e5b9U;
    return (hash >> 48) % PATTERN_TABLE;
}

static PatternShape shape_of(const LanePattern *pattern)
{
    bool rows = pattern->space != PTX_LOCAL, same = rows;
    for (unsigned first = 0; first < WARP_SIZE && (rows || same); first += OCTET) {
        const uint32_t *offsets = &pattern->offsets[first];
        uint8_t active = (uint8_t)(pattern->mask >> first);
        rows &= active == 0 || active == UINT8_MAX;
        for (unsigned i = 1; i < OCTET && active && (rows || same); i++) {
            rows &= offsets[i] == offsets[0] + i * pattern->width;
            same &= offsets[i] == offsets[0] || !(active >> i & 1);
        }
    }
    return rows ? SHAPE_ROWS : same ? SHAPE_SAME : SHAPE_SCATTERED;
}

static LanePattern *make_new(Worker *worker, LanePattern *pattern)
{
    memset(pattern->memo, 0, sizeof pattern->memo);
    pattern->shape = pattern == &worker->draft ? SHAPE_SCATTERED : (uint8_t)shape_of(pattern);
    pattern->serial = ++worker->pattern_serial;
    return pattern;
}

LanePattern *pattern_intern(Worker *worker, Site *site)
{
    // A site whose patterns never repeat would flush everyone else's, so it only tries now and
    // then.
    enum { MISSES_BEFORE_BYPASS = 64, BYPASSES_BETWEEN_TRIES = 16 };
    LanePattern *draft = pattern_draft(worker);
    if (++site->misses > MISSES_BEFORE_BYPASS && site->misses % BYPASSES_BETWEEN_TRIES)
        return make_new(worker, draft);
    LanePattern *kept = &worker->patterns[place_of(draft)];
    if (kept->mask == draft->mask && kept->span == draft->span && kept->width == draft->width &&
        kept->space == draft->space &&
        memcmp(kept->offsets, draft->offsets, sizeof kept->offsets) == 0) {
        site->misses = 0;
        return kept;
    }
    return make_new(worker, memcpy(kept, draft, offsetof(LanePattern, shape)));
}
