// Finds the pattern of a vector access whose AddressMemo is out of date. That is the port's last
// pattern if it still fits, and otherwise one that is learnt from the lanes' addresses.
#include "exec/isa/lanes.h"

#include "support/bits.h"

// Distances are taken from the first lane, and biased so that any near enough is positive.
enum { BIAS = LARGEST_SPAN / 2 };

// The largest power of two that stays below `limit` when scaled.
INLINE uint32_t unscaled(uint32_t limit, uint32_t scale)
{
    return limit >> (31 - __builtin_clz(2 * scale - 1));
}

INLINE uint64_t vector_at(Warp *warp, const Op *op, unsigned lane)
{
    return op->address_kind == ADDRESS_WIDE ? wide(warp, op->slots[VECTOR_SLOT])[lane]
                                            : narrow(warp, op->slots[VECTOR_SLOT])[lane];
}

// Whether the warp's lanes lie as in the pattern, `start` bytes above the value `lowest`.
INLINE bool lies_at(Warp *warp, const Op *op, const LanePattern *pattern, LaneMask mask,
                    uint64_t lowest, uint32_t start)
{
    if (op->address_kind == ADDRESS_WIDE) {
        const uint64_t *addresses = wide(warp, op->slots[VECTOR_SLOT]);
        uint64_t wrong = 0;
        VECTOR_LANES (lane)
            wrong |= (addresses[lane] - pattern->offsets[lane] - (lowest + start)) &
                     wide_lane_in(mask, lane);
        return !wrong;
    }
    const uint32_t *values = narrow(warp, op->slots[VECTOR_SLOT]);
    uint32_t scale = op->scale, too_far = -unscaled(LARGEST_SPAN, scale), wrong = 0;
    VECTOR_LANES (lane) {
        uint32_t distance = values[lane] - (uint32_t)lowest;
        wrong |= ((distance * scale ^ (pattern->offsets[lane] + start)) | (distance & too_far)) &
                 lane_in(mask, lane);
    }
    return !wrong;
}

INLINE bool matches(Warp *warp, const Op *op, const LanePattern *pattern, uint64_t lowest,
                    uint32_t start)
{
    return LIKELY(pattern->mask == ALL_LANES)
               ? lies_at(warp, op, pattern, ALL_LANES, lowest, start)
               : lies_at(warp, op, pattern, pattern->mask, lowest, start);
}

// Gives each lane's biased distance in bytes from the first lane. False if some lane is too far.
INLINE bool measure(Warp *warp, const Op *op, LaneMask mask, uint32_t *distances)
{
    if (op->address_kind == ADDRESS_WIDE) {
        const uint64_t *addresses = wide(warp, op->slots[VECTOR_SLOT]);
        uint64_t origin = addresses[first_lane(mask)] - BIAS, bits = 0;
        VECTOR_LANES (lane) {
            distances[lane] = (uint32_t)(addresses[lane] - origin);
            bits |= (addresses[lane] - origin) & wide_lane_in(mask, lane);
        }
        return bits < LARGEST_SPAN;
    }
    const uint32_t *values = narrow(warp, op->slots[VECTOR_SLOT]);
    uint32_t scale = op->scale, origin = values[first_lane(mask)] - unscaled(BIAS, scale), bits = 0;
    VECTOR_LANES (lane) {
        distances[lane] = (values[lane] - origin) * scale;
        bits |= (values[lane] - origin) & lane_in(mask, lane);
    }
    return bits < unscaled(LARGEST_SPAN, scale);
}

// The pattern of one warp's lanes. Null if they are far apart or unlike in their alignment.
INLINE LanePattern *learn_lanes(Warp *warp, const Op *op, Port *port, LaneMask mask, unsigned width)
{
    _Alignas(64) uint32_t distances[WARP_SIZE];
    if (!measure(warp, op, mask, distances))
        return NULL;
    uint32_t lowest = UINT32_MAX, highest = 0, bits = 0;
    VECTOR_LANES (lane) {
        lowest = MIN(lowest, distances[lane] | ~lane_in(mask, lane));
        highest = MAX(highest, distances[lane] & lane_in(mask, lane));
    }
    PatternTable *table = &warp->worker->patterns;
    LanePattern *pattern = &table->lane_drafts[warp->member];
    VECTOR_LANES (lane) {
        bits |= pattern->offsets[lane] = (distances[lane] - lowest) & lane_in(mask, lane);
        distances[lane] = TRUTH(distances[lane] == lowest);
    }
    pattern->mask = mask;
    pattern->span = highest - lowest + width;
    pattern->width = (uint16_t)width;
    pattern->space = port->access.space;
    pattern->anchor = (uint8_t)first_lane(mask_of(distances) & mask);
    return bits & (width - 1) ? NULL : pattern_intern_lanes(table, port, pattern);
}

