// Turns how often each region ran into MachineCounts. What one op adds is a few weights, each times
// one measure of how often it ran. The ops of a region that share a guard are summed in advance, so
// a launch costs one pass over the regions and one over those sums, however long the code.
#include "machine/map.h"

#include "support/bits.h"

#include <string.h>

enum { MOST_WEIGHTS = 15 };

// A guarded op is issued whenever its region runs, but enabled only where the PTX ran.
typedef enum Measure {
    WARPS,
    LANES,
    ENABLED_WARPS,
    ENABLED_LANES,
    OCTETS, // groups of eight lanes with any enabled
    SPLITS, // times that a branch divided the warp
    MEASURE_COUNT,
} Measure;

typedef struct Weight {
    uint32_t field; // in MachineCounts, as an array
    Measure measure;
    double amount;
} Weight;

typedef struct WeightSum {
    uint32_t region, gate; // `gate` is the listing index that says how often it is enabled, or NONE
    ARRAY(Weight) weights;
} WeightSum;

struct Weights {
    ARRAY(WeightSum *) sums;
    PtxIndices products; // matrix products, whose size only the PTX states
    PtxIndices heap_calls;
};

#define X(constant, name) name,
const char *const tensor_type_names[TENSOR_TYPE_COUNT] = {TENSOR_TYPES(X)};
#undef X

_Static_assert(sizeof(MachineCounts) % sizeof(double) == 0, "counts are an array of doubles");
#define FIELD(name) (offsetof(MachineCounts, name) / sizeof(double))

static double taken_part(const MachineMap *map, const MachineOp *op)
{
    const MachineBlock *block = &map->blocks.items[op->block];
    SassRole role = op->sass.opcode->role;
    if (role < SASS_BRANCH || role == SASS_EXIT)
        return 0;
    if (!op->sass.is_guarded || (op->target != NONE && op->target <= block->first))
        return 1;
    if (block->successors.count == 1)
        return block->successors.items[0] != op->block + 1;
    return 0.5;
}

// A spill moves whole words, each a sector for eight lanes.
static Weight *weigh_spill(const MachineOp *op, Weight *next)
{
    bool loads = op->sass.opcode->role == SASS_LOAD;
    uint32_t sectors = loads ? FIELD(spill_load_sectors) : FIELD(spill_store_sectors);
    *next++ = (Weight){loads ? FIELD(spill_loads) : FIELD(spill_stores), ENABLED_WARPS, 1};
    *next++ = (Weight){sectors, OCTETS, (double)divide_up(op->sass.bytes, sizeof(uint32_t))};
    *next++ = (Weight){FIELD(spill_waits), ENABLED_WARPS, op->wait};
    return next;
}

static size_t weigh(const MachineMap *map, const MachineOp *op, Weight weights[MOST_WEIGHTS])
{
    const SassOpcode *opcode = op->sass.opcode;
    MachinePipe pipe = opcode->pipe;
    Weight *next = weights;
    *next++ = (Weight){FIELD(warp_instructions), WARPS, 1};
    *next++ = (Weight){FIELD(thread_instructions), LANES, 1};
    *next++ = (Weight){FIELD(warps) + pipe, WARPS, 1};
    *next++ = (Weight){FIELD(threads) + pipe, ENABLED_LANES, 1};
    *next++ = (Weight){FIELD(stall_cycles), WARPS, MAX(op->sass.stall, 1) + op->freeing_stall};
    *next++ = (Weight){FIELD(wide_products), WARPS, opcode->is_wide};
    *next++ = (Weight){FIELD(operand_stalls), WARPS, op->operand_stall};
    Measure waiting = op->holds_all ? WARPS : ENABLED_WARPS;
    *next++ = (Weight){FIELD(waits) + pipe, waiting, op->wait};
    *next++ = (Weight){FIELD(hit_waits), waiting, pipe == PIPE_GLOBAL ? op->hit_wait : 0};
    *next++ = (Weight){FIELD(taken_branches), WARPS, taken_part(map, op)};
    uint32_t flops = pipe == PIPE_FP64   ? FIELD(flops64)
                     : pipe == PIPE_HALF ? FIELD(flops16)
                                         : FIELD(flops32);
    *next++ = (Weight){flops, ENABLED_LANES, opcode->flops};
    if (opcode->role == SASS_BRANCH) { // each part of the warp runs the reconvergence point
        *next++ = (Weight){FIELD(warp_instructions), SPLITS, 1};
        *next++ = (Weight){FIELD(warps) + pipe, SPLITS, 1};
    } else if (opcode->role == SASS_CALL || opcode->role == SASS_FAR_CALL) {
        const PtxInstruction *ptx = map_ptx(map, op->index);
        *next++ = (Weight){FIELD(calls), ENABLED_WARPS, 1};
        *next++ = (Weight){FIELD(pointer_calls), ENABLED_WARPS,
                           ptx->opcode == PTX_OP_CALL && !ptx_callee(ptx)};
    } else if (pipe == PIPE_FP64)
        *next++ = (Weight){FIELD(fp64_threads), ENABLED_LANES, 1};
    else if (op->is_spill && op_is_access(op))
        next = weigh_spill(op, next);
    else if (pipe == PIPE_GLOBAL && (opcode->role == SASS_LOAD || opcode->role == SASS_COPY))
        *next++ = (Weight){FIELD(global_load_bytes), ENABLED_LANES, op->sass.bytes};
    else if ((pipe == PIPE_GLOBAL || pipe == PIPE_TEXTURE) && op->sass.sets < SASS_SCOREBOARDS)
        *next++ = (Weight){FIELD(global_load_bytes), ENABLED_LANES, sizeof(uint32_t)};
    return (size_t)(next - weights);
}

