// Works out how often each region of machine code runs, from how often each PTX block ran.
//
// A region's ops vote for its home, the PTX block that it stands for. When ptxas has unrolled or
// duplicated that block, the regions with copies of it are siblings and share its count, the most
// unrolled loop first. No region runs more often than the blocks that lead to it, loops aside; that
// bound is what keeps hoisted code and the tests around an unrolled loop from taking a loop's
// count.
#include "machine/map.h"

#include "support/bits.h"

#include <math.h>

#define EACH_OP(op, map, region)                                                          \
    ARRAY_EACH (block_, &(region)->blocks)                                                \
        for (const MachineOp *op = &(map)->ops.items[(map)->blocks.items[*block_].first]; \
             op < (map)->ops.items + (map)->blocks.items[*block_].end; op++)

typedef struct Placing {
    MachineMap *map;
    Arena *arena;
    double *tally;       // by listing index; all zero between uses
    PtxIndices *repeats; // by region: how many ops it has for each of `held`
    PtxIndices *held;    // by region: the instructions of its home that it has ops for
} Placing;

static const MachineBlock *leader(const MachineMap *map, const MachineRegion *region)
{
    return &map->blocks.items[region->blocks.items[0]];
}

// Whether an op touches global memory, stores, synchronises or calls: ptxas runs such an op only
// where the PTX does.
static bool has_effect(const MachineOp *op)
{
    const SassOpcode *opcode = op->sass.opcode;
    return op->is_counterpart &&
           (opcode->pipe == PIPE_GLOBAL || opcode->pipe == PIPE_BARRIER ||
            (op_is_access(op) && opcode->role != SASS_LOAD) || opcode->role == SASS_FAR_CALL);
}

// The weight of an op's vote for its region's home.
static double trust(const MachineOp *op)
{
    if (!op->has_line || op->is_spill || op->sass.opcode->pipe == PIPE_CONSTANT)
        return 0;
    if (has_effect(op))
        return 16;
    // Warps that branch to the PTX's one `ret` mostly leave by exits of their own.
    if (op->sass.opcode->role == SASS_EXIT && !op->sass.is_guarded)
        return 0.1;
    if (op->is_counterpart)
        return op->sass.opcode->role >= SASS_BRANCH || op_is_access(op) ? 6 : 2;
    return op->sass.opcode->pipe == PIPE_CONTROL || op->sass.opcode->pipe == PIPE_UNIFORM ? 0.25
                                                                                          : 1;
}

static bool still_branches(const MachineMap *map, uint32_t last)
{
    ARRAY_EACH (index, &map->sources[last].ops) {
        const SassInstruction *sass = &map->ops.items[*index].sass;
        if (sass->opcode->role == SASS_JUMP_TABLE ||
            (sass->opcode->role >= SASS_BRANCH && sass->is_guarded))
            return true;
    }
    return false;
}

static bool has_unguarded_effect(const MachineMap *map, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++)
        ARRAY_EACH (index, &map->sources[i].ops)
            if (has_effect(&map->ops.items[*index]) && !map->ops.items[*index].sass.is_guarded)
                return true;
    return false;
}

// Where a short branch was turned into predicates or selects, the code of its arms runs as often as
// the block before it. A block that merely follows another, after a barrier say, joins it too.
static void absorb(MachineMap *map, const PtxFlow *flow, uint32_t start)
{
    ARRAY_EACH (number, &flow->order) {
        const PtxBlock *block = &flow->blocks.items[*number];
        uint32_t common = NONE;
        bool absorbed = block->predecessors.count && block->loop != *number, is_arm = false;
        ARRAY_EACH (from, &block->predecessors) {
            const PtxBlock *before = &flow->blocks.items[*from];
            uint32_t absorber = map->sources[start + before->first].absorber;
            bool forks =
                before->successors.count > 1 || map_ptx(map, start + before->end - 1)->guard;
            absorbed &= before->loop == block->loop && (common == NONE || common == absorber) &&
                        !(forks && still_branches(map, start + before->end - 1));
            is_arm |= forks && block->predecessors.count == 1;
            common = absorber;
        }
        if (absorbed &&
            !(is_arm && has_unguarded_effect(map, start + block->first, start + block->end)))
            for (uint32_t i = block->first; i < block->end; i++)
                map->sources[start + i].absorber = common;
    }
}

