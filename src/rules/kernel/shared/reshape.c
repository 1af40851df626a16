// Prices another block. Each global access's strides in x and y give the addresses that a warp of
// that block would have.
#include "rules/kernel/shared/reshape.h"

#include "device/access.h"

enum { FAR_BYTES = 1 << 20 }; // for a stride that the samples could not show

// An access's strides in x and y. False if it is irregular, so that no shape can be told from
// another.
static bool strides_of(const SketchSite *site, int64_t *across, int64_t *down)
{
    const Geometry *geometry = site->geometry;
    uint32_t traits = site->step->address->traits;
    int64_t bytes = site->recorded->bytes;
    if (!geometry->worst || (geometry->across.seen && !geometry->across.regular) ||
        (geometry->down.seen && !geometry->down.regular))
        return false;
    *down = traits & (PTX_FROM_THREAD_Y | PTX_FROM_BLOCK_Y) ? FAR_BYTES : 0;
    if (geometry->down.seen)
        *down = geometry->down.bytes;
    // In blocks one thread wide, x is taken to run along a row unless y does.
    *across = !(traits & (PTX_FROM_THREAD_X | PTX_FROM_BLOCK_X)) ? 0
              : llabs(*down) == bytes                            ? FAR_BYTES
                                                                 : bytes;
    if (geometry->across.seen)
        *across = geometry->across.bytes;
    return true;
}

static GlobalAccess first_warp(const SketchSite *site, Dim3 block, int64_t across, int64_t down)
{
    uint64_t addresses[WARP_SIZE], lanes = MIN(dim3_volume(block), WARP_SIZE);
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        addresses[lane] = (UINT64_C(1) << 40) + lane % block.x * across + lane / block.x * down;
    GlobalAccess access;
    access_global(addresses, UINT32_MAX >> (WARP_SIZE - lanes),
                  MIN(site->recorded->bytes, WIDEST_ACCESS_BYTES), &access);
    return access;
}

static void reshape_access(Sketch *sketch, SketchSite *site, Dim3 from, Dim3 to)
{
    int64_t across, down;
    if (!site_is_global(site) || !strides_of(site, &across, &down))
        return;
    GlobalAccess was = first_warp(site, from, across, down),
                 now = first_warp(site, to, across, down);
    double requests = site_requests(site), sectors = site_sectors(site);
    // Fuller warps mean fewer requests, which workload_reshape sees to.
    double fuller = (double)MIN(dim3_volume(to), WARP_SIZE) / MIN(dim3_volume(from), WARP_SIZE);
    Cost better = *site->cost;
    if (now.sectors != was.sectors || now.line_count != was.line_count)
        cost_respread(&better, sectors / requests * now.sectors / was.sectors / fuller,
                      better.counters.l1_lines / requests * now.line_count / was.line_count /
                          fuller);
    // What a row or a column of threads shares, a block fetches once.
    double sharers = !down && across   ? (double)(to.y * to.z) / (from.y * from.z)
                     : !across && down ? (double)to.x / from.x
                                       : 1;
    if (site_is_global_load(site) && sharers != 1) {
        double most = better.counters.global_load_sectors;
        double fetched = MIN(better.counters.l2_read_sectors / sharers, most);
        double scale = fetched / MAX(better.counters.l2_read_sectors, 1);
        better.counters.l2_read_sectors *= scale;
        better.counters.l2_read_lines *= scale;
    }
    site->blame =
        MAX(0, (double)was.sectors + was.line_count - now.sectors - now.line_count) * requests;
    sketch_replace(sketch, site, &better);
}

// Whether each thread writes a long run of its own. L1 joins those stores while a warp has few
// lanes, and cannot in a full one, which is then slower.
static bool writes_own_runs(const Sketch *sketch)
{
    enum { LONG_RUN = 8 }; // stores
    double stores = 0;
    ARRAY_EACH (site, &sketch->sites) {
        Stride across = site->geometry->across;
        if (site_is_global(site) && !site_is_global_load(site) &&
            (across.seen ? stride_size(across) >= SECTOR_BYTES
                         : neighbours_within(sketch->neighbours, sketch_buffer_place(sketch, site),
                                             site->recorded, 1, SECTOR_BYTES)))
            stores += (double)site->recorded->executed.warps;
    }
    return stores >= LONG_RUN * workload_warps(&sketch->group->workload);
}

