// Builds a function's control-flow graph: first blocks and edges; then loops, found from the back
// edges of a depth-first search, innermost first; then the order that keeps each loop together.
// Nothing recurses, since graphs can be deep.
#include "ptx/flow.h"

#include <assert.h>

typedef struct DepthFirst {
    PtxIndices postorder;
    uint32_t *entered, *left; // a block descends from another if its interval lies inside
} DepthFirst;

int ptx_index_compare(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static bool ends_block(const PtxInstruction *instruction)
{
    PtxClass class = ptx_class(instruction);
    return class == PTX_CLASS_CONTROL || class == PTX_CLASS_BARRIER;
}

static bool falls_through(const PtxInstruction *instruction)
{
    return instruction->guard || ptx_class(instruction) != PTX_CLASS_CONTROL ||
           instruction->opcode == PTX_OP_CALL || instruction->opcode == PTX_OP_BRKPT;
}

static void split_blocks(Arena *arena, Arena *scratch, PtxFlow *flow)
{
    const PtxInstruction *instructions = flow->function->instructions.items;
    size_t count = flow->function->instructions.count;
    bool *leads = ARENA_ARRAY(scratch, bool, count + 1);
    leads[0] = true;
    for (size_t i = 0; i < count; i++) {
        leads[i + 1] |= ends_block(&instructions[i]);
        for (unsigned j = 0; j < instructions[i].operand_count; j++)
            if (instructions[i].operands[j].kind == PTX_LABEL)
                leads[instructions[i].operands[j].index] = true;
    }
    flow->block_of = ARENA_ARRAY(arena, uint32_t, count);
    for (uint32_t i = 0; i < count;) {
        PtxBlock block = {
            .first = i, .loop = PTX_NO_BLOCK, .outer_loop = PTX_NO_BLOCK, .place = PTX_NO_BLOCK};
        do
            flow->block_of[i++] = (uint32_t)flow->blocks.count;
        while (i < count && !leads[i]);
        block.end = i;
        ARRAY_PUSH(arena, &flow->blocks, block);
    }
}

static void add_edge(Arena *arena, PtxFlow *flow, uint32_t from, uint32_t to)
{
    PtxIndices *predecessors = &flow->blocks.items[to].predecessors;
    if (predecessors->count && predecessors->items[predecessors->count - 1] == from)
        return;
    ARRAY_PUSH(arena, predecessors, from);
    ARRAY_PUSH(arena, &flow->blocks.items[from].successors, to);
}

static void link_blocks(Arena *arena, PtxFlow *flow)
{
    for (uint32_t block = 0; block < flow->blocks.count; block++) {
        const PtxInstruction *last =
            &flow->function->instructions.items[flow->blocks.items[block].end - 1];
        for (unsigned i = 0; i < last->operand_count; i++)
            if (last->operands[i].kind == PTX_LABEL)
                add_edge(arena, flow, block, flow->block_of[last->operands[i].index]);
        if (falls_through(last) && block + 1 < flow->blocks.count)
            add_edge(arena, flow, block, block + 1);
    }
}

static DepthFirst search_depth_first(Arena *scratch, PtxFlow *flow)
{
    size_t count = flow->blocks.count;
    DepthFirst search = {.entered = ARENA_ARRAY(scratch, uint32_t, count),
                         .left = ARENA_ARRAY(scratch, uint32_t, count)};
    uint32_t *edges_done = ARENA_ARRAY(scratch, uint32_t, count), clock = 0;
    PtxIndices path = {0};
    ARRAY_PUSH(scratch, &path, 0);
    flow->blocks.items[0].is_reachable = true;
    while (path.count) {
        uint32_t block = path.items[path.count - 1];
        const PtxIndices *successors = &flow->blocks.items[block].successors;
        if (edges_done[block] == successors->count) {
            search.left[block] = ++clock;
            ARRAY_PUSH(scratch, &search.postorder, block);
            path.count--;
            continue;
        }
        uint32_t next = successors->items[edges_done[block]++];
        if (!flow->blocks.items[next].is_reachable) {
            flow->blocks.items[next].is_reachable = true;
            search.entered[next] = ++clock;
            ARRAY_PUSH(scratch, &path, next);
        }
    }
    return search;
}

static void push_descendant_predecessors(Arena *scratch, const PtxFlow *flow,
                                         const DepthFirst *search, uint32_t header, uint32_t block,
                                         PtxIndices *pending)
{
    ARRAY_EACH (from, &flow->blocks.items[block].predecessors)
        if (flow->blocks.items[*from].is_reachable &&
            search->entered[*from] >= search->entered[header] &&
            search->left[*from] <= search->left[header])
            ARRAY_PUSH(scratch, pending, *from);
}

static void find_loops(Arena *scratch, PtxFlow *flow, const DepthFirst *search)
{
    PtxBlock *blocks = flow->blocks.items;
    PtxIndices pending = {0};
    ARRAY_EACH (header, &search->postorder) {
        push_descendant_predecessors(scratch, flow, search, *header, *header, &pending);
        if (pending.count)
            blocks[*header].loop = *header;
        while (pending.count) {
            uint32_t block = pending.items[--pending.count];
            if (blocks[block].loop == PTX_NO_BLOCK) {
                blocks[block].loop = *header;
            } else {
                // It is in an inner loop, which joins this one whole.
                for (block = blocks[block].loop; blocks[block].outer_loop != PTX_NO_BLOCK;)
                    block = blocks[block].outer_loop;
                if (block == *header)
                    continue;
                blocks[block].outer_loop = *header;
            }
            push_descendant_predecessors(scratch, flow, search, *header, block, &pending);
        }
    }
}

// Builds a linked list in reverse postorder, inserting each block at the end of its loop.
static void order_blocks(Arena *arena, Arena *scratch, PtxFlow *flow, const DepthFirst *search)
{
    size_t count = flow->blocks.count;
    uint32_t *next = ARENA_ARRAY(scratch, uint32_t, count + 1);
    uint32_t *last_of_loop = ARENA_ARRAY(scratch, uint32_t, count), last = (uint32_t)count;
    PtxBlock *blocks = flow->blocks.items;
    next[last] = PTX_NO_BLOCK;
    for (size_t i = search->postorder.count; i--;) {
        uint32_t block = search->postorder.items[i];
        bool is_header = blocks[block].loop == block;
        uint32_t parent = is_header ? blocks[block].outer_loop : blocks[block].loop;
        uint32_t after = parent == PTX_NO_BLOCK ? last : last_of_loop[parent];
        blocks[block].loop_depth =
            (parent == PTX_NO_BLOCK ? 0 : blocks[parent].loop_depth) + is_header;
        next[block] = next[after];
        next[after] = last_of_loop[block] = block;
        for (; parent != PTX_NO_BLOCK && last_of_loop[parent] == after;
             parent = blocks[parent].outer_loop)
            last_of_loop[parent] = block;
        last = last == after ? block : last;
    }
    for (uint32_t block = next[count]; block != PTX_NO_BLOCK; block = next[block]) {
        blocks[block].place = (uint32_t)flow->order.count;
        ARRAY_PUSH(arena, &flow->order, block);
    }
}

const PtxFlow *ptx_flow(Arena *arena, const PtxFunction *function)
{
    assert(function->is_parsed);
    PtxFlow *flow = ARENA_NEW(arena, PtxFlow);
    flow->function = function;
    if (!function->instructions.count)
        return flow;
    Arena scratch = {0};
    split_blocks(arena, &scratch, flow);
    link_blocks(arena, flow);
    DepthFirst search = search_depth_first(&scratch, flow);
    find_loops(&scratch, flow, &search);
    order_blocks(arena, &scratch, flow, &search);
    arena_free(&scratch);
    return flow;
}

bool ptx_loop_holds(const PtxFlow *flow, uint32_t header, uint32_t block)
{
    uint32_t loop = flow->blocks.items[block].loop;
    while (loop != PTX_NO_BLOCK && loop != header)
        loop = flow->blocks.items[loop].outer_loop;
    return loop != PTX_NO_BLOCK;
}

bool ptx_block_leaves_loop(const PtxFlow *flow, const PtxBlock *block)
{
    ARRAY_EACH (next, &block->successors)
        if (block->loop != PTX_NO_BLOCK && !ptx_loop_holds(flow, block->loop, *next))
            return true;
    return false;
}