// Whether an op's instruction has a like op in another region too.
static bool is_duplicated(const MachineMap *map, const MachineOp *op)
{
    enum { MOST_COMPARED = 64 };
    const PtxIndices *ops = &map->sources[op->index].ops;
    for (size_t i = 0; i < MIN(ops->count, MOST_COMPARED); i++) {
        const MachineOp *other = &map->ops.items[ops->items[ops->count - 1 - i]];
        uint32_t region = map->blocks.items[other->block].region;
        if (other->sass.opcode == op->sass.opcode && region != NONE &&
            region != map->blocks.items[op->block].region)
            return true;
    }
    return false;
}

// The block that leads only into the loop around `block`, or else `block`.
static uint32_t before_loop(const MachineMap *map, uint32_t block)
{
    const PtxBlock *blocks = map_ptx_flow(map, block)->blocks.items;
    const PtxBlock *header = &blocks[map_ptx_block(map, block)->loop];
    ARRAY_EACH (from, &header->predecessors)
        if (header->predecessors.count == 2 && blocks[*from].loop_depth < header->loop_depth &&
            blocks[*from].successors.count == 1)
            return map->sources[map->sources[block].start + blocks[*from].first].absorber;
    return block;
}

static uint32_t vote(Placing *placing, const MachineRegion *region, bool through_absorbers)
{
    const MachineMap *map = placing->map;
    PtxIndices candidates = {0};
    uint32_t best = NONE;
    EACH_OP (op, map, region) {
        double weight = trust(op);
        if (!weight ||
            (!through_absorbers && op->sass.is_guarded && op->sass.opcode->role < SASS_BRANCH))
            continue;
        const PtxSide *source = &map->sources[op->index];
        uint32_t block = through_absorbers ? source->absorber : source->block;
        // Code moves in and out of loops, so one from the same depth is by far the likeliest home.
        bool same_depth = map_ptx_block(map, block)->loop_depth == leader(map, region)->loop_depth;
        bool is_lifted = map_ptx_block(map, block)->loop_depth > leader(map, region)->loop_depth;
        if (is_duplicated(map, op))
            weight /= 8; // a copy runs less often than its original
        else if (is_lifted && !op_is_access(op))
            block = before_loop(map, block);
        else if (has_effect(op) && op->sass.opcode->role != SASS_LOAD && !op->sass.is_guarded)
            weight *= 64; // the only copy of a store or a barrier all but settles it
        ARRAY_PUSH(placing->arena, &candidates, block);
        placing->tally[block] += same_depth ? weight : weight / 16;
        if (best == NONE || placing->tally[block] > placing->tally[best])
            best = block;
    }
    ARRAY_EACH (block, &candidates)
        placing->tally[*block] = 0;
    return best;
}

static uint32_t choose_home(Placing *placing, const MachineRegion *region)
{
    const MachineMap *map = placing->map;
    const MachineBlock *first = leader(map, region);
    if (first->is_helper)
        return NONE;
    uint32_t home = vote(placing, region, true);
    if (first->is_root && first->last_latch == NONE)
        return map
            ->sources[home != NONE && first->first ? home : map->ops.items[first->first].index]
            .start;
    // A region that is itself an arm cannot have been absorbed into the block before it.
    ARRAY_EACH (from, &first->predecessors) {
        const MachineBlock *before = &map->blocks.items[*from];
        if (before->rank < first->rank && map->regions.items[before->region].home == home)
            return vote(placing, region, false);
    }
    return home;
}

// How well the number of an instruction's ops tells the number of its copies.
typedef enum CopyEvidence { SILENT, HINTS, TELLS, TELLS_WELL } CopyEvidence;

