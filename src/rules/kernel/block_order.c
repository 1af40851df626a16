// block-order: blocks that read the same data run so far apart that L2 has lost it in between.
// Priced with those blocks next to each other, so that DRAM delivers it once.
#include "rules/kernel/shared/sketch.h"

#include <math.h>

// Blocks share a buffer, and DRAM repeats it, from this many times over.
static const double least_repeats = 1.5;

// A buffer's loads, in one launch.
typedef struct Reads {
    double by_blocks; // bytes, counting each once for every block that loads it
    double from_dram, distinct;
    uint32_t traits;
    PtxIndices addresses;
} Reads;

// The parts of a block's index that go into an address.
typedef struct Indices {
    bool uses[3];    // x, y and z
    bool is_wrapped; // x is taken modulo something
    bool is_coarse;  // several y or z give one address, as heads do that share their keys
} Indices;

static Reads *sum_reads(const Sketch *sketch)
{
    Reads *all = ARENA_ARRAY(sketch->arena, Reads, sketch->group->buffers.count + 1);
    double launches = sketch->workload.launches;
    ARRAY_EACH (site, &sketch->sites) {
        if (!site_is_global_load(site) || !sketch_buffer(sketch, site))
            continue;
        const Counters *counters = &site->cost->counters;
        Reads *reads = &all[site->recorded->buffer];
        double bytes = site_lane_bytes(site);
        reads->by_blocks += fmax(bytes - counters->reloaded_bytes, 0) / launches;
        reads->from_dram += counters->dram_read_bytes / launches;
        reads->distinct += counters->footprint_bytes / launches;
        reads->traits |= site->step->address->traits;
        code_add_base(sketch->arena, sketch->code, site->step, &reads->addresses);
    }
    for (size_t i = 0; i < sketch->group->buffers.count; i++)
        all[i].distinct = fmin(all[i].distinct, (double)sketch->group->buffers.items[i].size);
    return all;
}

// A remainder by a constant is compiled to a mask, or to the index less a multiple of its quotient.
static bool wraps_block(const Code *code, const CodeStep *step)
{
    size_t from_block = 0;
    PTX_EACH (read, ptx_reads(code->values, step->index))
        from_block += !!(code->origins->of[*read].traits & PTX_FROM_BLOCK_X);
    PtxOpcode opcode = step->instruction->opcode;
    uint64_t mask;
    if (opcode == PTX_OP_AND) // one that keeps less than a warp's lanes only finds the lane
        return from_block && (!ptx_literal(code->values, step->index, 2, &mask) ||
                              (mask > WARP_SIZE && (int32_t)mask > 0));
    return opcode == PTX_OP_REM ? from_block > 0 : opcode == PTX_OP_SUB && from_block > 1;
}

static bool coarsens_rows(const CodeStep *step)
{
    PtxOpcode opcode = step->instruction->opcode;
    return (step->inputs->traits & PTX_FROM_POSITION) == PTX_FROM_BLOCK_Y &&
           (opcode == PTX_OP_DIV || opcode == PTX_OP_SHR || opcode == PTX_OP_REM ||
            opcode == PTX_OP_AND || ptx_has(step->instruction, PTX_MOD_HI));
}

static Indices indices_of(const Sketch *sketch, const Reads *reads)
{
    Indices indices = {0};
    const Code *code = sketch->code;
    const bool *goes_in = code_slice(sketch->arena, code, &reads->addresses);
    ARRAY_EACH (step, &code->steps) {
        if (!goes_in[step->index])
            continue;
        indices.is_wrapped |= wraps_block(code, step);
        indices.is_coarse |= coarsens_rows(step);
        for (uint32_t i = 0; i < step->instruction->operand_count; i++) {
            const PtxOperand *operand = &step->instruction->operands[i];
            if (operand->kind == PTX_SPECIAL && operand->special >= PTX_SPECIAL_CTAID_X &&
                operand->special <= PTX_SPECIAL_CTAID_Z)
                indices.uses[operand->special - PTX_SPECIAL_CTAID_X] = true;
        }
    }
    return indices;
}

static bool is_repeated(const Reads *reads)
{
    return reads->distinct > 0 && !(reads->traits & (PTX_FROM_LOAD | PTX_FROM_COORDINATE)) &&
           fmin(reads->by_blocks, reads->from_dram) >= least_repeats * reads->distinct;
}

static double repeated_bytes(const Reads *reads)
{
    return is_repeated(reads) ? reads->from_dram - reads->distinct : 0;
}

// The dimension along which blocks read the same, if another that starts sooner tells them apart.
// 0 if it is the remainder of x that repeats, and -1 if nothing does.
static int shared_dimension(const Sketch *sketch, const Indices *indices)
{
    Dim3 grid = sketch->group->grid;
    if (grid.y > 1 && !indices->uses[1] && indices->uses[0])
        return 1;
    if (grid.z > 1 && !indices->uses[2] && (indices->uses[0] || indices->uses[1]))
        return 2;
    if (indices->is_coarse && indices->uses[0] && (grid.y > 1) != (grid.z > 1))
        return grid.y > 1 ? 1 : 2;
    return grid.y * grid.z == 1 && indices->is_wrapped ? 0 : -1;
}

