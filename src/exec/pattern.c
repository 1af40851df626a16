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

LanePattern *pattern_intern(Worker *worker, const LanePattern *described)
{
    LanePattern *kept = &worker->patterns[place_of(described)];
    if (kept->mask == described->mask && kept->span == described->span &&
        kept->width == described->width && kept->space == described->space &&
        memcmp(kept->offsets, described->offsets, sizeof kept->offsets) == 0)
        return kept;
    memcpy(kept, described, offsetof(LanePattern, shape));
    memset(kept->memo, 0, sizeof kept->memo);
    kept->shape = (uint8_t)shape_of(kept);
    return kept;
}
