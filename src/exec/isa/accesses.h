// What the vector loads, stores and atomics share. With the pattern remembered, finding where the
// usual access lies takes a little scalar arithmetic, and one bounds check for the team. Anything
// else, faults included, goes to recover_access.
#pragma once

#include "exec/access.h"
#include "exec/isa/lanes.h"
#include "exec/recover.h"

// Finds the pattern of an access's addresses, and puts it in the access's AddressMemo. False if the
// access must go to the plain path.
bool FOR_ISA(isa_find_pattern)(Team *team, const Op *op, unsigned width);

// These copy the bytes of the port's access, of any shape, to or from a row for each member. In a
// row the lanes' bytes lie side by side. `offset` is the one that `locate` gave.
void FOR_ISA(isa_gather)(const Team *team, const Port *port, uint64_t offset, char *const *rows);
void FOR_ISA(isa_scatter)(const Team *team, const Port *port, uint64_t offset, char *const *rows);

// The tile that holds the bytes of the port's load, from `offset - tile->start` on; or null.
const Tile *FOR_ISA(isa_find_tile)(const Team *team, const Port *port, uint64_t offset);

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
#define LIST_ACCESS(...) \
    {__VA_ARGS__, ACCESS_NAME(__VA_ARGS__), EXPAND_AND_QUOTE(ACCESS_NAME(__VA_ARGS__))},
