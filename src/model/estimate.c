// The second half of the time model: from a workload's Demand to its time.
//
// A launch ends when its busiest SM does. That SM runs its blocks in waves. A wave lasts as long as
// a block lives, and a block's life stretches as queues form at the units that it needs; so a wave
// is never shorter than a block that never queues, nor than any unit needs for the wave's work.
#include "model/estimate.h"

#include "device/geometry.h"
#include "model/demand.h"
#include "model/rare_limits.h"
#include "support/bits.h"

#include <assert.h>
#include <math.h>

#define X(constant, name, words) name,
const char *const bound_names[BOUND_COUNT] = {BOUNDS(X)};
#undef X
#define X(constant, name, words) words,
const char *const bound_words[BOUND_COUNT] = {BOUNDS(X)};
#undef X

// What a launch's mean block needs, in cycles.
typedef struct MeanBlock {
    double busy[UNIT_COUNT];       // at a shared unit, for one such block on every active SM
    int abruptness[UNIT_COUNT];    // of the queue at each
    double life;                   // if it never queued, until its successor runs
    double idle;                   // the part of its life in which none of its warps can run
    double dram_growth, l2_growth; // what its waits would gain with each at full load
    double late;                   // the part of its life that is due to barriers and uneven warps
    double scheduler_warps;        // its warps over the schedulers of an SM
    double scheduler_queue;        // the device's
} MeanBlock;

// The part of a block's imbalance that lengthens a wave. A warp that ends early frees its place and
// its registers for the next block, though not its block's shared memory.
static double costly_unevenness(const Device *device, const Imbalance *imbalance, Limiter limiter,
                                double waves)
{
    bool frees_room = waves > 1 && (limiter == LIMITER_WARPS || limiter == LIMITER_REGISTERS);
    return imbalance->at_barrier -
           (frees_room ? fmin(imbalance->by_exit, imbalance->in_block) * device->early_exit_share
                       : 0);
}

static MeanBlock mean_block(const Device *device, const Workload *workload, const Demand *demand,
                            double active_sms, double unevenness)
{
    const Counters *counters = &workload->cost.counters;
    const MachineCounts *machine = &workload->cost.machine;
    double warps = workload_warps(workload), block_warps = warps / workload->blocks;
    MeanBlock block = {.scheduler_warps = block_warps / device->schedulers_per_sm,
                       .scheduler_queue = device->scheduler_queue};
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
        block.busy[unit] =
            demand->busy[unit] / workload->blocks * (unit_traits[unit].is_shared ? active_sms : 1);
        block.abruptness[unit] =
            *(const int *)((const char *)device + unit_traits[unit].abruptness);
    }

    // A block waits for the slowest of its warps' loads: at each barrier, and before it ends.
    double waits = fmax((machine->waits[PIPE_GLOBAL] + machine->waits[PIPE_TEXTURE]) / warps, 1);
    double joint_share = fmin((1 + machine->warps[PIPE_BARRIER] / warps) / waits, 1);
    double dram = demand->dram / warps, memory = demand->memory / warps;
    double stragglers = dram * joint_share * device->straggler_share * log2(block_warps);
    // Busier warps run more instructions, and more loads, but no more first loads. Warps that alone
    // go beyond L1 hold up the rest at a barrier; the trips of a crossing are charged below.
    double lone_trips = demand->barriers > 0 ? demand->lone_trips / warps - demand->crossings : 0;
    double uneven = demand->compute / warps * unevenness +
                    fmax(memory * (1 - joint_share) * unevenness, lone_trips);
    double turnover =
        device->block_turnover_cycles + (block_warps - PROBED_WARPS) * device->warp_start_cycles;
    block.late = uneven + demand->barriers / warps;
    block.life = turnover + demand->compute / warps + memory + stragglers + block.late;
    block.idle = turnover + memory * joint_share + stragglers;

    block.life += demand->crossings;
    block.idle += demand->crossings;
    block.late += workload->crossings.waits > 0 ? demand->crossings : 0;

    // Reads also wait while the bus turns round for writes.
    double traffic = counters->dram_read_bytes + counters->dram_write_bytes;
    double writes = traffic > 0 ? fmin(2 * counters->dram_write_bytes / traffic, 1) : 0;
    block.dram_growth = dram * (device->dram_read_growth + writes * device->dram_write_growth);
    block.l2_growth = (demand->l2 + demand->dram * device->l2_cycles / device->dram_cycles) /
                      warps * device->l2_growth;
    return block;
}

