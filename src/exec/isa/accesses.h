// What the vector loads, stores and atomics share. With the pattern remembered, finding where the
// usual access lies takes a little scalar arithmetic, and one bounds check for the team. Anything
// else, faults included, goes to recover_access.
//
// Each step of a handler ends by calling the next, so that the usual ones save no registers.
#pragma once

#include "exec/access.h"
#include "exec/isa/lanes.h"
#include "exec/recover.h"

// Finds the pattern of an access's addresses, puts it in the AddressMemo, and starts the access
// again.
const Op *FOR_ISA(isa_find_pattern)(Team *team, const Op *op, unsigned width);

// The last step of an access, which moves its bytes and goes on. `offset` is that of the lowest
// byte in the port's region.
typedef const Op *Mover(Team *team, const Op *op, Port *port, uint64_t offset);
const Op *FOR_ISA(isa_tell_and_move)(Team *team, const Op *op, Port *port, uint64_t offset,
                                     Mover *mover);

// These copy the bytes of the port's access, of any shape, to or from a row for each member. In a
// row the lanes' bytes lie side by side; but if `is_padded`, one or two bytes take a whole word.
void FOR_ISA(isa_gather)(const Team *team, const Port *port, uint64_t offset, char *const *rows,
                         bool is_padded);
void FOR_ISA(isa_scatter)(const Team *team, const Port *port, uint64_t offset, char *const *rows,
                          bool is_padded);

// The tile that holds the bytes of the port's load, from `offset - tile->start` on; or null.
const Tile *FOR_ISA(isa_find_tile)(const Team *team, const Port *port, uint64_t offset);

// The first step of an access. It checks that the addresses have a pattern, and are all aligned and
// in the port's region, and then tells the observers.
INLINE const Op *locate(Team *team, const Op *op, unsigned width, Mover *mover)
{
    Port *port = &team->ports[op->port];
    const AddressMemo *memo = (const AddressMemo *)cell(team, op->slots[MEMO_SLOT]);
    TeamPattern *pattern = memo->pattern;
    if (!LIKELY(memo->stamp && pattern->stamp == memo->stamp &&
                mask_equal(&pattern->mask, &team->mask) && pattern->space == port->access.space))
        return FOR_ISA(isa_find_pattern)(team, op, width);
    uint64_t address = memo->anchor;
    if (op->address_kind != ADDRESS_WIDE) {
        // Near the ends of its range, some lanes' values may wrap and others not.
        uint32_t value = (uint32_t)(address + *cell(team, op->slots[INNER_SLOT]));
        if ((value + (op->address_kind == ADDRESS_UNSIGNED_INDEX ? 0 : LARGEST_SPAN)) >> 31)
            return recover_access(team, op);
        address = (uint64_t)(int32_t)value * op->scale;
    }
    address += *cell(team, op->slots[OUTER_SLOT]) + (uint64_t)op->offset;
    uint64_t offset = address - port->region.low;
    if (!LIKELY(offset < port->region.size && offset + pattern->span <= port->region.size &&
                !(address & (width - 1))))
        return recover_access(team, op);
    if (access_note(team, port, pattern, offset))
        return FOR_ISA(isa_tell_and_move)(team, op, port, offset, mover);
    return mover(team, op, port, offset);
}

// Whether the region is a buffer that is too large to stay in the CPU's nearer caches.
INLINE bool may_miss(const Port *port)
{
    return port->access.buffer && port->region.size > 256 << 10;
}

// An instruction mostly moves on through a buffer in equal steps, which the CPU cannot foresee
// among so many rows. This gives the lowest byte of an access to come, or zero if it is in the same
// lines. A prefetch of a wrong address does no harm.
INLINE uintptr_t look_ahead(Port *port, uint64_t offset)
{
    enum { STEPS_AHEAD = 2 };
    uint64_t step = offset - port->last_offset;
    port->last_offset = offset;
    return step < CACHE_LINE ? 0 : (uintptr_t)port->region.bytes + offset + STEPS_AHEAD * step;
}

