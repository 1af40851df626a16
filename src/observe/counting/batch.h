// Warps' accesses whose cost no memo has. A tap gathers them in a batch, from any teams and blocks,
// and isa/batch.c counts as many at once as a vector has words.
#pragma once

#include "device/access.h"
#include "support/lanes.h"

enum { BATCH_WARPS = 16 }; // the most

typedef struct Batch {
    // Each lane's address, counted from the line in which its warp starts. A lane that takes no
    // part repeats the lowest; but in a wide load or store, another of its group of banks.
    _Alignas(64) uint32_t keys[BATCH_WARPS][WARP_SIZE];
    uint32_t lanes[BATCH_WARPS];        // how many take part
    uint32_t empty_groups[BATCH_WARPS]; // of banks, in a wide load or store
    // For global atomics: where each warp's line lies, and the hash of its buffer's first slice.
    uint32_t starts[BATCH_WARPS], slice_hashes[BATCH_WARPS];
    uint32_t count;
    uint32_t words; // of a lane in local memory, whose keys stand for one
    uint32_t bytes; // of a lane
} Batch;

// What the atomics of a batch do in L2. Each warp's sectors are in rising order, in a column.
typedef struct BatchSectors {
    _Alignas(64) uint32_t keys[WARP_SIZE][BATCH_WARPS];
    // The most lanes on one address of the sector, in the last row that has it; otherwise zero.
    uint32_t turns[WARP_SIZE][BATCH_WARPS];
    uint32_t sums[BATCH_WARPS]; // of each warp's turns
} BatchSectors;
