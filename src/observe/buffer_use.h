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

static inline Range range_overlap(Range a, Range b)
{
    Range both = {a.start > b.start ? a.start : b.start, a.end < b.end ? a.end : b.end};
    return both.start < both.end ? both : (Range){0};
}
