// register-tiling: shared memory or L1 is the limit, because each thread loads a value for one use,
// and its neighbours load the same one. Priced as several outputs a thread, in the best tile that
// fits.
#include "device/geometry.h"
#include "rules/kernel/shared/operands.h"
#include "rules/kernel/shared/tiling.h"
#include "rules/kernel/shared/traffic.h"

#include <math.h>

enum {
    LEAST_READS = 8, // of each value in a tile
    LONGEST_SIDE = 4,
    MOST_SHRINK = 2, // with fewer threads, the copies into the tiles take too long
    LEAST_THREADS = 2 * WARP_SIZE,
};

// The banks must be busy for this share of the time, and mostly with loads that can go.
static const double least_busy_share = 0.4;

typedef struct RegisterTile {
    OperandUse use;
    uint32_t side;
    uint32_t shrink; // a block has this many times fewer threads each way, so its tile grows less
} RegisterTile;

static uint32_t outputs_of(RegisterTile tile)
{
    return tile.use == OPERAND_LINE ? tile.side * tile.side : tile.side;
}

// Other repeated loads of global memory are missed-reuse's; a window gains nothing from a tile
// alone.
static bool can_go(const SketchSite *site, Operand operand)
{
    return operand.reads >= LEAST_READS &&
           (site->recorded->space == PTX_SHARED ? operand.use != OPERAND_OWN
                                                : operand_slides(operand));
}

// Through the banks that L1 and shared memory share.
static double passes(const Cost *cost)
{
    return cost->counters.shared_wavefronts + cost->counters.l1_wavefronts;
}

// The load that can go which a site is, or whose value it converts; else null.
static const SketchSite *load_behind(const Sketch *sketch, const SketchSite *site,
                                     const Operand *operands)
{
    const Code *code = sketch->code;
    if (site->step->instruction->opcode == PTX_OP_CVT) {
        const CodeStep *source = code_operand_source(code, site->step, 1);
        site = source ? sketch_site(sketch, source->index) : NULL;
    }
    return site && can_go(site, operands[site - sketch->sites.items]) ? site : NULL;
}

// How the loads that cost most are shared; OPERAND_OWN if too few are.
static OperandUse main_use(const Sketch *sketch, const Operand *operands)
{
    double wavefronts[OPERAND_COLUMN + 1] = {0}, all = 0;
    ARRAY_EACH (site, &sketch->sites) {
        Operand operand = operands[site - sketch->sites.items];
        if (!can_go(site, operand))
            continue;
        wavefronts[operand.use] += passes(site->cost);
        all += passes(site->cost);
    }
    if (all <= passes(&sketch->workload.cost) / 2)
        return OPERAND_OWN;
    // A broadcast value serves any outputs, so the other loads choose the tile's shape.
    OperandUse most = OPERAND_LINE;
    for (OperandUse use = OPERAND_ROW; use <= OPERAND_COLUMN; use++)
        most = wavefronts[use] > wavefronts[most] ? use : most;
    return wavefronts[most] > all / 4 ? most : OPERAND_BROADCAST;
}

// The share of a load that is left, with `side` outputs each way and `outputs` in all.
static double share_left(Operand operand, double side, double outputs)
{
    if (operand.use == OPERAND_BROADCAST)
        return 1 / outputs;
    if (operand.use == OPERAND_LINE)
        return 1 / side;
    // Neighbouring outputs need one window between them, a little longer than each had.
    double window = operand.use == OPERAND_COLUMN ? sqrt(operand.reads) : operand.reads;
    return (window + side - 1) / (window * side);
}

static void take_resources(Sketch *sketch, RegisterTile tile)
{
    OperandUse use = tile.use;
    uint32_t side = tile.side, outputs = outputs_of(tile);
    Workload *workload = &sketch->workload;
    double words = ceil(MAX(operands_outputs(sketch).bytes / BANK_BYTES, 1));
    // Each output has its sums; in an N-body kernel it also has its own position.
    double more =
        (outputs - 1) * words * (use == OPERAND_BROADCAST ? 2 : 1) + 2 * (side - 1) * sqrt(words);
    workload->resources.registers += (uint32_t)MIN(more, UINT16_MAX);
    if (use != OPERAND_BROADCAST)
        sketch_scale_shared_memory(sketch, (double)side / tile.shrink);
}

