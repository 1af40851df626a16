// Builds the control-flow graph of the machine code, and its regions. It leaves out the paths that
// ptxas adds for rare cases: the slow paths of division and roots, and the copies of a shuffle for
// a diverged warp.
//
// Two blocks run equally often in every execution exactly when they lie on the same cycles, once
// exits are joined to the entry. Give each edge outside a spanning tree a random label, and each
// tree edge the exclusive-or that conserves flow: such blocks then have equal labels.
#include "machine/map.h"

#include "support/bits.h"

// ptxas also uses a call that never returns as a branch.
static bool jumps(const MachineMap *map, const MachineOp *op)
{
    SassRole role = op->sass.opcode->role;
    return role == SASS_BRANCH ||
           (role == SASS_CALL && op->has_line && map_ptx(map, op->index)->opcode == PTX_OP_BRA) ||
           (role == SASS_CALL && op->sass.is_guarded && op->sass.distance == 1);
}

static bool calls_helper(const MachineMap *map, const MachineOp *op)
{
    SassRole role = op->sass.opcode->role;
    return (role == SASS_CALL || role == SASS_FAR_CALL) && !jumps(map, op) && !op->is_counterpart;
}

static void split_blocks(MachineMap *map, Arena *scratch)
{
    bool *leads = ARENA_ARRAY(scratch, bool, map->ops.count + 1);
    ARRAY_EACH (root, &map->roots)
        leads[*root] = true;
    for (size_t i = 0; i < map->ops.count; i++) {
        const MachineOp *op = &map->ops.items[i];
        leads[i + 1] |= op->sass.opcode->role >= SASS_BRANCH;
        if (op->target != NONE)
            leads[op->target] = true;
        ARRAY_EACH (target, &op->cases)
            leads[*target] = true;
    }
    for (uint32_t i = 0; i < map->ops.count;) {
        MachineBlock block = {i, .rank = NONE, .region = NONE, .last_latch = NONE};
        do
            map->ops.items[i++].block = (uint32_t)map->blocks.count;
        while (i < map->ops.count && !leads[i]);
        block.end = i;
        ARRAY_PUSH(map->arena, &map->blocks, block);
    }
    ARRAY_EACH (root, &map->roots)
        if (*root < map->ops.count)
            map->blocks.items[map->ops.items[*root].block].is_root = true;
}

static bool is_slow_path(const MachineMap *map, const MachineOp *branch, uint32_t block)
{
    const MachineOp *last = map_last_op(map, block);
    return branch->sass.is_guarded && !branch->is_counterpart && calls_helper(map, last) &&
           !last->sass.is_guarded;
}

// `named` marks each block that some instruction leads to, whether or not it is taken to run.
static void link_block(MachineMap *map, uint32_t from, bool *named)
{
    MachineBlock *block = &map->blocks.items[from];
    const MachineOp *last = map_last_op(map, from);
    SassRole role = last->sass.opcode->role;
    uint32_t target = last->target == NONE ? NONE : map->ops.items[last->target].block;
    bool is_jump = jumps(map, last);
    bool returns_here = !is_jump && (role == SASS_CALL || role == SASS_FAR_CALL);
    bool falls = (role < SASS_BRANCH || last->sass.is_guarded || returns_here) &&
                 from + 1 < map->blocks.count && !map->blocks.items[from + 1].is_root;
    if (target != NONE) {
        named[target] = true;
        if (is_jump && !last->sass.only_when_diverged && !is_slow_path(map, last, target))
            ARRAY_PUSH(map->arena, &block->successors, target);
        if (!is_jump && !(last->sass.is_guarded && calls_helper(map, last)))
            ARRAY_PUSH(map->arena, &map->blocks.items[target].callers, from);
    }
    ARRAY_EACH (each, &last->cases) {
        uint32_t to = map->ops.items[*each].block;
        bool is_new = named[to] = true;
        ARRAY_EACH (known, &block->successors)
            is_new &= *known != to;
        if (is_new)
            ARRAY_PUSH(map->arena, &block->successors, to);
    }
    if (falls) {
        named[from + 1] = true;
        if (!block->successors.count || (target != from + 1 && !is_slow_path(map, last, from + 1)))
            ARRAY_PUSH(map->arena, &block->successors, from + 1);
    }
}

// A block that no instruction names starts a function that is called through a pointer.
static void find_unnamed_roots(MachineMap *map, const bool *named)
{
    for (uint32_t i = 0; i < map->blocks.count; i++) {
        MachineBlock *block = &map->blocks.items[i];
        for (uint32_t op = block->first; !named[i] && op < block->end; op++)
            block->is_root |=
                map->ops.items[op].has_line && map->sources[map->ops.items[op].index].start;
    }
}

typedef struct LabelSearch {
    Arena *arena;
    uint32_t *parent, *edges_done;
    bool *seen;
    uint64_t *balance; // of the labels on the edges at a block that are not in the tree
    uint64_t *label;   // of all the edges into a block
    uint64_t serial;
} LabelSearch;

