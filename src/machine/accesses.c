// Finds what ptxas made of each PTX access. An access is replaced by the machine accesses
// (counterparts; see map.h) of one region: the deepest, with the most copies, which is where an
// unrolled loop spends its time. A wider counterpart covers its neighbours, which are left with
// none; since it must be aligned, the PTX address says where it starts.
#include "machine/map.h"

#include "support/bits.h"

#include <math.h>

static const MachineRegion *region_of(const MachineMap *map, const MachineOp *op)
{
    uint32_t region = map->blocks.items[op->block].region;
    return region == NONE ? NULL : &map->regions.items[region];
}

static bool makes_access(const MachineMap *map, const MachineOp *op)
{
    return op->is_counterpart && op_is_access(op) && region_of(map, op);
}

static MachineAccess as_written(const PtxInstruction *ptx)
{
    return (MachineAccess){{{0, (uint8_t)ptx_access_width(ptx), 1}}, 1, true};
}

// The copies of an atomic that unrolling makes share one vote.
static bool follows_vote(const MachineMap *map, const MachineOp *op)
{
    for (const MachineOp *before = &map->ops.items[map->blocks.items[op->block].first]; before < op;
         before++)
        if (before->sass.opcode->role == SASS_VOTE && before->sass.opcode->pipe == PIPE_UNIFORM)
            return true;
    return false;
}

static MachineAccess find_atomic(const MachineMap *map, uint32_t index)
{
    const PtxInstruction *ptx = map_ptx(map, index);
    MachineAccess access = as_written(ptx);
    bool votes = false, guarded = false, swaps = ptx_has(ptx, PTX_MOD_CAS);
    access.shared_atomic = swaps ? SHARED_SWAP : SHARED_UPDATE;
    ARRAY_EACH (number, &map->sources[index].ops) {
        const MachineOp *op = &map->ops.items[*number];
        SassRole role = op->sass.opcode->role;
        votes |= role == SASS_VOTE ||
                 (op->is_counterpart && !ptx_is_float(ptx->types[0]) && follows_vote(map, op));
        guarded |= op->is_counterpart && op->sass.is_guarded;
        if (role == SASS_SWAP && !swaps)
            access.shared_atomic = SHARED_SWAP_LOOP;
        if (role == SASS_INCREMENT)
            access.shared_atomic = SHARED_INCREMENT;
    }
    access.aggregated = votes && guarded;
    return access;
}

static uint32_t depth_of(const MachineMap *map, const MachineOp *op)
{
    return map->blocks.items[op->block].loop_depth;
}

// Whether a load was lifted out of a loop that is still a loop, and so runs next to never.
static bool is_hoisted(const MachineMap *map, uint32_t index, const MachineOp *deepest)
{
    const PtxSide *source = &map->sources[index];
    const PtxBlock *block = map_ptx_block(map, index);
    if (map_ptx(map, index)->opcode == PTX_OP_ST || depth_of(map, deepest) >= block->loop_depth)
        return false;
    for (uint32_t i = source->block; i < source->start + block->end; i++)
        ARRAY_EACH (number, &map->sources[i].ops)
            if (map->ops.items[*number].is_counterpart &&
                depth_of(map, &map->ops.items[*number]) >= block->loop_depth)
                return true;
    return false;
}

// Null if nothing is left of the access.
static const MachineRegion *main_region(const MachineMap *map, uint32_t index)
{
    const MachineOp *best = NULL;
    ARRAY_EACH (number, &map->sources[index].ops) {
        const MachineOp *op = &map->ops.items[*number];
        if (!makes_access(map, op))
            continue;
        if (!best || depth_of(map, op) > depth_of(map, best) ||
            (depth_of(map, op) == depth_of(map, best) &&
             region_of(map, op)->copies > region_of(map, best)->copies))
            best = op;
    }
    return best && !is_hoisted(map, index, best) ? region_of(map, best) : NULL;
}

// An instruction newer than the decoder may be the access, which must then not be taken as gone.
static bool has_unknown_op(const MachineMap *map, uint32_t index)
{
    ARRAY_EACH (number, &map->sources[index].ops)
        if (!map->ops.items[*number].sass.opcode->name)
            return true;
    return false;
}

static void add_piece(MachineAccess *access, MachinePiece piece)
{
    MachinePiece *same = access->pieces;
    while (same < access->pieces + access->piece_count &&
           (same->offset != piece.offset || same->bytes != piece.bytes))
        same++;
    if (same == access->pieces + MACHINE_MOST_PIECES)
        same[-1].share += piece.share;
    else if (same == access->pieces + access->piece_count)
        access->pieces[access->piece_count++] = piece;
    else
        same->share += piece.share;
}

// The bytes that all accesses like this one move in a trip of its loop; 0 unless that is one block.
static unsigned bytes_in_trip(const MachineMap *map, uint32_t index)
{
    const PtxSide *source = &map->sources[index];
    const PtxBlock *block = map_ptx_block(map, index);
    uint32_t number = (uint32_t)(block - map_ptx_flow(map, index)->blocks.items);
    bool is_loop = false;
    ARRAY_EACH (next, &block->successors)
        is_loop |= *next == number;
    unsigned bytes = 0;
    for (uint32_t i = source->block; is_loop && i < source->start + block->end; i++)
        if (map_ptx(map, i)->opcode == map_ptx(map, index)->opcode &&
            map_ptx(map, i)->spaces[0] == map_ptx(map, index)->spaces[0])
            bytes += ptx_access_width(map_ptx(map, i));
    return bytes;
}