static void apply_tile(Sketch *sketch, const Operand *operands, RegisterTile tile)
{
    uint32_t side = tile.side, outputs = outputs_of(tile);
    ARRAY_EACH (site, &sketch->sites) {
        const SketchSite *load = load_behind(sketch, site, operands);
        Cost better = *site->cost;
        if (load) {
            site->blame = passes(&better);
            cost_drop_repeats(&better,
                              share_left(operands[load - sketch->sites.items], side, outputs));
        } else if (!site->step->makes_data) {
            continue;
        }
        better.machine.waits[PIPE_SHARED] = site->cost->machine.waits[PIPE_SHARED] / side;
        cost_interleave(sketch->device, &better, outputs);
        sketch_replace(sketch, site, &better);
    }
    Workload *workload = &sketch->workload;
    uint32_t fewer = tile.shrink * tile.shrink;
    double blocks = MAX(workload->blocks * fewer / outputs, workload->launches);
    tiling_grow(sketch, (TileGrowth){outputs, (double)side / tile.shrink});
    workload->blocks = blocks;
    if (fewer > 1)
        workload->block = (Dim3){dim3_volume(workload->block) / fewer, 1, 1};
    take_resources(sketch, tile);
    sketch->items *= outputs;
}

// Whether blocks load the same data, as the tiles of one product do and a batch of small ones do
// not.
static bool blocks_share_inputs(const Sketch *sketch)
{
    const ArrayTraffic *buffers = traffic_by_buffer(sketch);
    double loaded = 0, distinct = 0;
    for (size_t i = 0; i < sketch->group->buffers.count; i++) {
        loaded += buffers[i].loaded;
        distinct += MIN(buffers[i].loaded, buffers[i].touched);
    }
    return loaded >= 2 * distinct;
}

// Whether threads hand each other results through shared memory, and not only what they loaded.
static bool has_phases(const Sketch *sketch)
{
    const PtxValues *values = sketch->code->values;
    ARRAY_EACH (site, &sketch->sites) {
        if (site->recorded->space != PTX_SHARED || site->step->instruction->opcode != PTX_OP_ST)
            continue;
        uint32_t value = ptx_operand_value(values, site->step->index, 1);
        if (value == PTX_NO_VALUE)
            continue;
        PTX_EACH (step, ptx_writers(values, value)) {
            const PtxInstruction *writer = ptx_step_instruction(values, *step);
            if (writer && (writer->opcode == PTX_OP_FMA || writer->opcode == PTX_OP_ADD))
                return true;
        }
    }
    return false;
}

// Several such updates would each wait for the one before, unless the user keeps them apart.
static bool updates_in_place(const Sketch *sketch)
{
    ARRAY_EACH (buffer, &sketch->group->buffers)
        if (buffer->read && buffer->written)
            return true;
    return false;
}

// Leaves the sketch as it was if none gains.
static RegisterTile apply_best_tile(Sketch *sketch, const Operand *operands, OperandUse use)
{
    const Sketch before = *sketch;
    bool can_grow = use != OPERAND_LINE || blocks_share_inputs(sketch);
    RegisterTile best = {use};
    for (uint32_t shrink = 1; shrink <= (use == OPERAND_LINE ? MOST_SHRINK : 1); shrink++)
        for (uint32_t side = 2; side <= LONGEST_SIDE; side *= 2) {
            RegisterTile tile = {use, side, shrink};
            if ((side > shrink && !can_grow) || (shrink > 1 && dim3_volume(before.workload.block) <
                                                                   LEAST_THREADS * shrink * shrink))
                continue;
            Sketch attempt = sketch_copy(&before);
            apply_tile(&attempt, operands, tile);
            if (tiling_fits(&attempt) && sketch_keep_faster(sketch, &attempt))
                best = tile;
        }
    return best;
}

