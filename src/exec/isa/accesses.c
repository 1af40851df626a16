// Vector loads, stores and atomic sums. With the pattern remembered, the usual access is a little
// scalar arithmetic, one bounds check for the team, and a few wide moves for each warp. Anything
// else, faults included, goes to recover_access.
#include "exec/isa/lanes.h"

#include "exec/access.h"
#include "exec/recover.h"
#include "exec/semantics/floats.h"
#include "exec/sums.h"

// Finds the offset of the lowest byte in the port's region, and tells the observers. False if the
// addresses have no pattern, or are not all aligned and in that region.
INLINE bool locate(Team *team, const Op *op, Port *port, unsigned width, uint64_t *offset)
{
    const AddressMemo *memo = (const AddressMemo *)cell(team, op->slots[MEMO_SLOT]);
    if (!LIKELY(memo->stamp && memo->pattern->stamp == memo->stamp &&
                mask_equal(&memo->pattern->mask, &team->mask) &&
                memo->pattern->space == port->access.space) &&
        !FOR_ISA(isa_find_pattern)(team, op, width))
        return false;
    uint64_t address = memo->anchor;
    if (op->address_kind != ADDRESS_WIDE) {
        // Near the ends of its range, some lanes' values may wrap and others not.
        uint32_t value = (uint32_t)(address + *cell(team, op->slots[INNER_SLOT]));
        if ((value + (op->address_kind == ADDRESS_UNSIGNED_INDEX ? 0 : LARGEST_SPAN)) >> 31)
            return false;
        address = (uint64_t)(int32_t)value * op->scale;
    }
    address += *cell(team, op->slots[OUTER_SLOT]) + (uint64_t)op->offset;
    *offset = address - port->region.low;
    if (!LIKELY(*offset < port->region.size && *offset + memo->pattern->span <= port->region.size &&
                !(address & (width - 1))))
        return false;
    access_report(team, port, memo->pattern, *offset);
    return true;
}

// The compile-time facts of a handler.
typedef struct AccessShape {
    AccessVariety variety;
    unsigned bytes, count;
    bool is_wide;
} AccessShape;

INLINE uint64_t read_element(const char *bytes, AccessShape shape)
{
    bool is_signed = shape.variety == LOAD_SIGNED;
    switch (shape.bytes) {
    case 1: return is_signed ? (uint64_t) * (const int8_t *)bytes : *(const uint8_t *)bytes;
    case 2: return is_signed ? (uint64_t) * (const int16_t *)bytes : *(const uint16_t *)bytes;
    case 4: return is_signed ? (uint64_t) * (const int32_t *)bytes : *(const uint32_t *)bytes;
    default: return *(const uint64_t *)bytes;
    }
}

INLINE void write_element(char *bytes, uint64_t value, AccessShape shape)
{
    switch (shape.bytes) {
    case 1: *(uint8_t *)bytes = (uint8_t)value; break;
    case 2: *(uint16_t *)bytes = (uint16_t)value; break;
    case 4: *(uint32_t *)bytes = (uint32_t)value; break;
    default: *(uint64_t *)bytes = value;
    }
}

// The slots of an access's data. They are copied out of the operation, since the compiler must
// assume that the access's stores change that.
typedef struct DataSlots {
    Slot slots[4];
} DataSlots;

// Moves one lane's elements between memory and the slots.
INLINE void move_lane(Warp *warp, DataSlots data, size_t lane, char *bytes, AccessShape shape)
{
    for (unsigned i = 0; i < shape.count; i++, bytes += shape.bytes) {
        Slot slot = data.slots[i];
        if (shape.variety == STORE)
            write_element(bytes, shape.is_wide ? wide(warp, slot)[lane] : narrow(warp, slot)[lane],
                          shape);
        else if (shape.is_wide)
            wide(warp, slot)[lane] = read_element(bytes, shape);
        else
            narrow(warp, slot)[lane] = (uint32_t)read_element(bytes, shape);
    }
}

// Moves `count` lanes from `first`, whose addresses lie `step` bytes apart.
INLINE void move_run(Warp *warp, DataSlots data, unsigned first, unsigned count, char *bytes,
                     size_t step, AccessShape shape)
{
    INDEPENDENT
    for (size_t i = 0; i < count; i++)
        move_lane(warp, data, first + i, bytes + i * step, shape);
}

