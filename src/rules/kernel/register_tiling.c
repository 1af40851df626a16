// register-tiling: shared memory is the limit, because each thread loads a value for one use, and
// its neighbours load the same one. Priced as several outputs a thread, in the best tile that fits.
#include "device/geometry.h"
#include "rules/kernel/shared/operands.h"
#include "rules/kernel/shared/tiling.h"

#include <math.h>

enum {
    LEAST_READS = 8, // of each value in a tile
    LONGEST_SIDE = 4,
};

// Shared memory must be busy for this share of the time, and mostly with loads that can go.
static const double least_busy_share = 0.5;

static bool can_go(const SketchSite *site, Operand operand)
{
    return site->recorded->space == PTX_SHARED && operand.use != OPERAND_OWN &&
           operand.reads >= LEAST_READS;
}

// How the loads that cost most are shared; OPERAND_OWN if too few are.
static OperandUse main_use(const Sketch *sketch, const Operand *operands)
{
    double wavefronts[OPERAND_COLUMN + 1] = {0}, all = 0;
    ARRAY_EACH (site, &sketch->sites) {
        Operand operand = operands[site - sketch->sites.items];
        if (!can_go(site, operand))
            continue;
        wavefronts[operand.use] += site->cost->counters.shared_wavefronts;
        all += site->cost->counters.shared_wavefronts;
    }
    if (all <= least_busy_share * sketch->workload.cost.counters.shared_wavefronts)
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

static void take_resources(Sketch *sketch, OperandUse use, uint32_t side, uint32_t outputs)
{
    Workload *workload = &sketch->workload;
    double words = ceil(MAX(operands_output_bytes(sketch) / BANK_BYTES, 1));
    // Each output has its sums; in an N-body kernel it also has its own position.
    double more = (outputs - 1) * words * (use == OPERAND_BROADCAST ? 2 : 1) +
                  2 * (side - 1) * sqrt(words);
    workload->resources.registers += (uint32_t)MIN(more, UINT16_MAX);
    if (use != OPERAND_BROADCAST) {
        workload->resources.shared_bytes *= side;
        workload->dynamic_shared_bytes *= side;
    }
}

static void tile(Sketch *sketch, const Operand *operands, OperandUse use, uint32_t side)
{
    uint32_t outputs = use == OPERAND_LINE ? side * side : side;
    ARRAY_EACH (site, &sketch->sites) {
        Operand operand = operands[site - sketch->sites.items];
        Cost better = *site->cost;
        if (can_go(site, operand)) {
            site->blame = better.counters.shared_wavefronts;
            cost_scale(&better, share_left(operand, side, outputs));
        } else if (!site->step->makes_data) {
            continue;
        }
        better.machine.waits[PIPE_SHARED] = site->cost->machine.waits[PIPE_SHARED] / side;
        cost_interleave(sketch->device, &better, outputs);
        sketch_replace(sketch, site, &better);
    }
    tiling_grow(sketch, (TileGrowth){outputs, side});
    take_resources(sketch, use, side, outputs);
    sketch->items *= outputs;
}

static const char *say_help(const Sketch *sketch, OperandUse use, uint32_t outputs)
{
    bool has_several = operands_output_bytes(sketch) > sizeof(double) && use == OPERAND_LINE;
    uint32_t side = (uint32_t)lround(sqrt(outputs));
    const char *room = text_bytes(sketch->arena, workload_request(&sketch->workload).shared_bytes);
    switch (use) {
    case OPERAND_LINE:
        return SAY("give each thread %ux%u %s, a block's width apart, and sum them in registers; "
                   "keep the block's shape and the tiles' depth, so that they take %s",
                   side, side, has_several ? "times as many outputs" : "outputs", room);
    case OPERAND_ROW:
        return SAY("give each thread %u neighbouring outputs, from a 16-byte aligned tile of %s, "
                   "and unroll the loop over the window, so that each value is loaded once for all",
                   outputs, room);
    case OPERAND_COLUMN:
        return SAY("give each thread %u outputs, one below another, from a tile of at most %s, and "
                   "unroll the loops over the window, so that each value is loaded once for all",
                   outputs, room);
    default:
        return SAY("give each thread %u items, and use each value that it loads for them all",
                   outputs);
    }
}

static void describe(Sketch *sketch, const Operand *operands, OperandUse use, uint32_t outputs)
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
    sketch->finding.message =
        operations > loads / 4
            ? SAY("%.2g shared loads feed each multiply-add, so shared memory sets the pace",
                  loads / operations)
            : "each value that is loaded from shared memory is used once, so the loads set the pace";
    sketch->finding.counted = SAY("%s of %s wavefronts load values that other threads load too",
                                  COUNT(sketch_blamed_cost(sketch).counters.shared_wavefronts),
                                  COUNT(recorded->counters.shared_wavefronts));
    sketch->finding.help = say_help(sketch, use, outputs);
}

static bool find_register_tiling(Sketch *sketch)
{
    Estimate now = estimate(sketch->device, &sketch->workload);
    if (now.limit_us[BOUND_SHARED] < least_busy_share * now.us)
        return false;
    const Operand *operands = operands_survey(sketch);
    OperandUse use = main_use(sketch, operands);
    if (use == OPERAND_OWN)
        return false;
    Sketch before = *sketch;
    for (uint32_t side = 2; side <= LONGEST_SIDE; side *= 2) {
        Sketch attempt = sketch_copy(&before);
        tile(&attempt, operands, use, side);
        if (tiling_fits(&attempt))
            sketch_keep_faster(sketch, &attempt);
    }
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    sketch_show(sketch, site);
    describe(sketch, operands, use, sketch->items / before.items);
    return true;
}

const Rule rule_register_tiling = {
    .name = "register-tiling",
    .summary = "a shared load for each use of a value",
    .group = GROUP_MEMORY,
    .in_kernel = find_register_tiling,
    .threshold = THRESHOLD_ADVICE,
};