// Has DRAM deliver a buffer `times` over. Blocks that want a line together all wait for it, and
// L2 answers neighbours together.
static void deliver(Sketch *sketch, size_t buffer, const Reads *reads, double times,
                    bool are_neighbours)
{
    double factor = times * reads->distinct / reads->from_dram;
    ARRAY_EACH (site, &sketch->sites) {
        if (!site_is_global_load(site) || (size_t)site->recorded->buffer != buffer)
            continue;
        Cost better = *site->cost;
        counters_scale_dram(&better.counters, factor);
        if (are_neighbours)
            better.counters.l2_joined_sectors =
                better.counters.l2_read_sectors * (1 - reads->distinct / reads->by_blocks);
        site->blame = site->cost->counters.dram_read_bytes * fmax(1 - factor, 0);
        sketch_replace(sketch, site, &better);
    }
}

static const char *say_swap(const Sketch *sketch, int dimension, double sharers)
{
    Dim3 grid = sketch->group->grid;
    char name = "xyz"[dimension];
    if (!dimension)
        return SAY("number the blocks so that the %.0f which read the same part come one after "
                   "another: take the part from the quotient of the index, and not from its "
                   "remainder",
                   sharers);
    if (grid.x > LARGEST_GRID_YZ)
        return SAY(
            "fold the grid's %c into its x, and use `blockIdx.x %% %u` for `blockIdx.%c` and "
            "`blockIdx.x / %u` for `blockIdx.x`",
            name, dimension == 1 ? grid.y : grid.z, name, dimension == 1 ? grid.y : grid.z);
    Dim3 swapped = dimension == 1 ? (Dim3){grid.y, grid.x, grid.z} : (Dim3){grid.z, grid.y, grid.x};
    return SAY("swap `blockIdx.x` and `blockIdx.%c`, and launch a grid of %s, so that blocks which "
               "share it start together",
               name, text_dim3(sketch->arena, swapped));
}

static bool find_block_order(Sketch *sketch)
{
    if (!sketch->code || estimate(sketch->device, &sketch->workload).waves < least_repeats)
        return false;
    const Reads *all = sum_reads(sketch), *worst = all;
    size_t count = sketch->group->buffers.count;
    for (size_t i = 1; i < count; i++)
        worst = repeated_bytes(&all[i]) > repeated_bytes(worst) ? &all[i] : worst;
    if (!is_repeated(worst))
        return false;
    Indices indices = indices_of(sketch, worst);
    int dimension = shared_dimension(sketch, &indices);
    if (dimension < 0)
        return false;

    // What neighbouring blocks share today is shared from afar after a swap.
    bool *crosses = ARENA_ARRAY(sketch->arena, bool, count);
    bool *follows = ARENA_ARRAY(sketch->arena, bool, count);
    double crossing = 0, following = 0;
    for (size_t i = 0; i < count; i++) {
        if (all[i].from_dram <= 0 || all[i].by_blocks < least_repeats * all[i].distinct)
            continue;
        Indices other = indices_of(sketch, &all[i]);
        follows[i] = is_repeated(&all[i]) && shared_dimension(sketch, &other) == dimension;
        crosses[i] = !follows[i] && (!dimension || !other.uses[0]);
        following += follows[i] ? all[i].distinct : 0;
        crossing += crosses[i] ? all[i].distinct : 0;
    }
    double room = sketch->device->l2_bytes * sketch->device->l2_usable_share / 2;
    double bands = crossing > room ? ceil(following / room) : 1;
    if (crossing > room && (dimension != 1 || sketch->group->grid.z > 1))
        return false;
    for (size_t i = 0; i < count; i++)
        if (follows[i] || (crosses[i] && bands > 1))
            deliver(sketch, i, &all[i], follows[i] ? 1 : bands, follows[i] && crossing <= room);
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    sketch_show(sketch, site);
    Finding *finding = &sketch->finding;
    finding->picture = (WarpPicture){0};
    finding->message_phrases =
        PHRASES({"blocks that read the same part"}, {" of this array", " of `{array}`"},
                {SAY(" run far apart, so DRAM delivers it %.2g times",
                     worst->from_dram / worst->distinct)});
    finding->counted = SAY("by the cache model, %s from DRAM in a launch that reads %s of it",
                           text_bytes(sketch->arena, worst->from_dram),
                           text_bytes(sketch->arena, worst->distinct));
    double width = fmax(floor(sketch->group->grid.x / bands), 1);
    finding->help =
        crossing <= room
            ? say_swap(sketch, dimension, round(worst->by_blocks / worst->distinct))
            : SAY("group the blocks in bands: launch a grid of %.0fx%ux%.0f, and use "
                  "`blockIdx.z * %.0f + blockIdx.x` for `blockIdx.x`, with a test of its limit",
                  width, sketch->group->grid.y, ceil(sketch->group->grid.x / width), width);
    return true;
}

const Rule rule_block_order = {
    .name = "block-order",
    .summary = "blocks that share data run far apart",
    .group = GROUP_LAUNCH,
    .in_kernel = find_block_order,
    .threshold = THRESHOLD_ADVICE,
    .judges_grid = true,
};