static void label_edge(LabelSearch *search, uint32_t from, uint32_t to)
{
    uint64_t label = bits_mix(++search->serial);
    search->balance[from] ^= label;
    search->balance[to] ^= label;
    search->label[to] ^= label;
}

// Appends the blocks of one routine to the order, and labels them.
static void search_from(MachineMap *map, LabelSearch *search, uint32_t root)
{
    PtxIndices finished = {0};
    search->seen[root] = true;
    search->parent[root] = NONE;
    for (uint32_t at = root; at != NONE;) {
        const MachineBlock *block = &map->blocks.items[at];
        if (search->edges_done[at] < block->successors.count) {
            uint32_t next = block->successors.items[search->edges_done[at]++];
            ARRAY_PUSH(map->arena, &map->blocks.items[next].predecessors, at);
            if (search->seen[next]) {
                label_edge(search, at, next);
            } else {
                search->seen[next] = true;
                search->parent[next] = at;
                at = next;
            }
            continue;
        }
        if (!block->successors.count || map_last_op(map, at)->sass.opcode->role >= SASS_RETURN)
            label_edge(search, at, root);
        ARRAY_PUSH(search->arena, &finished, at);
        at = search->parent[at];
    }
    ARRAY_EACH (block, &finished)
        if (*block != root) {
            search->label[*block] ^= search->balance[*block];
            search->balance[search->parent[*block]] ^= search->balance[*block];
        }
    while (finished.count) {
        uint32_t block = finished.items[--finished.count];
        map->blocks.items[block].rank = (uint32_t)map->order.count;
        ARRAY_PUSH(map->arena, &map->order, block);
    }
}

// A helper has no lines of its own, so it takes those of the first instruction that calls it.
static void search_callee(MachineMap *map, LabelSearch *search, const MachineOp *call)
{
    uint32_t root = map->ops.items[call->target].block;
    if (search->seen[root] || !map->blocks.items[root].callers.count)
        return;
    size_t first = map->order.count;
    map->blocks.items[root].is_root = true;
    search_from(map, search, root);
    for (size_t i = first; calls_helper(map, call) && i < map->order.count; i++) {
        MachineBlock *block = &map->blocks.items[map->order.items[i]];
        block->is_helper = true;
        block->helper_root = root;
        for (MachineOp *op = &map->ops.items[block->first]; op < map->ops.items + block->end;
             op++) {
            op->index = call->index;
            op->has_line = op->is_counterpart = false;
        }
    }
}

// ptxas lays a loop out in one piece, from its header to its last latch.
static void find_loops(MachineMap *map)
{
    ARRAY_EACH (header, &map->order) {
        MachineBlock *block = &map->blocks.items[*header];
        ARRAY_EACH (from, &block->predecessors)
            if (map->blocks.items[*from].rank >= block->rank)
                block->last_latch =
                    MAX(block->last_latch == NONE ? *header : block->last_latch, *from);
        for (uint32_t i = *header; block->last_latch != NONE && i <= block->last_latch; i++)
            map->blocks.items[i].loop_depth++;
    }
}

static void group_regions(MachineMap *map, const LabelSearch *search)
{
    Map by_label = {0};
    ARRAY_EACH (index, &map->order) {
        MachineBlock *block = &map->blocks.items[*index];
        void **leader =
            map_slot(search->arena, &by_label, &search->label[*index], sizeof(uint64_t));
        if (*leader) {
            block->region = ((const MachineBlock *)*leader)->region;
        } else {
            *leader = block;
            block->region = (uint32_t)map->regions.count;
            ARRAY_PUSH(map->arena, &map->regions,
                       (MachineRegion){.home = NONE, .copies = 1, block->region, NONE});
        }
        ARRAY_PUSH(map->arena, &map->regions.items[block->region].blocks, *index);
    }
}

void graph_build(MachineMap *map)
{
    Arena scratch = {0};
    split_blocks(map, &scratch);
    size_t count = map->blocks.count;
    bool *named = ARENA_ARRAY(&scratch, bool, count);
    for (uint32_t i = 0; i < count; i++)
        link_block(map, i, named);
    find_unnamed_roots(map, named);

    LabelSearch search = {&scratch,
                          ARENA_ARRAY(&scratch, uint32_t, count),
                          ARENA_ARRAY(&scratch, uint32_t, count),
                          ARENA_ARRAY(&scratch, bool, count),
                          ARENA_ARRAY(&scratch, uint64_t, count),
                          ARENA_ARRAY(&scratch, uint64_t, count)};
    for (uint32_t root = 0, done = 0; root < count; root++) {
        if (map->blocks.items[root].is_root && !search.seen[root])
            search_from(map, &search, root);
        for (; done < map->order.count; done++) {
            const MachineOp *last = map_last_op(map, map->order.items[done]);
            if (last->target != NONE && !jumps(map, last))
                search_callee(map, &search, last);
        }
    }
    find_loops(map);
    group_regions(map, &search);
    arena_free(&scratch);
}