static uint32_t gate_of(const MachineMap *map, const MachineOp *op)
{
    if (!op->sass.is_guarded || !op->has_line)
        return NONE;
    if (op->sass.opcode->role >= SASS_BRANCH)
        return op->is_counterpart ? op->index : NONE;
    uint32_t block = map->sources[op->index].block;
    return map_ptx(map, op->index)->guard || map_ptx(map, block)->guard ? op->index : block;
}

// Which lanes were active is not known, so they are taken to be scattered at random.
static double octets(double warps, double lanes)
{
    enum { OCTET = 8 };
    double empty = 1, idle = warps ? WARP_SIZE - lanes / warps : 0;
    for (int i = 0; i < OCTET && empty; i++)
        empty *= MAX(idle - i, 0) / (WARP_SIZE - i);
    return warps * (1 - empty) * WARP_SIZE / OCTET;
}

static void measure(const MachineMap *map, const ExecCount *executed, uint32_t number,
                    uint32_t gate, double measures[MEASURE_COUNT])
{
    const MachineRegion *region = &map->regions.items[number];
    measures[WARPS] = measures[ENABLED_WARPS] = region->flow.warps;
    measures[LANES] = measures[ENABLED_LANES] = region->flow.lanes;
    measures[SPLITS] = 0;
    const ExecCount *home = region->home == NONE ? NULL : &executed[region->home];
    if (gate != NONE && home && home->lanes && ptx_class(map_ptx(map, gate)) == PTX_CLASS_CONTROL) {
        measures[SPLITS] =
            region->flow.warps * MIN((double)executed[gate].divergent / (double)home->warps, 1);
    } else if (gate != NONE && home && home->lanes) {
        const ExecCount *own = &executed[gate];
        bool is_guarded = map_ptx(map, gate)->guard;
        uint64_t warps = is_guarded ? own->enabled_warps : own->warps;
        uint64_t lanes = is_guarded ? own->enabled_lanes : own->lanes;
        measures[ENABLED_WARPS] *= MIN((double)warps / (double)home->warps, 1);
        measures[ENABLED_LANES] *= MIN((double)lanes / (double)home->lanes, 1);
    }
    measures[OCTETS] = octets(measures[ENABLED_WARPS], measures[ENABLED_LANES]);
}

static void apply(const Weight *weights, size_t count, const double measures[MEASURE_COUNT],
                  MachineCounts *counts)
{
    double *fields = (double *)counts;
    for (const Weight *weight = weights; weight < weights + count; weight++)
        fields[weight->field] += weight->amount * measures[weight->measure];
}

static void add_weight(Arena *arena, WeightSum *sum, Weight weight)
{
    ARRAY_EACH (same, &sum->weights)
        if (same->field == weight.field && same->measure == weight.measure) {
            same->amount += weight.amount;
            return;
        }
    if (weight.amount)
        ARRAY_PUSH(arena, &sum->weights, weight);
}

void count_prepare(MachineMap *map)
{
    Arena scratch = {0};
    Map sums = {0};
    map->weights = ARENA_NEW(map->arena, struct Weights);
    ARRAY_EACH (op, &map->ops) {
        uint32_t key[] = {map->blocks.items[op->block].region, gate_of(map, op)};
        if (key[0] == NONE)
            continue;
        void **slot = map_slot(&scratch, &sums, key, sizeof key);
        if (!*slot) {
            WeightSum *sum = *slot = ARENA_NEW(map->arena, WeightSum);
            *sum = (WeightSum){key[0], key[1]};
            ARRAY_PUSH(map->arena, &map->weights->sums, sum);
        }
        Weight weights[MOST_WEIGHTS];
        for (size_t i = weigh(map, op, weights); i--;)
            add_weight(map->arena, *slot, weights[i]);
    }
    for (uint32_t i = 0; i < map->listing->instructions.count; i++) {
        const PtxInstruction *ptx = map_ptx(map, i);
        if (ptx_class(ptx) == PTX_CLASS_MATRIX && ptx->k && !ptx_address(ptx))
            ARRAY_PUSH(map->arena, &map->weights->products, i);
        if (ptx_uses_heap(ptx))
            ARRAY_PUSH(map->arena, &map->weights->heap_calls, i);
    }
    arena_free(&scratch);
}