// Returns whether the result can be launched. Shared memory is taken to grow with the block.
static bool resize(Sketch *sketch, Dim3 block)
{
    Workload *workload = &sketch->workload;
    double growth = (double)dim3_volume(block) / (double)dim3_volume(workload->block);
    if (sketch_blocks(sketch) < growth)
        return false;
    if (growth > 1 && dim3_volume(workload->block) <= WARP_SIZE / 2 && writes_own_runs(sketch))
        return false;
    workload_reshape(workload, block);
    sketch_scale_shared_memory(sketch, growth);
    sketch->finding.repair = (Repair){.kind = REPAIR_BLOCK, .block = block};
    return sketch_can_launch(sketch);
}

static bool names_special(const CodeStep *step, PtxSpecial special)
{
    const PtxInstruction *instruction = step ? step->instruction : NULL;
    return instruction && instruction->operand_count == 2 &&
           instruction->operands[1].kind == PTX_SPECIAL &&
           instruction->operands[1].special == special;
}

// The tie in what is done with a block's index along one axis, which `value` holds.
static BlockTie tie_of_uses(const Code *code, uint32_t value, int axis, uint32_t size, int depth)
{
    enum { MOST_STEPS = 4 }; // from the index to its product
    BlockTie tie = TIE_NONE;
    PTX_EACH (reader, ptx_readers(code->values, value)) {
        if (*reader >= code->steps.count || depth == MOST_STEPS)
            return TIE_ITEM;
        const CodeStep *step = &code->steps.items[*reader];
        PtxOpcode opcode = step->instruction->opcode;
        uint32_t other = ptx_operand_value(code->values, *reader, 1) == value ? 2 : 1;
        bool multiplies = opcode == PTX_OP_MUL || opcode == PTX_OP_MAD;
        const CodeStep *factor =
            multiplies ? code_source(code, ptx_operand_value(code->values, *reader, other)) : NULL;
        if (factor && factor->instruction->opcode == PTX_OP_CVT)
            factor = code_operand_source(code, factor, 1) ?: factor;
        uint64_t literal = 0;
        BlockTie here = TIE_ITEM;
        if (names_special(factor, PTX_SPECIAL_NTID_X + axis))
            here = TIE_NONE;
        else if ((multiplies || opcode == PTX_OP_SHL) &&
                 ptx_literal(code->values, *reader, other, &literal))
            here = (multiplies ? literal : UINT64_C(1) << literal % 64) == size ? TIE_CONSTANT
                                                                                : TIE_ITEM;
        else if (opcode == PTX_OP_MOV || opcode == PTX_OP_CVT ||
                 (multiplies && step->inputs->traits & PTX_FROM_GRID_SIZE))
            here = tie_of_uses(code, ptx_operand_value(code->values, *reader, 0), axis, size,
                               depth + 1);
        tie = MAX(tie, here);
    }
    return tie;
}

BlockTie reshape_tie(const Sketch *sketch, Dim3 block)
{
    if (!sketch->code)
        return TIE_NONE;
    Dim3 was = sketch->group->workload.block;
    const uint32_t from[] = {was.x, was.y, was.z}, to[] = {block.x, block.y, block.z};
    BlockTie tie = sketch->has_barriers ? TIE_ITEM : TIE_NONE;
    bool is_read[3] = {0};
    ARRAY_EACH (site, &sketch->sites) {
        if (site_accesses(site, PTX_SHARED))
            return TIE_ITEM;
        for (int axis = 0; axis < 3; axis++) {
            if (from[axis] == to[axis] || !names_special(site->step, PTX_SPECIAL_CTAID_X + axis))
                continue;
            uint32_t value = ptx_operand_value(sketch->code->values, site->step->index, 0);
            BlockTie here = tie_of_uses(sketch->code, value, axis, from[axis], 0);
            tie = MAX(tie, here);
            is_read[axis] = true;
        }
    }
    for (int axis = 0; axis < 3; axis++)
        if (from[axis] != to[axis] && !is_read[axis])
            return TIE_ITEM;
    return tie;
}