static CopyEvidence tells_copies(const MachineMap *map, const MachineOp *op)
{
    const PtxInstruction *ptx = map_ptx(map, op->index);
    const SassOpcode *opcode = op->sass.opcode;
    if (!op->is_counterpart)
        return (ptx_class(ptx) == PTX_CLASS_ARITHMETIC || ptx_class(ptx) == PTX_CLASS_LOGIC) &&
                       ptx_types[ptx->types[0]].bits == 32 &&
                       (opcode->pipe == PIPE_INTEGER || opcode->pipe == PIPE_MULTIPLY)
                   ? HINTS
                   : SILENT;
    if (opcode->role >= SASS_BRANCH || opcode->pipe == PIPE_CONSTANT ||
        ptx_class(ptx) == PTX_CLASS_MATRIX)
        return SILENT;
    bool may_merge = opcode->pipe == PIPE_SHARED || opcode->pipe == PIPE_LOCAL;
    return op_is_access(op) && (may_merge || op->sass.bytes != ptx_access_width(ptx)) ? TELLS
                                                                                      : TELLS_WELL;
}

static bool belongs(const MachineMap *map, const MachineOp *op, uint32_t home)
{
    const PtxSide *source = &map->sources[op->index];
    return trust(op) >= 1 && (source->block == home || source->absorber == home);
}

// The listing indices of a region's ops from one PTX block that tell at least so well, sorted.
static PtxIndices list_ops(Arena *arena, const MachineMap *map, const MachineRegion *region,
                           uint32_t home, CopyEvidence least)
{
    PtxIndices indices = {0};
    EACH_OP (op, map, region)
        if (belongs(map, op, home) && tells_copies(map, op) >= least)
            ARRAY_PUSH(arena, &indices, op->index);
    ARRAY_SORT(&indices, ptx_index_compare);
    return indices;
}

// Leaves each index once, and gives how many there were of each.
static PtxIndices fold_repeats(Arena *arena, PtxIndices *indices)
{
    PtxIndices counts = {0};
    ARRAY_EACH (index, indices) {
        if (!counts.count || *index != indices->items[counts.count - 1]) {
            indices->items[counts.count] = *index;
            ARRAY_PUSH(arena, &counts, 0);
        }
        counts.items[counts.count - 1]++;
    }
    indices->count = counts.count;
    return counts;
}

// The tensor instructions that one product becomes. A tile of wmma is split in two, or four for
// TF32.
static uint32_t ops_in_product(const PtxInstruction *product)
{
    if (product->opcode != PTX_OP_WMMA || product->m * product->n <= 8 * 8)
        return 1;
    return product->types[1] == PTX_TF32 ? 4 : 2;
}

// The copies of a PTX block in a region, going by its matrix products; 0 if it has none.
static uint32_t copies_of_products(Arena *arena, const MachineMap *map, const MachineRegion *region,
                                   uint32_t home)
{
    PtxIndices products = {0};
    EACH_OP (op, map, region)
        if (belongs(map, op, home) && op->is_counterpart && op->sass.opcode->pipe == PIPE_TENSOR)
            ARRAY_PUSH(arena, &products, op->index);
    ARRAY_SORT(&products, ptx_index_compare);
    size_t ops = products.count, ops_in_one_copy = 0;
    fold_repeats(arena, &products);
    ARRAY_EACH (index, &products)
        ops_in_one_copy += ops_in_product(map_ptx(map, *index));
    return ops_in_one_copy ? (uint32_t)(ops / ops_in_one_copy) : 0;
}