// A unit that is busy for less than this share of a wave is taken to have no queue.
static const double SLIGHT_LOAD = 0.3;

// The time of a wave of `blocks` on each SM.
//
// Solves  (life + queued) / time + sum over units of (busy / time) ^ abruptness = 1  by Newton's
// method, in the rate 1 / time. The left side is convex, so the steps close in from one side.
static double wave_cycles(const MeanBlock *block, double blocks)
{
    double life = block->life, least = 0;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
        least = MAX(block->busy[unit] * blocks, least);
        if (!unit_traits[unit].is_shared)
            life = fmax(life, block->idle + block->busy[unit]);
    }
    // A scheduler's few warps get in each other's way long before it is full. Each meets the queue
    // that the others make.
    double scheduler = 0, warps = fmax(block->scheduler_warps * blocks, 1);
    for (Unit unit = FIRST_SCHEDULER_UNIT; unit < UNIT_COUNT; unit++)
        scheduler = MAX(block->busy[unit] * blocks, scheduler);
    double own = block->scheduler_queue * scheduler / warps, rivals = scheduler * (1 - 1 / warps);
    double growth = blocks * (block->dram_growth * block->busy[UNIT_DRAM] +
                              block->l2_growth * block->busy[UNIT_L2]);
    double rate = 1 / fmax(life, least);
    for (int step = 0; step < 12; step++) {
        double excess = (life + growth * rate) * rate - 1, slope = life + 2 * growth * rate;
        double crowding = 1 / (1 - rivals * rate), queued = own * rivals * rate * crowding;
        excess += queued * rate;
        slope += queued * (1 + crowding);
        for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
            // Waiting for its own warps is already part of a block's life.
            double others = unit_traits[unit].is_shared ? 1 : 1 - 1 / blocks;
            double load = block->busy[unit] * blocks * rate;
            double held =
                load > SLIGHT_LOAD ? others * __builtin_powi(load, block->abruptness[unit]) : 0;
            excess += held;
            slope += held * block->abruptness[unit] / rate;
        }
        if (excess < 1e-5)
            break;
        rate -= excess / slope;
    }
    return 1 / rate;
}

// The busiest SM runs `rounds` blocks, `resident` at a time. `longest` is as in Imbalance.
static double launch_cycles(const MeanBlock *block, double rounds, double resident, double longest)
{
    double full_waves = floor(rounds / resident), rest = rounds - full_waves * resident;
    double cycles = full_waves * wave_cycles(block, resident);
    if (rest > 0)
        cycles += wave_cycles(block, rest);
    // A block that is longer than the rest ends alone, the more so the later it starts.
    if (longest > 0) {
        double alone = wave_cycles(block, 1), work = alone - block->idle;
        double late_share = 1 - resident / rounds;
        cycles = fmax(cycles + late_share * longest * work, alone + longest * work);
    }
    return cycles;
}

// What the SM that happens to get the heaviest blocks takes beyond a mean one. `mean_rounds` is the
// blocks of a mean SM. Where a few blocks have nearly all the work, only those count.
static double unlucky_cycles(const Device *device, const MeanBlock *block,
                             const Imbalance *imbalance, double mean_rounds, double resident)
{
    double weight = 1 + imbalance->spread * imbalance->spread; // of a block that counts
    double at_once = fmin(mean_rounds / weight, resident);
    double excess = fmin(device->unlucky_deviations * imbalance->spread * sqrt(weight * at_once),
                         imbalance->heaviest * resident);
    // Later waves go to the SMs that are free, and so make up for heavy blocks before them.
    excess *= 1 - imbalance->after_longest * (1 - at_once * weight / mean_rounds);
    excess -= ceil(mean_rounds) - mean_rounds;
    if (excess <= 0)
        return 0;
    MeanBlock heavy = *block;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        heavy.busy[unit] *= unit_traits[unit].is_shared ? 1 : 1 + excess / resident;
    heavy.life += (block->life - block->idle) * fmin(excess / resident, imbalance->longest);
    return wave_cycles(&heavy, resident) - wave_cycles(block, resident);
}

