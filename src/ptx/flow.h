// The control-flow graph of one function: basic blocks, loops and live registers.
// Instruction numbers here are the function's own; add its start to get a listing index.
#pragma once

#include "ptx/ptx.h"

#define PTX_NO_BLOCK UINT32_MAX

typedef ARRAY(uint32_t) PtxIndices;

// For sorting and searching indices.
int ptx_index_compare(const void *a, const void *b);

typedef struct PtxBlock {
    uint32_t first, end; // instructions; a branch, call, return or barrier is always last
    PtxIndices successors, predecessors;
    uint32_t loop;       // the header of the innermost loop that holds it (maybe itself), or none
    uint32_t outer_loop; // for a header, the header of the loop around its loop, or none
    uint32_t loop_depth;
    uint32_t place; // in the flow's `order`; PTX_NO_BLOCK if it is not reachable
    bool is_reachable;
} PtxBlock;

typedef struct PtxFlow {
    const PtxFunction *function;
    ARRAY(PtxBlock) blocks; // in the order written
    uint32_t *block_of;     // for each instruction
    // The reachable blocks, each after all that lead to it (back edges aside), with every loop in
    // one piece. Lanes that always run the earliest block first meet again as soon as they can.
    PtxIndices order;
} PtxFlow;

// The function's body must be parsed. The graph of values has a flow for each function of a
// listing.
const PtxFlow *ptx_flow(Arena *arena, const PtxFunction *function);
bool ptx_loop_holds(const PtxFlow *flow, uint32_t header, uint32_t block);
// Whether a block has a way out of its innermost loop.
bool ptx_block_leaves_loop(const PtxFlow *flow, const PtxBlock *block);
// For each block, the registers that are live on entry to it, in rising order.
const PtxIndices *ptx_live_registers(Arena *arena, const PtxFlow *flow);