const char *reshape_say_help(const Sketch *sketch, Dim3 block, BlockTie tie)
{
    return SAY(
        "launch blocks of %s threads, with a grid to match%s", text_dim3(sketch->arena, block),
        tie == TIE_CONSTANT ? ", and multiply `blockIdx` by `blockDim` in place of the old size"
                            : "; `warplint fix --unsafe` can do that");
}

bool reshape_barriers_are_even(const Sketch *sketch)
{
    ARRAY_EACH (site, &sketch->sites)
        if (ptx_is_block_barrier(site->step->instruction) &&
            site->recorded->executed.warps % (uint64_t)workload_warps(&sketch->group->workload))
            return false;
    return true;
}

Dim3 reshape_packed(Dim3 item, uint32_t items)
{
    *(item.y == 1 ? &item.y : &item.z) *= items;
    return item;
}

const char *reshape_say_packing(const Sketch *sketch, Dim3 item, uint32_t items)
{
    Dim3 grid = sketch->group->grid;
    bool is_one_thread = dim3_volume(item) == 1;
    const char *block = grid.x >= MAX(grid.y, grid.z) ? "blockIdx.x"
                        : grid.y >= grid.z            ? "blockIdx.y"
                                                      : "blockIdx.z";
    const char *thread = is_one_thread ? "threadIdx.x"
                         : item.y == 1 ? "threadIdx.y"
                                       : "threadIdx.z";
    return SAY("let a block do the work of %u: launch blocks of %s threads, with a grid to match, "
               "and use `%s * %u + %s` for `%s`%s",
               items,
               is_one_thread ? EXACT(items) : text_dim3(sketch->arena, reshape_packed(item, items)),
               block, items, thread, block,
               workload_request(&sketch->workload).shared_bytes
                   ? SAY("; give each shared array %u copies", items)
                   : "");
}

bool reshape_try_packing(Sketch *best, const Sketch *before, uint32_t items)
{
    Sketch attempt = sketch_copy(before);
    Dim3 block = reshape_packed(before->workload.block, items);
    const double least_speedup = 1.2; // for the trouble of new indices
    if (!resize(&attempt, block) || sketch_us(&attempt) * least_speedup > sketch_us(before))
        return false;
    attempt.finding.repair = (Repair){0};
    return sketch_keep_faster(best, &attempt);
}

bool reshape_is_forbidden(const Sketch *sketch)
{
    return sketch->code && sketch->code->listing->kernel->required_threads.x;
}

void reshape_try(Sketch *best, const Sketch *before, Dim3 block)
{
    // A row of threads is no use beyond the data's width.
    Dim3 grid = before->group->grid, was = before->group->workload.block;
    if (block.x > round_up((uint64_t)grid.x * was.x, WARP_SIZE) ||
        block.y > (uint64_t)grid.y * was.y * grid.z * was.z)
        return;
    Sketch attempt = sketch_copy(before);
    if (was.y * was.z > 1 || block.y > 1)
        ARRAY_EACH (site, &attempt.sites)
            reshape_access(&attempt, site, before->workload.block, block);
    if (resize(&attempt, block))
        sketch_keep_faster(best, &attempt);
}

void reshape_try_smaller(Sketch *best, const Sketch *before)
{
    const Sketch *sketch = before; // for SAY
    Dim3 block = before->workload.block;
    while (dim3_volume(block) % (2 * WARP_SIZE) == 0 && block.z == 1) {
        *(block.y % 2 ? &block.x : &block.y) /= 2;
        BlockTie tie = reshape_tie(before, block);
        if (tie == TIE_ITEM)
            return;
        Sketch attempt = sketch_copy(before);
        workload_reshape(&attempt.workload, block);
        attempt.finding.repair = (Repair){.kind = REPAIR_BLOCK, .block = block};
        attempt.finding.help =
            tie == TIE_CONSTANT
                ? reshape_say_help(sketch, block, tie)
                : SAY("launch the same threads as %s blocks of %s", EXACT(sketch_blocks(&attempt)),
                      text_dim3(sketch->arena, block));
        sketch_keep_faster(best, &attempt);
    }
}