// A warp stays with one scheduler, and some may have one more than the rest.
static void share_among_schedulers(MeanBlock *block, double resident)
{
    double warps = block->scheduler_warps * resident;
    for (Unit unit = FIRST_SCHEDULER_UNIT; unit < UNIT_COUNT; unit++)
        block->busy[unit] *= ceil(warps - 1e-6) / warps;
}

// What the longest warp takes beyond a mean one, with its SM nearly to itself. A repair that evens
// out the warps shortens it in proportion.
static double long_warp_cycles(const Device *device, const Workload *workload)
{
    const LongWarp *long_warp = &workload->long_warp;
    if (long_warp->lead <= 0)
        return 0;
    Workload alone = {.launches = 1, .blocks = 1, .block = workload->block};
    cost_add(&alone.cost, &long_warp->cost,
             fmin(imbalance_lead(&workload->imbalance) / long_warp->lead, 1) / workload->launches);
    Demand demand = demand_of(device, &alone, 1, 1, 0);
    double cycles = demand.compute + demand.memory + demand.barriers;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        if (!unit_traits[unit].is_shared)
            cycles = fmax(cycles, demand.busy[unit] * workload_long_warps(workload));
    return cycles;
}

// As launch_cycles, where the longest warp's lead is known to take `lead_cycles`. Every block's
// life already holds the part of that lead which is in_block.
static double cycles_with_long_warp(const MeanBlock *block, double rounds, double resident,
                                    const Imbalance *imbalance, double lead_cycles)
{
    double own_share = 1 - imbalance->in_block / fmax(imbalance_lead(imbalance), 1e-9);
    return fmax(launch_cycles(block, rounds, resident, 0) +
                    (1 - resident / rounds) * own_share * lead_cycles,
                block->life - block->late + lead_cycles);
}

// Cycles lost to filling and draining the SMs: the first wave's warps all wait at once, for their
// code and their first loads, and the last wave thins out. That is a loss only to a launch that
// could have kept its SMs' own units busy.
static double ramp(const Device *device, const MeanBlock *block, double rounds, double cycles)
{
    double busiest = 0;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        if (!unit_traits[unit].is_shared && unit != UNIT_L2_PORT)
            busiest = MAX(block->busy[unit] * rounds, busiest);
    double share = busiest / cycles;
    return share * share * (1 - 1 / rounds) *
           fmin(device->ramp_cycles, busiest * device->ramp_share);
}

static void name_bound(Estimate *result, const MeanBlock *block, bool fills_device,
                       bool has_barriers)
{
    double *limit_us = result->limit_us;
    if (!fills_device)
        limit_us[BOUND_SHORT_GRID] = limit_us[BOUND_LATENCY];
    else if (has_barriers && block->late > block->life / 2)
        limit_us[BOUND_BARRIERS] = fmax(limit_us[BOUND_BARRIERS], limit_us[BOUND_LATENCY]);
    for (Bound bound = 0; bound < BOUND_COUNT; bound++)
        if (limit_us[bound] > limit_us[result->bound])
            result->bound = bound;
    bool is_within_an_sm = result->bound > BOUND_L2 && result->bound != BOUND_ATOMICS &&
                           result->bound != BOUND_BLOCK_START && result->bound != BOUND_LAUNCH &&
                           result->bound != BOUND_LONG_WARP;
    if (!fills_device && is_within_an_sm)
        result->bound = BOUND_SHORT_GRID;
}

