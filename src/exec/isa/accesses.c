// Vector loads, stores and atomic sums. With the pattern remembered, the usual access is a little
// scalar arithmetic, one bounds check, and a few wide moves. Anything else, faults included, goes
// to the plain path, which also refreshes the site's region.
#include "exec/isa/lanes.h"

#include "exec/semantics/floats.h"

// The host address of the pattern's lowest byte, once the observers have been told; or null.
INLINE char *locate(Warp *warp, const Op *op, Site *site, LaneMask mask, unsigned width)
{
    const AddressMemo *memo = (const AddressMemo *)cell(warp, op->slots[MEMO_SLOT]);
    if (!LIKELY((LaneMask)memo->stamp == mask && memo->pattern->stamp == memo->stamp &&
                memo->pattern->space == site->access.space) &&
        !FOR_ISA(isa_find_pattern)(warp, op, mask, width))
        return NULL;
    uint64_t address = memo->anchor;
    if (op->address_kind != ADDRESS_WIDE) {
        // Near the ends of its range, some lanes' values may wrap and others not.
        uint32_t value = (uint32_t)(address + *cell(warp, op->slots[INNER_SLOT]));
        if ((value + (op->address_kind == ADDRESS_UNSIGNED_INDEX ? 0 : LARGEST_SPAN)) >> 31)
            return NULL;
        address = (uint64_t)(int32_t)value * op->scale;
    }
    address += *cell(warp, op->slots[OUTER_SLOT]) + (uint64_t)op->offset;
    uint64_t offset = address - site->region.low;
    if (!LIKELY(offset < site->region.size && offset + memo->pattern->span <= site->region.size &&
                !(address & (width - 1))))
        return NULL;
    site->access.pattern = memo->pattern;
    access_report(warp, site, offset);
    return region_bytes(warp, site) + offset;
}
// The compile-time facts of a handler.
typedef struct Shape {
    AccessVariety variety;
    unsigned bytes, count;
    bool is_wide;
} Shape;

INLINE uint64_t read_element(const char *bytes, Shape shape)
{
    bool is_signed = shape.variety == LOAD_SIGNED;
    switch (shape.bytes) {
    case 1: return is_signed ? (uint64_t) * (const int8_t *)bytes : *(const uint8_t *)bytes;
    case 2: return is_signed ? (uint64_t) * (const int16_t *)bytes : *(const uint16_t *)bytes;
    case 4: return is_signed ? (uint64_t) * (const int32_t *)bytes : *(const uint32_t *)bytes;
    default: return *(const uint64_t *)bytes;
    }
}

INLINE void write_element(char *bytes, uint64_t value, Shape shape)
{
    switch (shape.bytes) {
    case 1: *(uint8_t *)bytes = (uint8_t)value; break;
    case 2: *(uint16_t *)bytes = (uint16_t)value; break;
    case 4: *(uint32_t *)bytes = (uint32_t)value; break;
    default: *(uint64_t *)bytes = value;
    }
}

// Moves one lane's elements between memory and the slots.
INLINE void move_lane(char *const *slots, unsigned lane, char *bytes, Shape shape)
{
    for (unsigned i = 0; i < shape.count; i++, bytes += shape.bytes) {
        if (shape.variety == STORE)
            write_element(
                bytes, shape.is_wide ? ((uint64_t *)slots[i])[lane] : ((uint32_t *)slots[i])[lane],
                shape);
        else if (shape.is_wide)
            ((uint64_t *)slots[i])[lane] = read_element(bytes, shape);
        else
            ((uint32_t *)slots[i])[lane] = (uint32_t)read_element(bytes, shape);
    }
}

INLINE void move_octets(char *const *slots, const LanePattern *pattern, char *lowest, LaneMask mask,
                        unsigned step, Shape shape)
{
    for (unsigned first = 0; first < WARP_SIZE; first += OCTET) {
        char *bytes = lowest + pattern->offsets[first];
        if (mask >> first & 1) {
            INDEPENDENT
            for (size_t i = 0; i < OCTET; i++)
                move_lane(slots, first + i, bytes + i * step, shape);
        }
    }
}