INLINE uint64_t anchor_of(const Team *team, const Op *op, const TeamPattern *pattern,
                          unsigned member)
{
    return vector_at(team->warps[member], op, pattern->of[member]->anchor);
}

// Works out where each member's pattern starts. False if they are far apart or unlike in their
// alignment.
INLINE bool place_members(const Team *team, const Op *op, TeamPattern *draft)
{
    uint64_t origin = anchor_of(team, op, draft, first_lane(team->mask.members));
    int64_t distances[TEAM_SIZE] = {0}, lowest = INT64_MAX, highest = 0;
    uint64_t bits = 0, biased_bits = 0;
    EACH_MEMBER (member, team->mask.members) {
        int64_t distance = (int64_t)(anchor_of(team, op, draft, member) - origin);
        if (op->address_kind != ADDRESS_WIDE)
            distance = (int64_t)(int32_t)distance * op->scale;
        bits |= (uint64_t)distance;
        biased_bits |= (uint64_t)distance + BIAS;
        distances[member] = distance = (int32_t)distance;
        draft->anchor = distance < lowest ? (uint8_t)member : draft->anchor;
        lowest = MIN(lowest, distance);
        highest = MAX(highest, distance + draft->of[member]->span);
    }
    EACH_MEMBER (member, team->mask.members)
        draft->starts[member] = (uint32_t)(distances[member] - lowest);
    draft->span = (uint32_t)(highest - lowest);
    return biased_bits < LARGEST_SPAN && highest - lowest <= LARGEST_SPAN &&
           !(bits & (draft->width - 1U));
}

INLINE TeamPattern *learn_team(Team *team, const Op *op, Port *port, unsigned width)
{
    TeamPattern *draft = pattern_begin(&team->worker->patterns);
    memset(draft->starts, 0, sizeof draft->starts);
    memset(draft->of, 0, sizeof draft->of);
    draft->mask = team->mask;
    draft->width = (uint16_t)width;
    draft->space = port->access.space;
    LanePattern *last = NULL;
    EACH_MEMBER (member, team->mask.members) {
        Warp *warp = team->warps[member];
        LaneMask mask = team->mask.of[member];
        if (!last || !last->is_kept || last->mask != mask ||
            !matches(warp, op, last, vector_at(warp, op, last->anchor), 0))
            last = LIKELY(mask == ALL_LANES) ? learn_lanes(warp, op, port, ALL_LANES, width)
                                             : learn_lanes(warp, op, port, mask, width);
        if (!(draft->of[member] = last))
            return NULL;
    }
    return place_members(team, op, draft) ? pattern_intern_team(&team->worker->patterns, port)
                                          : NULL;
}

INLINE bool still_fits(const Team *team, const Op *op, const Port *port, unsigned width)
{
    const TeamPattern *pattern = port->access.pattern;
    if (!pattern->is_kept || !pattern->stamp || !mask_equal(&pattern->mask, &team->mask) ||
        pattern->width != width || pattern->space != port->access.space)
        return false;
    uint64_t lowest = anchor_of(team, op, pattern, pattern->anchor);
    EACH_MEMBER (member, team->mask.members)
        if (!matches(team->warps[member], op, pattern->of[member], lowest, pattern->starts[member]))
            return false;
    return true;
}

bool FOR_ISA(isa_find_pattern)(Team *team, const Op *op, unsigned width)
{
    Port *port = &team->ports[op->port];
    TeamPattern *pattern = port->access.pattern;
    if (!port->region.size ||
        (!still_fits(team, op, port, width) && !(pattern = learn_team(team, op, port, width))))
        return false;
    *(AddressMemo *)cell(team, op->slots[MEMO_SLOT]) =
        (AddressMemo){pattern->stamp, pattern, anchor_of(team, op, pattern, pattern->anchor)};
    return true;
}