Estimate estimate(const Device *device, const Workload *workload)
{
    assert(device->has_model);
    Estimate result = {.bound = BOUND_LAUNCH};
    double launches = workload->launches, warps = workload_warps(workload);
    if (launches <= 0 || warps <= 0)
        return result;
    Occupancy occupancy = occupancy_of(device, workload_request(workload));
    uint32_t blocks_per_sm = MAX(occupancy.blocks, 1);

    double blocks = workload->blocks / launches;
    double rounds = fmax(ceil(blocks / device->sm_count - 1e-6), 1); // on the busiest SM
    double resident = fmin(blocks_per_sm, rounds), active_sms = blocks / rounds;
    Demand demand = demand_of(device, workload, resident * warps / workload->blocks, active_sms,
                              resident * occupancy.shared_bytes);
    result.waves = blocks / device->sm_count / blocks_per_sm;
    MeanBlock block = mean_block(
        device, workload, &demand, active_sms,
        costly_unevenness(device, &workload->imbalance, occupancy.limiter, result.waves));
    if (rounds == resident || resident == 1) // else new blocks even it out
        share_among_schedulers(&block, resident);
    result.warp_cycles = (demand.compute + demand.memory + demand.barriers) / warps;

    double us_per_cycle = launches / device->clock_mhz, *limit_us = result.limit_us;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
        Bound bound = unit_traits[unit].bound;
        if (unit == UNIT_L1 && demand.shared_memory > demand.busy[unit] / 2)
            bound = BOUND_SHARED;
        limit_us[bound] = fmax(limit_us[bound], block.busy[unit] * rounds * us_per_cycle);
    }
    limit_us[BOUND_LATENCY] = ceil(rounds / resident) * block.life * us_per_cycle;
    limit_us[BOUND_LAUNCH] = launches * device->kernel_us;
    double lead_cycles = long_warp_cycles(device, workload);
    // Where every block has such a warp, the bound is what holds up a block.
    limit_us[BOUND_LONG_WARP] = workload->imbalance.longest > 1 ? lead_cycles * us_per_cycle : 0;
    name_bound(&result, &block, blocks > device->sm_count / 2.0,
               demand.barriers > 0 || workload->crossings.waits > 0);

    double cycles =
        workload->long_warp.lead > 0
            ? cycles_with_long_warp(&block, rounds, resident, &workload->imbalance, lead_cycles)
            : launch_cycles(&block, rounds, resident, workload->imbalance.longest);
    double unlucky = unlucky_cycles(device, &block, &workload->imbalance,
                                    fmax(blocks / device->sm_count, 1), resident);
    if (unlucky > 0)
        cycles = fmax(cycles, launch_cycles(&block, rounds, resident, 0) + unlucky);
    cycles += ramp(device, &block, rounds, cycles);
    cycles = rare_limits_apply(device, workload, (Layout){rounds, resident, active_sms}, cycles,
                               &result);
    cycles += fmin(workload->cold_code / launches, device->code_fetch_instructions) *
              device->code_fetch_cycles;
    cycles += workload->cold_launches / launches * device->cold_start_cycles;
    result.us = limit_us[BOUND_LAUNCH] + cycles * us_per_cycle;
    return result;
}

double estimate_busy_share(const Device *device, const Estimate *estimated, double blocks)
{
    const double *limit_us = estimated->limit_us;
    double in_an_sm = 0;
    for (Bound bound = BOUND_L2; bound <= BOUND_TENSOR; bound++)
        in_an_sm = fmax(in_an_sm, limit_us[bound]);
    return fmax(limit_us[BOUND_DRAM], in_an_sm * fmin(blocks / device->sm_count, 1)) /
           estimated->us;
}

Roofline estimate_roofline(const Device *device, const Cost *cost, double us)
{
    const MachineCounts *machine = &cost->machine;
    double tensor_flops = 0, tensor_cycles = demand_tensor_cycles(device, machine, 1);
    for (TensorType type = 0; type < TENSOR_TYPE_COUNT; type++)
        tensor_flops += machine->tensor_flops[type];
    // A fused multiply-add is two operations, and four on a half2.
    const struct {
        const char *name;
        double flops, per_cycle;
    } precisions[] = {
        {"fp32", machine->flops32, 2 * device->fp32_lanes},
        {"fp64", machine->flops64, 2 * device->fp64_lanes},
        {"fp16", machine->flops16, 4 * device->half_lanes},
        {"tensor", tensor_flops,
         tensor_cycles > 0 ? tensor_flops / tensor_cycles : device->tensor_flops},
    };
    size_t slowest = 0;
    for (size_t i = 1; i < COUNT_OF(precisions); i++)
        if (precisions[i].flops * precisions[slowest].per_cycle >
            precisions[slowest].flops * precisions[i].per_cycle)
            slowest = i;
    double flops = precisions[slowest].flops;
    double bytes = cost->counters.dram_read_bytes + cost->counters.dram_write_bytes;
    return (Roofline){
        .precision = precisions[slowest].name,
        .flops_per_byte = flops / fmax(bytes, SECTOR_BYTES),
        .gflops = us > 0 ? flops / us / 1e3 : 0,
        .gbps = us > 0 ? bytes / us / 1e3 : 0,
        .peak_gflops = precisions[slowest].per_cycle * device->sm_count * device->clock_mhz / 1e3,
        .peak_gbps = device->dram_gbps,
    };
}