INLINE void move(Warp *warp, const Op *op, const Site *site, char *lowest, LaneMask mask,
                 Shape shape)
{
    const LanePattern *pattern = site->access.pattern;
    char *slots[4];
    for (unsigned i = 0; i < shape.count; i++)
        slots[i] = (char *)warp + op->slots[DATA_SLOTS + i];
    if (LIKELY(pattern->shape == SHAPE_ROWS && mask == ALL_LANES)) {
        move_octets(slots, pattern, lowest, ALL_LANES, shape.bytes * shape.count, shape);
    } else if (pattern->shape == SHAPE_ROWS && shape.count == 1) {
        move_octets(slots, pattern, lowest, mask, shape.bytes * shape.count, shape);
    } else if (shape.variety != STORE && pattern->shape == SHAPE_SAME && mask == ALL_LANES) {
        move_octets(slots, pattern, lowest, ALL_LANES, 0, shape);
    } else if (mask == ALL_LANES && !site->region.lane_stride) {
        _Pragma("GCC unroll 4") EACH_LANE (lane)
            move_lane(slots, lane, lowest + pattern->offsets[lane], shape);
    } else {
        size_t stride = site->region.lane_stride;
        EACH_ACTIVE_LANE (lane, mask)
            move_lane(slots, lane, lowest + pattern->offsets[lane] + lane * stride, shape);
    }
}

INLINE uint64_t sum_of(uint64_t a, uint64_t b, bool is_shared, Shape shape)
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

INLINE uint64_t add_atomically(char *bytes, uint64_t value, Shape shape)
{
    if (shape.is_wide) {
        ADD_ATOMICALLY(uint64_t);
    }
    ADD_ATOMICALLY(uint32_t);
}

INLINE void add(Warp *warp, const Op *op, const Site *site, char *lowest, LaneMask mask,
                Shape shape)
{
    const uint32_t *offsets = site->access.pattern->offsets;
    const Buffer *buffer = site->access.buffer;
    bool is_private = !buffer || (buffer->kind == BUFFER_DEVICE && !warp->worker->run->has_helpers);
    char *kept = !is_private && site->is_blind_sum && !warp->worker->run->kernel->may_spin
                     ? sums_keep(warp->worker, site, lowest)
                     : NULL;
    if (kept) {
        lowest = kept;
        is_private = true;
    }
    char *result = (char *)warp + op->slots[DATA_SLOTS],
         *operand = (char *)warp + op->slots[DATA_SLOTS + 1];
    size_t stride = site->region.lane_stride;
    EACH_ACTIVE_LANE (lane, mask) {
        char *bytes = lowest + offsets[lane] + lane * stride;
        uint64_t value = read_element(operand + lane * shape.bytes, shape);
        uint64_t old =
            is_private ? read_element(bytes, shape) : add_atomically(bytes, value, shape);
        if (is_private)
            write_element(bytes, sum_of(old, value, !buffer, shape), shape);
        write_element(result + lane * shape.bytes, old, shape);
    }
}

INLINE const Op *access_memory(Warp *warp, const Op *op, LaneMask mask, Shape shape)
{
    Site *site = &warp->sites[op->site];
    char *lowest = locate(warp, op, site, mask, shape.bytes * shape.count);
    if (!LIKELY(lowest))
        return access_run_plainly(warp, op, mask);
    if (shape.variety >= ADD_INTEGER)
        add(warp, op, site, lowest, mask, shape);
    else
        move(warp, op, site, lowest, mask, shape);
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
    static HANDLER(NAME(__VA_ARGS__)) { return access_memory(warp, op, mask, (Shape){__VA_ARGS__}); }
#define LIST(...) {__VA_ARGS__, NAME(__VA_ARGS__)},
// clang-format on

ACCESSES(DEFINE)

const VectorAccess FOR_ISA(isa_accesses)[] = {ACCESSES(LIST){0}};