static MachineAccess find_pieces(const MachineMap *map, uint32_t index, const MachineRegion *region)
{
    const PtxSide *source = &map->sources[index];
    unsigned width = ptx_access_width(map_ptx(map, index));
    // Code from another loop, or an inlined function, has its own number of copies.
    bool is_home = region->home != NONE && map->sources[region->home].start == source->start &&
                   map_ptx_block(map, region->home)->loop == map_ptx_block(map, index)->loop;
    uint32_t copies = is_home ? region->copies : regions_copies(map, region, source->absorber);
    MachineAccess access = {0};
    int32_t lowest = INT32_MAX;
    bool any_guarded = false;
    ARRAY_EACH (number, &source->ops) {
        const MachineOp *op = &map->ops.items[*number];
        if (makes_access(map, op) && region_of(map, op) == region)
            lowest = MIN(lowest, op->sass.offset);
    }
    ARRAY_EACH (number, &source->ops) {
        const MachineOp *op = &map->ops.items[*number];
        if (!makes_access(map, op) || region_of(map, op) != region)
            continue;
        any_guarded |= op->sass.is_guarded;
        unsigned bytes = op->sass.bytes;
        unsigned offset = bytes < width ? (unsigned)(op->sass.offset - lowest) % width : 0;
        add_piece(&access, (MachinePiece){offset, bytes, 1 / (float)copies});
    }
    // Neighbours may be merged and split again, all on one line. But guarded ones that add up to
    // more than the whole are copies, of which only one runs.
    for (MachinePiece *piece = access.pieces; piece < access.pieces + access.piece_count; piece++)
        if (piece->bytes >= width && (any_guarded || !is_home))
            piece->share = MIN(piece->share, 1);
    // An access that is merged with its own next copies covers several trips.
    unsigned trip = access.pieces[0].bytes > width ? bytes_in_trip(map, index) : 0;
    if (access.piece_count == 1 && trip && 2 * trip <= access.pieces[0].bytes)
        access.pieces[0].share =
            MIN(access.pieces[0].share, (float)trip / (float)access.pieces[0].bytes);
    access.as_written = access.piece_count == 1 && access.pieces[0].bytes == width &&
                        fabsf(access.pieces[0].share - 1) < 0.001F;
    access = access.as_written ? as_written(map_ptx(map, index)) : access;
    access.is_reloaded = map_ptx(map, index)->opcode != PTX_OP_ST && !source->start &&
                         map->blocks.items[region->blocks.items[0]].loop_depth >
                             map_ptx_block(map, index)->loop_depth;
    return access;
}

double machine_load_runs(const MachineKernel *kernel, uint32_t index)
{
    const MachineMap *map = kernel->map;
    const MachineAccess *access = &kernel->accesses[index];
    double made = 0, in_one_run = 0;
    ARRAY_EACH (number, &map->sources[index].ops)
        if (makes_access(map, &map->ops.items[*number]))
            made += region_of(map, &map->ops.items[*number])->flow.warps;
    for (size_t i = 0; i < access->piece_count; i++)
        in_one_run += access->pieces[i].share;
    return made / in_one_run;
}

// The mean over the instruction's ops in one region, or over all if that is null.
static float find_lead(const MachineMap *map, uint32_t index, const MachineRegion *region,
                       const MachineAccess *access)
{
    float leads = 0, ops = 0, shares = 0;
    ARRAY_EACH (number, &map->sources[index].ops) {
        const MachineOp *op = &map->ops.items[*number];
        if (op->is_counterpart && (!region || region_of(map, op) == region)) {
            leads += op->lead;
            ops++;
        }
    }
    for (unsigned piece = 0; piece < access->piece_count; piece++)
        shares += access->pieces[piece].share;
    return ops > 0 && shares > 0 ? leads / ops * shares / (float)access->piece_count : 1;
}

const MachineAccess *accesses_find(const MachineMap *map, bool is_mapped)
{
    size_t count = map->listing->instructions.count;
    MachineAccess *accesses = ARENA_ARRAY(map->arena, MachineAccess, count);
    for (uint32_t i = 0; i < count; i++) {
        const PtxInstruction *ptx = map_ptx(map, i);
        bool is_plain =
            ptx->opcode == PTX_OP_LD || ptx->opcode == PTX_OP_LDU || ptx->opcode == PTX_OP_ST;
        const MachineRegion *region = is_mapped && is_plain ? main_region(map, i) : NULL;
        if (region)
            accesses[i] = find_pieces(map, i, region);
        else if (is_mapped && (ptx->opcode == PTX_OP_ATOM || ptx->opcode == PTX_OP_RED))
            accesses[i] = find_atomic(map, i);
        else if (!is_mapped || !is_plain || has_unknown_op(map, i))
            accesses[i] = as_written(ptx);
        accesses[i].lead = find_lead(map, i, region, &accesses[i]);
    }
    return accesses;
}
