// Which parts of which buffers a launch reads and writes and, in a few sampled blocks, by which
// thread. An observer of the executor, which costs a few instructions for each warp's access.
#pragma once

#include "exec/observer.h"

// From the lowest byte touched to just past the highest, as device addresses. Empty if equal.
typedef struct Range {
    uint64_t start, end;
} Range;

typedef enum Direction { DIRECTION_READ, DIRECTION_WRITE, DIRECTION_COUNT } Direction;

typedef struct BufferUse {
    const Buffer *buffer;
    Range ranges[DIRECTION_COUNT];
    uint64_t bytes[DIRECTION_COUNT]; // over all lanes, so one byte may count many times
    bool atomic;                     // an atomic both reads and writes
} BufferUse;

typedef ARRAY(BufferUse) BufferUses;

typedef struct Footprint Footprint;

Footprint *footprint_create(void);

// Forgets the last launch, and gives the observer for the next.
ExecObserver footprint_begin(Footprint *footprint, uint64_t blocks, bool sample_threads);
// Once the launch is over. Null if it touched more buffers than are kept track of.
const BufferUses *footprint_end(Footprint *footprint);

// Whether, in the sampled blocks, `a` touches the range in that direction at all, and only ever in
// bytes that the same thread of `b` writes. Both must be sampled launches of one shape.
bool footprint_within_writes(const Footprint *a, Direction direction, Range range,
                             const Footprint *b);

static inline uint64_t range_size(Range range)
{
    return range.end - range.start;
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