INLINE void move_octets(Warp *warp, DataSlots data, const LanePattern *pattern, char *lowest,
                        unsigned step, AccessShape shape)
{
    for (unsigned first = 0; first < WARP_SIZE; first += OCTET)
        if (pattern->mask >> first & 1)
            move_run(warp, data, first, OCTET, lowest + pattern->offsets[first], step, shape);
}

INLINE void move_warp(Warp *warp, DataSlots data, const LanePattern *pattern, char *lowest,
                      size_t stride, AccessShape shape)
{
    if (pattern->shape == SHAPE_ROWS) {
        move_octets(warp, data, pattern, lowest, shape.bytes * shape.count, shape);
    } else if (shape.variety != STORE && pattern->shape == SHAPE_SAME &&
               pattern->mask == ALL_LANES) {
        move_octets(warp, data, pattern, lowest, 0, shape);
    } else if (pattern->mask == ALL_LANES && !stride) {
        _Pragma("GCC unroll 8") EACH_LANE (lane)
            move_lane(warp, data, lane, lowest + pattern->offsets[lane], shape);
    } else {
        EACH_ACTIVE_LANE (lane, pattern->mask)
            move_lane(warp, data, lane, lowest + pattern->offsets[lane] + lane * stride, shape);
    }
}

INLINE void move_halves(const Team *team, DataSlots data, const TeamPattern *pattern, char *lowest,
                        unsigned step, AccessShape shape)
{
    EACH_MEMBER (member, team->mask.members) {
        Warp *warp = team->warps[member];
        char *low = lowest + pattern->halves[member][0],
             *high = lowest + pattern->halves[member][1];
        move_run(warp, data, 0, HALF_WARP, low, step, shape);
        move_run(warp, data, HALF_WARP, HALF_WARP, high, step, shape);
    }
}

// An instruction mostly moves on through a buffer in equal steps, which the CPU cannot foresee
// among so many rows. A prefetch of a wrong address does no harm.
INLINE void look_ahead(Port *port, const TeamPattern *pattern, uint64_t offset)
{
    enum { STEPS_AHEAD = 2 };
    uint64_t step = offset - port->last_offset;
    port->last_offset = offset;
    uintptr_t ahead = (uintptr_t)port->region.bytes + offset + STEPS_AHEAD * step;
    for (unsigned half = 0; half < 2 * TEAM_SIZE && step >= CACHE_LINE; half++)
        __builtin_prefetch((const void *)(ahead + pattern->halves[half / 2][half % 2]));
}

INLINE void move(const Team *team, const Op *op, Port *port, uint64_t offset, AccessShape shape)
{
    const TeamPattern *pattern = port->access.pattern;
    char *lowest =
        (port->region.bytes ? port->region.bytes : team->shared + port->region.origin) + offset;
    DataSlots data = {{0}};
    for (unsigned i = 0; i < shape.count; i++)
        data.slots[i] = op->slots[DATA_SLOTS + i];
    if (port->region.bytes && pattern->shape == SHAPE_ROWS)
        look_ahead(port, pattern, offset);
    if (LIKELY(pattern->shape == SHAPE_ROWS))
        move_halves(team, data, pattern, lowest, shape.bytes * shape.count, shape);
    else if (shape.variety != STORE && pattern->shape == SHAPE_SAME)
        move_halves(team, data, pattern, lowest, 0, shape);
    else
        EACH_MEMBER (member, team->mask.members) {
            Warp *warp = team->warps[member];
            move_warp(warp, data, pattern->of[member],
                      region_bytes(warp, &port->region) + offset + pattern->starts[member],
                      port->region.lane_stride, shape);
        }
}

INLINE uint64_t sum_of(uint64_t a, uint64_t b, bool is_shared, AccessShape shape)
{
    if (shape.variety == ADD_INTEGER)
        return a + b;
    return shape.is_wide ? double_atomic_sum(a, b, !is_shared) : float_atomic_sum(a, b, !is_shared);
}

#define ADD_ATOMICALLY(Word)                                                          \
    Word old = __atomic_load_n((Word *)bytes, __ATOMIC_RELAXED);                      \
    if (shape.variety == ADD_INTEGER)                                                 \
        return __atomic_fetch_add((Word *)bytes, (Word)value, __ATOMIC_SEQ_CST);      \
    while (!__atomic_compare_exchange_n((Word *)bytes, &old,                          \
                                        (Word)sum_of(old, value, false, shape), true, \
                                        __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))          \
        continue;                                                                     \
    return old