// Takes the median of how many ops each instruction has, over the instructions that tell best.
uint32_t regions_copies(const MachineMap *map, const MachineRegion *region, uint32_t home)
{
    const MachineBlock *first = leader(map, region);
    uint32_t depth = map_ptx_block(map, home)->loop_depth;
    if (!depth && (!map->sources[home].start || first->is_root)) // not unrolled, and not inlined
        return 1;
    bool looks_unrolled = first->last_latch != NONE || first->loop_depth < depth;
    Arena scratch = {0};
    PtxIndices counts = {0};
    for (CopyEvidence least = TELLS_WELL;
         !counts.count && least >= (looks_unrolled ? HINTS : TELLS); least--) {
        uint32_t copies = least == HINTS ? copies_of_products(&scratch, map, region, home) : 0;
        PtxIndices indices = list_ops(&scratch, map, region, home, least);
        if (copies)
            ARRAY_PUSH(&scratch, &counts, copies);
        else
            counts = fold_repeats(&scratch, &indices);
    }
    ARRAY_SORT(&counts, ptx_index_compare);
    uint32_t copies = counts.count ? counts.items[counts.count / 2] : 1;
    arena_free(&scratch);
    return copies;
}

static bool mostly_same(const PtxIndices *a, const PtxIndices *b)
{
    size_t shared = 0;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        int order = ptx_index_compare(&a->items[i], &b->items[j]);
        shared += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    return 2 * shared > MAX(a->count, b->count);
}

// Links a region to an earlier one with copies of the same code. `earlier` leads from each region
// to the last before it with the same home.
static void find_sibling(Placing *placing, uint32_t number, const uint32_t *earlier)
{
    enum { FURTHEST = 64 };
    MachineRegion *regions = placing->map->regions.items;
    uint32_t other = earlier[number];
    for (unsigned tried = 0; other != NONE && tried < FURTHEST; other = earlier[other], tried++)
        if (regions[other].next_sibling == NONE &&
            mostly_same(&placing->held[other], &placing->held[number])) {
            regions[other].next_sibling = number;
            regions[number].first_sibling = regions[other].first_sibling;
            placing->map->has_siblings = true;
            return;
        }
}

// In a loop of integer arithmetic no instruction tells its copies. But its last sibling, which runs
// the remainder, has just one of each, whatever that takes.
static void compare_with_remainder(Placing *placing, uint32_t number)
{
    MachineRegion *regions = placing->map->regions.items, *region = &regions[number];
    if (list_ops(placing->arena, placing->map, region, region->home, TELLS).count ||
        copies_of_products(placing->arena, placing->map, region, region->home))
        return;
    uint32_t last = number;
    while (regions[last].next_sibling != NONE)
        last = regions[last].next_sibling;
    const PtxIndices *here = &placing->held[number], *there = &placing->held[last];
    PtxIndices ratios = {0};
    for (size_t i = 0; i < here->count; i++) {
        const uint32_t *same =
            bsearch(&here->items[i], there->items, there->count, sizeof *same, ptx_index_compare);
        uint32_t one = same ? placing->repeats[last].items[same - there->items] : 0;
        if (one)
            ARRAY_PUSH(placing->arena, &ratios,
                       (placing->repeats[number].items[i] + one / 2) / one);
    }
    ARRAY_SORT(&ratios, ptx_index_compare);
    region->copies = ratios.count ? MAX(ratios.items[ratios.count * 2 / 3], 1) : 1;
    regions[last].copies = 1;
}

void regions_place(MachineMap *map)
{
    Arena scratch = {0};
    size_t count = map->listing->instructions.count;
    Placing placing = {map, &scratch, ARENA_ARRAY(&scratch, double, count),
                       ARENA_ARRAY(&scratch, PtxIndices, map->regions.count),
                       ARENA_ARRAY(&scratch, PtxIndices, map->regions.count)};
    ARRAY_EACH (start, &map->listing->starts)
        absorb(map, map_ptx_flow(map, *start), *start);
    uint32_t *after_latest = ARENA_ARRAY(&scratch, uint32_t, count); // by home; 0 wraps to NONE
    uint32_t *earlier = ARENA_ARRAY(&scratch, uint32_t, map->regions.count);
    for (uint32_t i = 0; i < map->regions.count; i++) {
        MachineRegion *region = &map->regions.items[i];
        if ((region->home = choose_home(&placing, region)) == NONE)
            continue;
        region->copies = regions_copies(map, region, region->home);
        placing.held[i] = list_ops(&scratch, map, region, region->home, SILENT);
        placing.repeats[i] = fold_repeats(&scratch, &placing.held[i]);
        earlier[i] = after_latest[region->home] - 1;
        after_latest[region->home] = i + 1;
        find_sibling(&placing, i, earlier);
    }
    for (uint32_t i = 0; i < map->regions.count; i++)
        if (map->regions.items[i].next_sibling != NONE)
            compare_with_remainder(&placing, i);
    arena_free(&scratch);
}

