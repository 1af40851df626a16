// Vector loads, stores and atomic sums. A site remembers its last pattern and region, so the usual
// access is one comparison of the lanes, one bounds check, and a few wide moves. Anything else,
// faults included, goes to the plain path, which also refreshes the site.
#include "exec/isa/lanes.h"

#include "exec/semantics/floats.h"
#include "support/bits.h"

// An index this small times any width cannot have wrapped, whether it is signed or not.
enum { LARGEST_INDEX = 1 << 30 };

INLINE bool matches(Warp *warp, const Op *op, const LanePattern *pattern, LaneMask mask,
                    AddressKind kind, unsigned width)
{
    if (kind == ADDRESS_WIDE) {
        const uint64_t *addresses = wide(warp, op->slots[ADDRESS_SLOT]);
        uint64_t lowest = addresses[pattern->anchor], wrong = 0;
        VECTOR_LANES (lane)
            wrong |=
                (addresses[lane] - pattern->offsets[lane] - lowest) &
                (mask == ALL_LANES ? UINT64_MAX : (uint64_t)(int64_t)(int32_t)lane_in(mask, lane));
        return !wrong;
    }
    const uint32_t *values =
        narrow(warp, op->slots[kind == ADDRESS_INDEXED ? INDEX_SLOT : ADDRESS_SLOT]);
    uint32_t lowest = values[pattern->anchor], wrong = 0,
             unit = kind == ADDRESS_INDEXED ? width : 1;
    VECTOR_LANES (lane)
        wrong |= (values[lane] - pattern->offsets[lane] / unit - lowest) &
                 (mask == ALL_LANES ? UINT32_MAX : lane_in(mask, lane));
    return !wrong;
}

// The lanes' pattern; null if they are far apart or unlike in their alignment.
__attribute__((noinline)) static LanePattern *learn(Warp *warp, const Op *op, LaneMask mask,
                                                    AddressKind kind, unsigned width)
{
    // Distances from the first lane, biased so that any that is near enough is positive.
    enum { BIAS = LARGEST_SPAN / 2 };
    _Alignas(64) uint32_t distances[WARP_SIZE];
    uint64_t far = 0;
    if (kind == ADDRESS_WIDE) {
        const uint64_t *addresses = wide(warp, op->slots[ADDRESS_SLOT]);
        uint64_t origin = addresses[first_lane(mask)] - BIAS;
        VECTOR_LANES (lane) {
            distances[lane] = (uint32_t)(addresses[lane] - origin);
            far |= (addresses[lane] - origin) & (uint64_t)(int64_t)(int32_t)lane_in(mask, lane);
        }
    } else {
        const uint32_t *values =
            narrow(warp, op->slots[kind == ADDRESS_INDEXED ? INDEX_SLOT : ADDRESS_SLOT]);
        unsigned shift = kind == ADDRESS_INDEXED ? (unsigned)__builtin_ctz(width) : 0;
        uint32_t origin = values[first_lane(mask)] - (BIAS >> shift), bits = 0;
        VECTOR_LANES (lane) {
            distances[lane] = (values[lane] - origin) << shift;
            bits |= (values[lane] - origin) & lane_in(mask, lane);
        }
        far = (uint64_t)bits << shift;
    }
    if (far >= LARGEST_SPAN || far & (width - 1))
        return NULL;
    uint32_t lowest = UINT32_MAX, highest = 0;
    VECTOR_LANES (lane) {
        lowest = MIN(lowest, distances[lane] | ~lane_in(mask, lane));
        highest = MAX(highest, distances[lane] & lane_in(mask, lane));
    }
    LanePattern pattern;
    VECTOR_LANES (lane) {
        pattern.offsets[lane] = (distances[lane] - lowest) & lane_in(mask, lane);
        distances[lane] = TRUTH(distances[lane] == lowest);
    }
    pattern.mask = mask;
    pattern.span = highest - lowest + width;
    pattern.width = (uint16_t)width;
    pattern.space = warp->sites[op->site].access.space;
    pattern.anchor = (uint8_t)first_lane(mask_of(distances) & mask);
    return pattern_intern(warp->worker, &pattern);
}

