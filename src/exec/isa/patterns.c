// Finds the pattern of an access whose memo is out of date: the site's last, if it still fits.
#include "exec/isa/lanes.h"

#include "support/bits.h"

// Distances are taken from the first lane, and biased so that any near enough is positive.
enum { BIAS = LARGEST_SPAN / 2 };

INLINE uint64_t wide_lane_in(LaneMask mask, unsigned lane)
{
    return mask == ALL_LANES ? UINT64_MAX : (uint64_t)(int64_t)(int32_t)lane_in(mask, lane);
}

// The largest power of two that stays below `limit` when scaled.
INLINE uint32_t unscaled(uint32_t limit, uint32_t scale)
{
    return limit >> (31 - __builtin_clz(2 * scale - 1));
}

INLINE bool matches(Warp *warp, const Op *op, const LanePattern *pattern, LaneMask mask)
{
    if (op->address_kind == ADDRESS_WIDE) {
        const uint64_t *addresses = wide(warp, op->slots[VECTOR_SLOT]);
        uint64_t lowest = addresses[pattern->anchor], wrong = 0;
        VECTOR_LANES (lane)
            wrong |= (addresses[lane] - pattern->offsets[lane] - lowest) & wide_lane_in(mask, lane);
        return !wrong;
    }
    const uint32_t *values = narrow(warp, op->slots[VECTOR_SLOT]);
    uint32_t lowest = values[pattern->anchor], scale = op->scale, wrong = 0;
    uint32_t too_far = -unscaled(LARGEST_SPAN, scale);
    VECTOR_LANES (lane) {
        uint32_t distance = values[lane] - lowest;
        wrong |= ((distance * scale ^ pattern->offsets[lane]) | (distance & too_far)) &
                 (mask == ALL_LANES ? UINT32_MAX : lane_in(mask, lane));
    }
    return !wrong;
}

// False if some lane is too far from the first.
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

// Null if the lanes are far apart or unlike in their alignment.
INLINE LanePattern *learn(Warp *warp, const Op *op, Site *site, LaneMask mask, unsigned width)
{
    _Alignas(64) uint32_t distances[WARP_SIZE];
    if (!site->region.size || !measure(warp, op, mask, distances))
        return NULL;
    uint32_t lowest = UINT32_MAX, highest = 0, bits = 0;
    VECTOR_LANES (lane) {
        lowest = MIN(lowest, distances[lane] | ~lane_in(mask, lane));
        highest = MAX(highest, distances[lane] & lane_in(mask, lane));
    }
    LanePattern *pattern = pattern_draft(warp->worker);
    VECTOR_LANES (lane) {
        bits |= pattern->offsets[lane] = (distances[lane] - lowest) & lane_in(mask, lane);
        distances[lane] = TRUTH(distances[lane] == lowest);
    }
    pattern->mask = mask;
    pattern->span = highest - lowest + width;
    pattern->width = (uint16_t)width;
    pattern->space = site->access.space;
    pattern->anchor = (uint8_t)first_lane(mask_of(distances) & mask);
    return bits & (width - 1) ? NULL : pattern_intern(warp->worker, site);
}

bool FOR_ISA(isa_find_pattern)(Warp *warp, const Op *op, LaneMask mask, unsigned width)
{
    Site *site = &warp->sites[op->site];
    LanePattern *pattern = site->access.pattern;
    bool fits = pattern->mask == mask && pattern->width == width &&
                pattern->space == site->access.space && !site->misses &&
                (LIKELY(mask == ALL_LANES) ? matches(warp, op, pattern, ALL_LANES)
                                           : matches(warp, op, pattern, mask));
    if (!fits && !(pattern = learn(warp, op, site, mask, width)))
        return false;
    *(AddressMemo *)cell(warp, op->slots[MEMO_SLOT]) = (AddressMemo){
        pattern->stamp, pattern,
        op->address_kind == ADDRESS_WIDE ? wide(warp, op->slots[VECTOR_SLOT])[pattern->anchor]
                                         : narrow(warp, op->slots[VECTOR_SLOT])[pattern->anchor]};
    return true;
}