// For lanes that leave few lines untouched between them, as with an array of small structures.
INLINE void prefetch_if_dense(const Team *team, Port *port, uint64_t offset)
{
    enum { WIDEST_STRIDE = 32 };
    const TeamPattern *pattern = port->access.pattern;
    if (!may_miss(port) || !pattern->is_kept || pattern->span > pattern->mask.count * WIDEST_STRIDE)
        return;
    uintptr_t ahead = look_ahead(port, offset);
    // The loads of a structure's other members would ask for the same lines.
    uintptr_t *asked =
        &team->worker->lines_asked[port->access.buffer->id % COUNT_OF(team->worker->lines_asked)];
    if (!ahead || *asked == ahead / CACHE_LINE)
        return;
    *asked = ahead / CACHE_LINE;
    for (size_t byte = 0; byte < pattern->span; byte += CACHE_LINE)
        __builtin_prefetch((const void *)(ahead + byte));
}

#ifdef __AVX512F__
// Copies those lanes of half a warp that are in `mask`, of 4 or 8 bytes each, to or from a row in
// memory. The other lanes may lie outside the region.
INLINE void copy_some_of_half(char *row, char *memory, LaneMask mask, size_t width, bool is_store)
{
    EACH_UNROLLED (i, width / 4) {
        __mmask16 words = (__mmask16)(width == 4 ? mask : _pdep_u32(mask >> 8 * i, 0x5555) * 3);
        __m512i *own = (__m512i *)row + i;
        if (is_store)
            _mm512_mask_storeu_epi32(memory + i * VECTOR_BYTES, words, *own);
        else
            *own = _mm512_mask_loadu_epi32(*own, words, memory + i * VECTOR_BYTES);
    }
}
#endif

// The compile-time facts of a handler.
typedef struct AccessShape {
    AccessVariety variety;
    unsigned bytes, count;
    bool is_wide;
} AccessShape;

// The slots of an access's data. They are copied out of the operation, since the compiler must
// assume that the access's stores change that.
typedef struct DataSlots {
    Slot slots[4];
} DataSlots;

INLINE DataSlots data_of(const Op *op)
{
    const Slot *slots = &op->slots[DATA_SLOTS];
    return (DataSlots){{slots[0], slots[1], slots[2], slots[3]}};
}

// A table of accesses has rows X(variety, bytes of an element, elements, whether the registers are
// wide).
#define ACCESS_NAME(variety, bytes, count, is_wide) access_##variety##_##bytes##x##count##_##is_wide
#define STEP_NAME(step, variety, bytes, count, is_wide) \
    step##_##variety##_##bytes##x##count##_##is_wide
#define LIST_ACCESS(...) \
    {__VA_ARGS__, ACCESS_NAME(__VA_ARGS__), EXPAND_AND_QUOTE(ACCESS_NAME(__VA_ARGS__))},

// Defines a Mover that goes on after `function`, which is kept apart since its frame may be large.
#define DEFINE_SLOW_MOVER(function, ...)                                                        \
    OUT_OF_LINE void STEP_NAME(function, __VA_ARGS__)(Team * team, const Op *op, Port *port,    \
                                                      uint64_t offset)                          \
    {                                                                                           \
        function(team, op, port, offset, (AccessShape){__VA_ARGS__});                           \
    }                                                                                           \
    OUT_OF_LINE const Op *STEP_NAME(slowly, __VA_ARGS__)(Team * team, const Op *op, Port *port, \
                                                         uint64_t offset)                       \
    {                                                                                           \
        STEP_NAME(function, __VA_ARGS__)(team, op, port, offset);                               \
        NEXT;                                                                                   \
    }

#define DEFINE_HANDLER(step, variety, bytes, count, is_wide)            \
    static HANDLER(ACCESS_NAME(variety, bytes, count, is_wide))         \
    {                                                                   \
        return locate(team, op, (bytes) * (count),                      \
                      STEP_NAME(step, variety, bytes, count, is_wide)); \
    }
