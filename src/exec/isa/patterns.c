// Finds the pattern of a vector access whose AddressMemo is out of date. That is the port's last
// pattern if it still fits, or the one that followed it before. Otherwise it is learnt from the
// lanes' addresses. Each step takes the whole team, so that there are few sums across a vector.
#include "exec/isa/accesses.h"

// How an access's vector is read. The flags are known at compile time.
typedef struct AddressVector {
    Slot slot;
    uint32_t scale;
    bool is_wide, is_whole;
} AddressVector;

// The largest power of two that stays below `limit` when scaled.
INLINE uint32_t unscaled(uint32_t limit, uint32_t scale)
{
    return limit >> (31 - __builtin_clz(2 * scale - 1));
}

INLINE uint64_t value_at(Warp *warp, AddressVector vector, unsigned lane)
{
    return vector.is_wide ? wide(warp, vector.slot)[lane] : narrow(warp, vector.slot)[lane];
}

INLINE LaneMask lanes_of(const Team *team, AddressVector vector, unsigned member)
{
    return vector.is_whole ? ALL_LANES : team->mask.of[member];
}

// How many bytes the lanes from `first` lie above the value `origin`. `beyond` is not zero for
// those that are below it, or twice the largest span away.
INLINE Vector distances_from(Warp *warp, AddressVector vector, size_t first, uint64_t origin,
                             Vector *beyond)
{
    if (!vector.is_wide) {
        Vector distances = vector_load(narrow(warp, vector.slot) + first) - (uint32_t)origin;
        *beyond = distances & -unscaled(2U * LARGEST_SPAN, vector.scale);
#ifndef __SSE4_1__
        if (!(vector.scale & (vector.scale - 1))) // where multiplying is slow
            return distances << __builtin_ctz(vector.scale);
#endif
        return distances * vector.scale;
    }
    const VectorOfPairs *addresses = (const VectorOfPairs *)(wide(warp, vector.slot) + first);
    Vector low, high;
    vector_unzip((Vector)(addresses[0] - origin), (Vector)(addresses[1] - origin), &low, &high);
    *beyond = high | (low & 2U * LARGEST_SPAN);
    return low;
}

INLINE uint64_t anchor_of(const Team *team, AddressVector vector, const TeamPattern *pattern)
{
    return value_at(team->warps[pattern->anchor], vector, pattern->of[pattern->anchor]->anchor);
}

INLINE bool fits(const Team *team, AddressVector vector, const Port *port, unsigned width,
                 const TeamPattern *pattern)
{
    if (!pattern->is_kept || !pattern->stamp || !mask_equal(&pattern->mask, &team->mask) ||
        pattern->width != width || pattern->space != port->access.space)
        return false;
    if (!vector.is_whole && team->mask.count == 1)
        return true;
    uint64_t lowest = anchor_of(team, vector, pattern);
    Vector wrong = {0}, beyond;
    EACH_MEMBER (member, team->mask.members) {
        const uint32_t *offsets = pattern->of[member]->offsets;
        EACH_VECTOR (first, WARP_SIZE) {
            Vector found = distances_from(team->warps[member], vector, first, lowest, &beyond);
            Vector expected = vector_load(offsets + first) + pattern->starts[member];
            wrong |= vector_choose(lanes_of(team, vector, member) >> first,
                                   (found ^ expected) | beyond, vector_of(0));
        }
    }
    return vector_is_zero(wrong);
}

// Each member's least distance, and then the complement of each one's greatest.
typedef union Extremes {
    uint32_t of[2][TEAM_SIZE];
    Vector vectors[2 * TEAM_SIZE];
} Extremes;

// Turns each of the vectors into the least of its words.
INLINE void reduce_extremes(Extremes *extremes)
{
    Vector *vectors = extremes->vectors, even, odd;
    EACH_UNROLLED (round, (size_t)__builtin_ctz(VECTOR_WORDS))
        EACH_UNROLLED (i, (size_t)TEAM_SIZE >> round) {
            vector_unzip(vectors[2 * i], vectors[2 * i + 1], &even, &odd);
            vectors[i] = vector_min(even, odd);
        }
}

// Leaves in each member's draft its lanes' distances from somewhere below them all. False if they
// are far apart or unlike in their alignment.
INLINE bool measure(const Team *team, AddressVector vector, unsigned width, Extremes *extremes)
{
    LanePattern *drafts = team->worker->patterns.lane_drafts;
    unsigned leader = first_lane(team->mask.members);
    uint64_t origin = value_at(team->warps[leader], vector, first_lane(team->mask.of[leader])) -
                      (vector.is_wide ? LARGEST_SPAN : unscaled(LARGEST_SPAN, vector.scale));
    Vector wrong = {0}, beyond;
    EACH_UNROLLED (i, COUNT_OF(extremes->vectors))
        extremes->vectors[i] = vector_of(i < TEAM_SIZE ? INT32_MAX : UINT32_MAX);
    EACH_MEMBER (member, team->mask.members) {
        Vector least = vector_of(INT32_MAX), greatest = {0};
        EACH_VECTOR (first, WARP_SIZE) {
            LaneMask bits = lanes_of(team, vector, member) >> first;
            Vector distances = distances_from(team->warps[member], vector, first, origin, &beyond);
            vector_store(drafts[member].offsets + first, distances);
            wrong = vector_choose(bits, wrong | beyond | (distances & (width - 1)), wrong);
            least = vector_choose(bits, vector_min(least, distances), least);
            greatest = vector_choose(bits, vector_max(greatest, distances), greatest);
        }
        extremes->vectors[member] = least;
        extremes->vectors[TEAM_SIZE + member] = ~greatest;
    }
    reduce_extremes(extremes);
    return vector_is_zero(wrong);
}

