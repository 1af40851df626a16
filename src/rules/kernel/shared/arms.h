// The arms of a branch: the blocks that only one of its successors leads to, short of going round a
// loop that holds the branch.
#pragma once

#include "ptx/flow.h"

// Scratch for the branches of one function.
typedef struct Arms {
    const PtxFlow *flow;
    uint32_t *places; // of each block, in the flow's order
    uint32_t *marks;  // by block; all zero between calls
    PtxIndices marked;
} Arms;

Arms arms_begin(Arena *arena, const PtxFlow *flow);
// For each successor i of the block `branch` that is `wanted[i]`, puts its arm in `blocks[i]`, in
// rising order.
void arms_find(Arena *arena, Arms *arms, uint32_t branch, const bool *wanted, PtxIndices *blocks);