// Sums what flows in from outside any loop that the region heads. With `evenly`, a block that forks
// gives each side an equal part; otherwise each may have all of it.
static RunCount flow_into(const MachineMap *map, const MachineBlock *block, bool evenly)
{
    RunCount sum = {0};
    const PtxIndices *sources = block->is_root ? &block->callers : &block->predecessors;
    ARRAY_EACH (from, sources) {
        const MachineBlock *before = &map->blocks.items[*from];
        if (before->rank == NONE || (!block->is_root && before->rank >= block->rank))
            continue;
        double part = evenly ? 1 / (double)MAX(before->successors.count, 1) : 1;
        sum.warps += part * map->regions.items[before->region].flow.warps;
        sum.lanes += part * map->regions.items[before->region].flow.lanes;
    }
    return sum;
}

// A loop takes whole trips of all the copies in it, and leaves the remainder to siblings after it.
static double loop_share(const MachineMap *map, const MachineRegion *region, double unclaimed)
{
    const MachineBlock *header = leader(map, region);
    double copies = region->copies, entries = region->bound.warps;
    bool has_remainder = false;
    for (uint32_t i = region->next_sibling; i != NONE; i = map->regions.items[i].next_sibling) {
        uint32_t block = map->regions.items[i].blocks.items[0];
        if (block > region->blocks.items[0] && block <= header->last_latch)
            copies += map->regions.items[i].copies;
        else
            has_remainder = true;
    }
    if (!has_remainder)
        return unclaimed / copies;
    return entries ? floor(unclaimed / copies / entries) * entries : 0;
}

// Siblings that are not loops share the count in proportion to their bounds. For those still to
// come, the bounds of the last sweep are used.
static double even_share(const MachineMap *map, const MachineRegion *region, double unclaimed)
{
    double room = region->copies * region->bound.warps;
    for (uint32_t i = region->next_sibling; i != NONE; i = map->regions.items[i].next_sibling)
        room += map->regions.items[i].copies * map->regions.items[i].bound.warps;
    return room > unclaimed ? region->bound.warps * unclaimed / room : region->bound.warps;
}

static void solve_region(MachineMap *map, MachineRegion *region, const ExecCount *executed)
{
    const MachineBlock *first = leader(map, region);
    if (region->home == NONE) {
        region->flow = flow_into(map, first, true);
        return;
    }
    const ExecCount *home = &executed[region->home];
    MachineRegion *family = &map->regions.items[region->first_sibling];
    if (family == region)
        family->unclaimed = (double)home->warps;
    region->bound = first->is_root ? (RunCount){(double)home->warps} : flow_into(map, first, false);
    double warps = first->last_latch != NONE ? loop_share(map, region, family->unclaimed)
                                             : even_share(map, region, family->unclaimed);
    family->unclaimed = MAX(family->unclaimed - warps * region->copies, 0);
    region->flow = (RunCount){warps, warps ? warps * (double)home->lanes / (double)home->warps : 0};
}

void regions_solve(MachineMap *map, const ExecCount *executed)
{
    ARRAY_EACH (region, &map->regions)
        region->flow = region->bound = (RunCount){0};
    for (int sweeps = map->has_siblings ? 3 : 1; sweeps--;)
        ARRAY_EACH (region, &map->regions)
            solve_region(map, region, executed);
}