// Whether the lanes lie side by side, with gaps for those that take no part.
INLINE bool is_row(const LanePattern *pattern, LaneMask mask, unsigned width)
{
    Vector wrong = {0};
    EACH_VECTOR (first, WARP_SIZE) {
        Vector expected = (VECTOR_PLACES + (uint32_t)(first - first_lane(mask)))
                          << __builtin_ctz(width);
        wrong |= vector_choose(mask >> first, vector_load(pattern->offsets + first) ^ expected,
                               vector_of(0));
    }
    return vector_is_zero(wrong);
}

// Completes a draft whose offsets are still distances, of which `least` is the least.
INLINE void finish_lanes(LanePattern *draft, const TeamPattern *team, LaneMask mask, uint32_t least,
                         uint32_t span)
{
    LaneMask lowest = 0;
    EACH_VECTOR (first, WARP_SIZE) {
        Vector offsets = vector_load(draft->offsets + first) - least;
        lowest |= vector_at_most(offsets, vector_of(0)) << first;
        vector_store(draft->offsets + first, vector_choose(mask >> first, offsets, vector_of(0)));
    }
    draft->mask = mask;
    draft->span = span;
    draft->width = team->width;
    draft->space = team->space;
    draft->anchor = (uint8_t)first_lane(lowest & mask);
    pattern_shape_draft(draft, span <= WARP_SIZE * team->width && is_row(draft, mask, team->width));
}

INLINE bool are_alike(const LanePattern *a, const LanePattern *b)
{
    Vector differences = vector_of(a->mask ^ b->mask);
    EACH_VECTOR (first, WARP_SIZE)
        differences |= vector_load(a->offsets + first) ^ vector_load(b->offsets + first);
    return vector_is_zero(differences);
}

// Null if the lanes are far apart or unlike in their alignment.
INLINE TeamPattern *learn(Team *team, AddressVector vector, Port *port, unsigned width)
{
    PatternTable *table = &team->worker->patterns;
    TeamPattern *draft = pattern_begin(table);
    Extremes extremes;
    if (!measure(team, vector, width, &extremes))
        return NULL;
    uint32_t lowest = UINT32_MAX, highest = 0, anchors = 0;
    EACH_UNROLLED (member, TEAM_SIZE) {
        lowest = MIN(lowest, extremes.of[0][member]);
        highest = MAX(highest, ~extremes.of[1][member]);
    }
    if (highest - lowest + width > LARGEST_SPAN)
        return NULL;
    memset(draft->starts, 0, sizeof draft->starts);
    memset(draft->of, 0, sizeof draft->of);
    draft->mask = team->mask;
    draft->span = highest - lowest + width;
    draft->width = (uint16_t)width;
    draft->space = port->access.space;
    LanePattern *last = NULL;
    EACH_MEMBER (member, team->mask.members) {
        LanePattern *own = &table->lane_drafts[member];
        uint32_t least = extremes.of[0][member];
        finish_lanes(own, draft, lanes_of(team, vector, member), least,
                     ~extremes.of[1][member] - least + width);
        if (!last || !last->is_kept || !are_alike(last, own))
            last = pattern_intern_lanes(table, port, own);
        draft->of[member] = last;
        draft->starts[member] = least - lowest;
        anchors |= (uint32_t)(least == lowest) << member;
    }
    draft->anchor = (uint8_t)first_lane(anchors);
    return pattern_intern_team(table, port);
}

INLINE AddressVector vector_in(const Op *op, bool is_wide, bool is_whole)
{
    return (AddressVector){op->slots[VECTOR_SLOT], op->scale, is_wide, is_whole};
}

// Calls `function` with an AddressVector whose flags are constants.
#define SPECIALISED(function, ...)                                                    \
    (op->address_kind == ADDRESS_WIDE                                                 \
         ? (team->is_whole ? function(team, vector_in(op, true, true), __VA_ARGS__)   \
                           : function(team, vector_in(op, true, false), __VA_ARGS__)) \
         : (team->is_whole ? function(team, vector_in(op, false, true), __VA_ARGS__)  \
                           : function(team, vector_in(op, false, false), __VA_ARGS__)))

OUT_OF_LINE TeamPattern *find_another(Team *team, const Op *op, Port *port, unsigned width)
{
    TeamPattern *last = port->access.pattern;
    if (last->next && SPECIALISED(fits, port, width, last->next))
        return last->next;
    TeamPattern *found = SPECIALISED(learn, port, width);
    if (last->is_kept)
        last->next = found;
    return found;
}

const Op *FOR_ISA(isa_find_pattern)(Team *team, const Op *op, unsigned width)
{
    Port *port = &team->ports[op->port];
    TeamPattern *pattern = port->access.pattern;
    if (!port->region.size || (!SPECIALISED(fits, port, width, pattern) &&
                               !(pattern = find_another(team, op, port, width))))
        return recover_access(team, op);
    AddressVector vector = vector_in(op, op->address_kind == ADDRESS_WIDE, false);
    *(AddressMemo *)cell(team, op->slots[MEMO_SLOT]) =
        (AddressMemo){pattern->stamp, pattern, anchor_of(team, vector, pattern)};
    return op->run(team, op);
}
