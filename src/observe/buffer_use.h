// Ranges of device memory, and the range of each buffer that a launch reads and writes.
#pragma once

#include "exec/memory.h"
#include "support/array.h"

// From the lowest address to just past the highest. It is empty if the two are equal.
typedef struct Range {
    uint64_t start, end;
} Range;

typedef enum Direction { DIRECTION_READ, DIRECTION_WRITE, DIRECTION_COUNT } Direction;

typedef struct BufferUse {
    const Buffer *buffer;
    Range ranges[DIRECTION_COUNT];   // from the lowest byte touched to the highest, with any gaps
    uint64_t bytes[DIRECTION_COUNT]; // over all lanes, so one byte may count many times
    bool atomic;                     // an atomic both reads and writes
} BufferUse;

typedef ARRAY(BufferUse) BufferUses;

static inline uint64_t range_size(Range range)
{
    return range.end - range.start;
}

static inline bool range_equal(Range a, Range b)
{
    return a.start == b.start && a.end == b.end;
}

static inline bool range_holds(Range outer, Range inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

static inline Range range_of_buffer(const Buffer *buffer)
{
    return (Range){buffer->address, buffer->address + buffer->size};
}

// The least range that holds both.
static inline Range range_join(Range a, Range b)
{
    if (!range_size(a) || !range_size(b))
        return range_size(a) ? a : b;
    return (Range){a.start < b.start ? a.start : b.start, a.end > b.end ? a.end : b.end};
}

static inline Range use_span(const BufferUse *use)
{
    return range_join(use->ranges[DIRECTION_READ], use->ranges[DIRECTION_WRITE]);
}

// The most bytes that it can have touched, counting each once.
static inline uint64_t use_distinct_bytes(const BufferUse *use)
{
    uint64_t moved = use->bytes[DIRECTION_READ] + use->bytes[DIRECTION_WRITE];
    return moved < range_size(use_span(use)) ? moved : range_size(use_span(use));
}

// From the bytes that some blocks moved to those that all would.
static inline void uses_scale(const BufferUses *uses, double factor)
{
    ARRAY_EACH (use, uses)
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
            use->bytes[direction] = (uint64_t)((double)use->bytes[direction] * factor);
}

static inline Range range_overlap(Range a, Range b)
{
    Range both = {a.start > b.start ? a.start : b.start, a.end < b.end ? a.end : b.end};
    return both.start < both.end ? both : (Range){0};
}
