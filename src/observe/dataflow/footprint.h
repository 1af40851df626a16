// A launch's footprint: which parts of which buffers it reads and writes and, in a few sampled
// blocks, by which thread. The dataflow uses it to follow data through kernels.
#pragma once

#include "exec/observer.h"
#include "observe/buffer_use.h"
#include "observe/keeping.h"

typedef struct Footprint Footprint;

Footprint *footprint_create(void);
void footprint_destroy(Footprint *footprint);

// Forgets the last launch, and returns the hooks that watch the next.
ExecObserver footprint_begin(Footprint *footprint, uint64_t blocks, bool sample_threads);
// Call it once the launch is over. Null if the launch touched more buffers than can be tracked.
const BufferUses *footprint_end(Footprint *footprint);

// A copy of an ended launch's footprint, and its use in place of watching a repeat of that launch.
typedef struct KeptFootprint KeptFootprint;

KeptFootprint *footprint_keep(const Footprint *footprint, Keeping *room);
bool footprint_has_threads(const KeptFootprint *kept);
const BufferUses *footprint_repeat(Footprint *footprint, const KeptFootprint *kept,
                                   bool sample_threads);
// Puts a copy of `uses` in place of what the launch was seen to touch.
const BufferUses *footprint_assume(Footprint *footprint, const BufferUses *uses);

// Whether the sampled blocks write some byte of the range more than once.
bool footprint_writes_twice(const Footprint *footprint, Range range);
// Whether, in the sampled blocks, each thread reads `input` only as far along it as it writes
// `output`, as `y[i] = f(x[i])` does. The elements of the two may differ in size.
bool footprint_reads_in_step(const Footprint *footprint, Range input, Range output);
// Whether, in the sampled blocks, `a` touches the range in that direction at all, and only ever in
// bytes that the same thread of `b` writes. Both must be sampled launches of one shape.
bool footprint_within_writes(const Footprint *a, Direction direction, Range range,
                             const Footprint *b);