// The host address of the pattern's lowest byte, once the observers have been told; or null.
INLINE char *locate(Warp *warp, const Op *op, Site *site, LaneMask mask, AddressKind kind,
                    unsigned width)
{
    LanePattern *pattern = site->access.pattern;
    if (!LIKELY(pattern->mask == mask && pattern->width == width &&
                pattern->space == site->access.space &&
                (LIKELY(mask == ALL_LANES) ? matches(warp, op, pattern, ALL_LANES, kind, width)
                                           : matches(warp, op, pattern, mask, kind, width)))) {
        if (!site->region.size || !(pattern = learn(warp, op, mask, kind, width)))
            return NULL;
        site->access.pattern = pattern;
    }
    uint64_t address = (uint64_t)op->offset;
    if (kind == ADDRESS_NARROW) {
        address += (uint64_t)(int32_t)narrow(warp, op->slots[ADDRESS_SLOT])[pattern->anchor];
    } else if (kind == ADDRESS_WIDE) {
        address += wide(warp, op->slots[ADDRESS_SLOT])[pattern->anchor];
    } else {
        uint64_t index = narrow(warp, op->slots[INDEX_SLOT])[pattern->anchor];
        if (index >= LARGEST_INDEX)
            return NULL;
        address += wide(warp, op->slots[ADDRESS_SLOT])[0] + index * width;
    }
    uint64_t offset = address - site->region.low;
    if (!LIKELY(offset < site->region.size && offset + pattern->span <= site->region.size &&
                !(address & (width - 1))))
        return NULL;
    access_report(warp, site, offset);
    return region_bytes(warp, site) + offset;
}

static HANDLER(run_indexed_plainly)
{
    const PtxInstruction *access = op->plain->instruction;
    uint64_t base = wide(warp, op->slots[ADDRESS_SLOT])[0], width = ptx_access_width(access);
    const uint32_t *indices = narrow(warp, op->slots[INDEX_SLOT]);
    EACH_LANE (lane)
        warp->scratch[lane] =
            base + width * (access->types[1] == PTX_S32 ? (uint64_t)(int32_t)indices[lane]
                                                        : indices[lane]);
    return plain_run(warp, op, mask);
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
    if (LIKELY(pattern->shape == SHAPE_ROWS)) {
        move_octets(slots, pattern, lowest, mask, shape.bytes * shape.count, shape);
    } else if (shape.variety != STORE && pattern->shape == SHAPE_SAME && mask == ALL_LANES) {
        move_octets(slots, pattern, lowest, ALL_LANES, 0, shape);
    } else if (mask == ALL_LANES && !site->region.lane_stride) {
        _Pragma("GCC unroll 8") EACH_LANE (lane)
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
    if (shape.is_wide)
        return double_bits(double_of(a) + double_of(b));
    float x = float_of((uint32_t)a), y = float_of((uint32_t)b);
    // The adder in L2 flushes subnormals.
    return float_bits(
        float_canonical(is_shared ? x + y : float_flush(float_flush(x) + float_flush(y))));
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

INLINE const Op *access_memory(Warp *warp, const Op *op, LaneMask mask, AddressKind kind,
                               Shape shape)
{
    Site *site = &warp->sites[op->site];
    char *lowest = locate(warp, op, site, mask, kind, shape.bytes * shape.count);
    if (!LIKELY(lowest))
        return kind == ADDRESS_INDEXED ? run_indexed_plainly(warp, op, mask)
                                       : plain_run(warp, op, mask);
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

#define NAME(kind, variety, bytes, count, is_wide) access_##variety##_##bytes##x##count##_##is_wide##_##kind
#define DEFINE_FOR(kind, ...) \
    static HANDLER(NAME(kind, __VA_ARGS__)) \
    { return access_memory(warp, op, mask, ADDRESS_##kind, (Shape){__VA_ARGS__}); }
#define DEFINE(...) \
    DEFINE_FOR(NARROW, __VA_ARGS__) DEFINE_FOR(WIDE, __VA_ARGS__) DEFINE_FOR(INDEXED, __VA_ARGS__)
#define LIST(...) \
    {__VA_ARGS__, {NAME(NARROW, __VA_ARGS__), NAME(WIDE, __VA_ARGS__), NAME(INDEXED, __VA_ARGS__)}},
// clang-format on

ACCESSES(DEFINE)

const VectorAccess FOR_ISA(isa_accesses)[] = {ACCESSES(LIST){0}};