// The types are the result's, then the factors', then the addend's. For half factors, wmma names
// only the first and the last.
static TensorType tensor_type(const PtxInstruction *product)
{
    PtxType factor = product->types[2] ? product->types[1] : PTX_F16;
    switch (ptx_types[factor].bits) {
    case 64: return product->m < 16 ? TENSOR_SMALL_FP64 : TENSOR_FP64;
    case 32: return TENSOR_TF32;
    case 16: return product->types[0] == PTX_F16 ? TENSOR_HALF : TENSOR_MIXED;
    case 8: return ptx_is_float(factor) ? TENSOR_FP8 : TENSOR_INT8;
    case 4: return TENSOR_INT4;
    default: return TENSOR_BIT;
    }
}

// A sparse product skips half of its terms.
static void add_product(const PtxInstruction *ptx, const ExecCount *executed, MachineCounts *counts)
{
    double flops = (ptx_has(ptx, PTX_MOD_SP) ? 1.0 : 2.0) * ptx->m * ptx->n * ptx->k;
    counts->tensor_flops[tensor_type(ptx)] += flops * (double)executed->warps;
}

static void add_heap_call(const ExecCount *executed, MachineCounts *counts)
{
    counts->heap_calls += (double)executed->enabled_warps;
    counts->heap_threads += (double)executed->enabled_lanes;
}

static void add_misses(const MachineBlock *block, double ops, MachineCounts *counts)
{
    counts->code_misses += block->misses * ops;
    counts->far_code_misses += block->far_misses * ops;
    counts->far_code_jumps += block->far_jumps * ops / (block->end - block->first);
}

void machine_count(const MachineKernel *kernel, const ExecCount *executed, MachineCounts *total)
{
    MachineMap *map = kernel->map;
    regions_solve(map, executed);
    *total = (MachineCounts){0};
    ARRAY_EACH (each, &map->weights->sums) {
        const WeightSum *sum = *each;
        if (!map->regions.items[sum->region].flow.warps)
            continue;
        double measures[MEASURE_COUNT];
        measure(map, executed, sum->region, sum->gate, measures);
        apply(sum->weights.items, sum->weights.count, measures, total);
    }
    ARRAY_EACH (index, &map->weights->products)
        add_product(map_ptx(map, *index), &executed[*index], total);
    ARRAY_EACH (index, &map->weights->heap_calls)
        add_heap_call(&executed[*index], total);
    if (fetch_solve(map))
        ARRAY_EACH (block, &map->blocks)
            add_misses(block, block->end - block->first, total);
}

static double runs_of(const MachineMap *map, uint32_t block)
{
    uint32_t region = map->blocks.items[block].region;
    return region == NONE ? 0 : map->regions.items[region].flow.warps;
}

// Code that was moved out of a block that never ran is charged where it does run.
static uint32_t payer_of(const MachineMap *map, const ExecCount *executed, const MachineOp *op)
{
    uint32_t home = map->regions.items[map->blocks.items[op->block].region].home;
    return executed[op->index].warps ? op->index : home != NONE ? home : 0;
}

static void charge(const MachineMap *map, const ExecCount *executed, const MachineOp *op,
                   double share, bool misses, MachineCounts *counts)
{
    const MachineBlock *block = &map->blocks.items[op->block];
    Weight weights[MOST_WEIGHTS];
    double measures[MEASURE_COUNT];
    measure(map, executed, block->region, gate_of(map, op), measures);
    for (Measure each = 0; each < MEASURE_COUNT; each++)
        measures[each] *= share;
    apply(weights, weigh(map, op, weights), measures, counts);
    if (misses)
        add_misses(block, share, counts);
}

void machine_count_each(const MachineKernel *kernel, const ExecCount *executed, MachineCounts *each)
{
    MachineMap *map = kernel->map;
    regions_solve(map, executed);
    bool misses = fetch_solve(map);
    ARRAY_EACH (op, &map->ops) {
        if (!runs_of(map, op->block))
            continue;
        // A helper's callers pay for it, each as often as it calls.
        const MachineBlock *block = &map->blocks.items[op->block];
        PtxIndices callers =
            block->is_helper ? map->blocks.items[block->helper_root].callers : (PtxIndices){0};
        double calls = 0;
        ARRAY_EACH (caller, &callers)
            calls += runs_of(map, *caller);
        if (!calls)
            charge(map, executed, op, 1, misses, &each[payer_of(map, executed, op)]);
        ARRAY_EACH (caller, &callers)
            if (runs_of(map, *caller))
                charge(map, executed, op, runs_of(map, *caller) / calls, misses,
                       &each[payer_of(map, executed, map_last_op(map, *caller))]);
    }
    ARRAY_EACH (index, &map->weights->products)
        add_product(map_ptx(map, *index), &executed[*index], &each[*index]);
    ARRAY_EACH (index, &map->weights->heap_calls)
        add_heap_call(&executed[*index], &each[*index]);
}