static const char *say_help(const Sketch *sketch, RegisterTile tile)
{
    const char *what = operands_outputs(sketch).count >= 2 ? "times as many outputs" : "outputs";
    uint32_t side = tile.side, outputs = outputs_of(tile);
    uint32_t shared_bytes = workload_request(&sketch->workload).shared_bytes;
    const char *room = text_bytes(sketch->arena, shared_bytes);
    switch (tile.use) {
    case OPERAND_LINE:
        return SAY("give each thread %ux%u %s, a block's width apart, and sum them in registers; "
                   "use %s threads a block, and tiles as deep as now, which take %s",
                   side, side, what, EXACT(dim3_volume(sketch->workload.block)), room);
    case OPERAND_ROW:
        return SAY(
            "give each thread %u neighbouring outputs, from a shared tile that is aligned to "
            "16 bytes, and unroll the loop over the window, so that each value is loaded "
            "once for them all",
            outputs);
    case OPERAND_COLUMN:
        return SAY("give each thread %u outputs, one below another, and unroll the loops over the "
                   "window, so that each value is loaded once for them all",
                   outputs);
    default:
        return SAY("give each thread %u items, and use each value that it loads for them all",
                   outputs);
    }
}

static void describe(Sketch *sketch, const SketchSite *culprit, const Operand *operands)
{
    const Cost *recorded = &sketch->group->workload.cost;
    double loads = 0, operations = 0;
    ARRAY_EACH (site, &sketch->sites) {
        PtxOpcode opcode = site->step->instruction->opcode;
        double warps = (double)site->recorded->executed.enabled_warps;
        if (can_go(site, operands[site - sketch->sites.items]))
            loads += warps * site->step->instruction->vector;
        if (site->step->makes_data &&
            (opcode == PTX_OP_FMA || opcode == PTX_OP_MAD || opcode == PTX_OP_DP4A))
            operations += warps;
    }
    const char *memory = culprit->recorded->space == PTX_SHARED ? "shared" : "global";
    double each = loads / MAX(operations, 1);
    const char *feeding = lround(10 * each) == 10   ? SAY("a %s load feeds", memory)
                          : lround(10 * each) == 20 ? SAY("two %s loads feed", memory)
                                                    : SAY("%.2g %s loads feed", each, memory);
    sketch->finding.message =
        operations > loads / 4
            ? SAY("%s each multiply-add, so the loads set the pace", feeding)
            : SAY("each %s load serves one output, so the loads set the pace", memory);
    Cost blamed = sketch_blamed_cost(sketch);
    sketch->finding.counted = SAY("%s of %s wavefronts load values that other threads load too",
                                  COUNT(passes(&blamed)), COUNT(passes(recorded)));
}

static bool find_register_tiling(Sketch *sketch)
{
    Estimate now = estimate(sketch->device, &sketch->workload);
    if (MAX(now.limit_us[BOUND_SHARED], now.limit_us[BOUND_L1]) < least_busy_share * now.us)
        return false;
    const Operand *operands = operands_survey(sketch);
    OperandUse use = main_use(sketch, operands);
    if (use == OPERAND_OWN)
        return false;
    RegisterTile tile = apply_best_tile(sketch, operands, use);
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    sketch_show(sketch, site);
    describe(sketch, site, operands);
    sketch->finding.help = say_help(sketch, tile);
    if (updates_in_place(sketch))
        sketch->finding.help = SAY("%s; load the old values of all its outputs before storing any",
                                   sketch->finding.help);
    if (use == OPERAND_LINE && has_phases(sketch)) {
        sketch->standing = blocks_share_inputs(sketch) ? STANDING_TRADE_OFF : STANDING_REMARK;
        sketch->finding.caveat = "the block works in several phases, and each would need this";
    }
    return true;
}

const Rule rule_register_tiling = {
    .name = "register-tiling",
    .summary = "a shared load for each use of a value",
    .group = GROUP_MEMORY,
    .in_kernel = find_register_tiling,
    .threshold = THRESHOLD_ADVICE,
};