INLINE uint64_t add_atomically(char *bytes, uint64_t value, AccessShape shape)
{
    if (shape.is_wide) {
        ADD_ATOMICALLY(uint64_t);
    }
    ADD_ATOMICALLY(uint32_t);
}

// `is_private` if no other worker can be adding there.
INLINE void add_lane(Warp *warp, DataSlots data, unsigned lane, char *bytes, bool is_private,
                     bool is_shared, AccessShape shape)
{
    uint64_t value = read_element((char *)warp + data.slots[1] + lane * shape.bytes, shape);
    uint64_t old = is_private ? read_element(bytes, shape) : add_atomically(bytes, value, shape);
    if (is_private)
        write_element(bytes, sum_of(old, value, is_shared, shape), shape);
    write_element((char *)warp + data.slots[0] + lane * shape.bytes, old, shape);
}

INLINE void add(const Team *team, const Op *op, const Port *port, uint64_t offset,
                AccessShape shape)
{
    const TeamPattern *pattern = port->access.pattern;
    const Buffer *buffer = port->access.buffer;
    const ExecRun *run = team->worker->run;
    bool is_private = !buffer || (buffer->kind == BUFFER_DEVICE && !run->has_rivals);
    char *kept = run->has_helpers && !is_private && port->is_blind_sum && !run->kernel->may_spin
                     ? sums_keep(team->worker, port, port->region.bytes + offset)
                     : NULL;
    DataSlots data = {{op->slots[DATA_SLOTS], op->slots[DATA_SLOTS + 1]}};
    size_t stride = port->region.lane_stride;
    is_private |= kept != NULL;
    EACH_MEMBER (member, team->mask.members) {
        Warp *warp = team->warps[member];
        const uint32_t *offsets = pattern->of[member]->offsets;
        char *lowest =
            (kept ? kept : region_bytes(warp, &port->region) + offset) + pattern->starts[member];
        if (is_private && !stride && team->mask.of[member] == ALL_LANES) {
            _Pragma("GCC unroll 8") EACH_LANE (lane)
                add_lane(warp, data, lane, lowest + offsets[lane], true, !buffer, shape);
        } else {
            EACH_ACTIVE_LANE (lane, team->mask.of[member])
                add_lane(warp, data, lane, lowest + offsets[lane] + lane * stride, is_private,
                         !buffer, shape);
        }
    }
}

INLINE const Op *access_memory(Team *team, const Op *op, AccessShape shape)
{
    Port *port = &team->ports[op->port];
    uint64_t offset;
    if (!LIKELY(locate(team, op, port, shape.bytes * shape.count, &offset)))
        return recover_access(team, op);
    if (shape.variety >= ADD_INTEGER)
        add(team, op, port, offset, shape);
    else
        move(team, op, port, offset, shape);
    NEXT;
}

// clang-format off
// X(variety, bytes of an element, elements, whether the registers are wide)
#define SIZES(X, variety) \
    X(variety, 1, 1, 0) X(variety, 1, 4, 0) X(variety, 2, 1, 0) X(variety, 2, 2, 0) \
    X(variety, 4, 1, 0) X(variety, 4, 2, 0) X(variety, 4, 4, 0) X(variety, 4, 1, 1) \
    X(variety, 8, 1, 1) X(variety, 8, 2, 1)
#define ACCESSES(X) \
    SIZES(X, LOAD) SIZES(X, STORE) \
    X(LOAD_SIGNED, 1, 1, 0) X(LOAD_SIGNED, 2, 1, 0) X(LOAD_SIGNED, 4, 1, 1) \
    X(ADD_INTEGER, 4, 1, 0) X(ADD_INTEGER, 8, 1, 1) X(ADD_FLOAT, 4, 1, 0) X(ADD_FLOAT, 8, 1, 1)

#define NAME(variety, bytes, count, is_wide) access_##variety##_##bytes##x##count##_##is_wide
#define DEFINE(...) \
    static HANDLER(NAME(__VA_ARGS__)) { return access_memory(team, op, (AccessShape){__VA_ARGS__}); }
#define LIST(...) {__VA_ARGS__, NAME(__VA_ARGS__), EXPAND_AND_QUOTE(NAME(__VA_ARGS__))},
// clang-format on

ACCESSES(DEFINE)

const VectorAccess FOR_ISA(isa_accesses)[] = {ACCESSES(LIST){0}};
