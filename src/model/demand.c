// Turns a workload's counts into cycles, one function for each part of the hardware, at the rates
// of the device's file. How those cycles overlap is for estimate.c.
#include "model/demand.h"

#include "device/geometry.h"

#include <math.h>

const UnitTraits unit_traits[UNIT_COUNT] = {
#define X(constant, bound, is_shared, abruptness) \
    {BOUND_##bound, is_shared, offsetof(Device, abruptness)},
    UNITS(X)
#undef X
};

// Local memory is laid out by the hardware, and spills are seen by no observer, so how they fare
// in the caches follows from the size of the resident threads' stacks.
typedef struct Stacks {
    double load_requests, load_sectors, store_sectors;
    double l1_miss, l2_miss; // shares of the loads
    double written_back;     // the share of the stores
} Stacks;

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

// The share of `bytes` that does not fit in `capacity`.
static double overflow(double bytes, double capacity)
{
    return bytes > capacity ? 1 - capacity / bytes : 0;
}

// The same for L2, which keeps less than its share of data that is swept through again and again.
static double thrashing(double bytes, double capacity)
{
    return overflow(bytes * bytes, capacity * capacity);
}

static Stacks find_stacks(const Device *device, const Workload *workload, double resident_warps,
                          double active_sms, double shared_bytes_per_sm)
{
    const Counters *counters = &workload->cost.counters;
    const MachineCounts *machine = &workload->cost.machine;
    Stacks stacks = {
        .load_requests = counters->local_load_requests + machine->spill_loads,
        .load_sectors = counters->local_load_sectors + machine->spill_load_sectors,
        .store_sectors = counters->local_store_sectors + machine->spill_store_sectors,
    };
    // A spilled value is wanted again soon, so only some of them are live at a time.
    double spilled = ratio(machine->spill_store_sectors, stacks.store_sectors);
    double live = 1 - spilled * (1 - device->spill_live_share);
    double warp_bytes = fmin(live * workload->resources.local_bytes * WARP_SIZE,
                             stacks.store_sectors * SECTOR_BYTES / workload_warps(workload));
    double sm_bytes = warp_bytes * resident_warps;
    stacks.l1_miss = overflow(sm_bytes, occupancy_l1_bytes(device, shared_bytes_per_sm));
    stacks.l2_miss = thrashing(sm_bytes * active_sms, device->l2_bytes * device->l2_usable_share);
    stacks.written_back =
        thrashing(sm_bytes * active_sms, device->l2_bytes * device->l2_dirty_share);
    return stacks;
}

// A compare-and-swap fails if another warp changed the word since this one read it. `overlap` is
// the chance that one of `warps` others is after the same word.
static double swap_rounds(const Device *device, double warps, double overlap)
{
    return 1 + device->swap_failure_share * fmax(warps * overlap - 1, 0);
}

typedef struct DramBytes {
    double read, written;
} DramBytes;

static DramBytes dram_bytes(const Counters *counters, const Stacks *stacks)
{
    return (DramBytes){
        counters->dram_read_bytes + stacks->load_sectors * SECTOR_BYTES * stacks->l2_miss,
        counters->dram_write_bytes + stacks->store_sectors * SECTOR_BYTES * stacks->written_back};
}

static double dram_ns(const Device *device, const Counters *counters, const Stacks *stacks)
{
    // A lone sector brings its pair, and leaves the bus idle while another row opens.
    double idle_share = 1 / (FETCH_SECTORS * device->dram_scattered_share) - 1;
    // Traffic that all goes one way never turns the bus round.
    DramBytes bytes = dram_bytes(counters, stacks);
    double one_way = fabs(bytes.read - bytes.written);
    return (bytes.read + bytes.written - one_way * (1 - 1 / device->dram_one_way_speed) +
            counters->dram_scattered_bytes * fmax(idle_share, 0)) /
           device->dram_gbps;
}

// Everything on the way to L2 travels in packets of a sector. A read's request is one; a write is
// its sectors, and one more for the byte masks if it covers any only in part. What DRAM delivers
// takes L2's time too.
static void add_l2(const Device *device, const Cost *cost, const Stacks *stacks, Demand *demand)
{
    const Counters *counters = &cost->counters;
    double missed = stacks->load_sectors * stacks->l1_miss;
    double read_sectors = counters->l2_read_sectors + missed;
    double read_lines = counters->l2_read_lines + missed / SECTORS_PER_LINE;
    double write_packets = cost->machine.spill_store_sectors +
                           fmax(counters->l2_write_sectors + counters->l2_partial_lines,
                                device->l2_line_packets * counters->l2_write_lines);
    double packet_ns = SECTOR_BYTES / device->l2_write_gbps;
    double joined = fmin(counters->l2_joined_sectors, counters->l2_read_sectors);
    double read_ns = (1 - device->l2_join_share * ratio(joined, read_sectors)) *
                     fmax(read_lines * device->l2_request_packets * packet_ns,
                          read_sectors * SECTOR_BYTES / device->l2_read_gbps);
    double fills = dram_bytes(counters, stacks).read / SECTOR_BYTES * device->l2_fill_packets;
    demand->busy[UNIT_L2] =
        ((write_packets + fills) * packet_ns + read_ns) * device->clock_mhz / 1e3;
    // An atomic that returns a value crosses the link in both directions.
    double atomic_packets = counters->global_atomic_requests + counters->global_red_sectors +
                            2 * counters->global_atom_sectors;
    demand->busy[UNIT_L2_PORT] = fmax(write_packets + read_lines + atomic_packets,
                                      read_sectors * SECTOR_BYTES / device->l2_port_bytes);
}

// Returns how many more turns warps take round their swap loops than they did on the CPU.
static double add_atomics(const Device *device, const Workload *workload, double device_warps,
                          Demand *demand)
{
    const Counters *counters = &workload->cost.counters;
    double swaps = fmin(counters->cas_sectors, counters->global_atom_sectors);
    double rounds =
        swap_rounds(device, device_warps, ratio(counters->cas_overlap, counters->cas_sectors));
    // Among rivals that come in no order, only a logarithmic few bring a new best value.
    rounds -= fmin(ratio(counters->cas_settling_sectors, counters->cas_sectors), 1) *
              (rounds - 1 - log(rounds));
    double all = counters->global_red_sectors + counters->global_atom_sectors;
    double width =
        1 + fmin(ratio(counters->atomic_wide_sectors, all), 1) * (device->atomic_wide_cost - 1);
    // A retry finds its sector in a rival's hands, and takes longer than a first try.
    double tries = device->swap_retry_cost * rounds - (device->swap_retry_cost - 1);
    double sectors =
        width * (counters->global_red_sectors +
                 device->atomic_return_cost * (counters->global_atom_sectors - swaps)) +
        device->atomic_swap_cost * swaps * tries;
    double swap_share = ratio(swaps, all);
    // The first wave reads the word before any swap has landed, so it cannot skip its own.
    double requests = counters->global_atomic_requests;
    double hasty =
        fmin(counters->cas_skipped_requests, device_warps * fmin(workload->launches, requests));
    double turns = 1 + swap_share * (tries - 1 + ratio(hasty, requests));
    double ns = fmax(sectors * device->atomic_sector_ns,
                     counters->atomic_delay * turns * device->atomic_address_ns);
    demand->busy[UNIT_ATOMICS] = ns * device->clock_mhz / 1e3;
    return swap_share * (rounds - 1) * counters->global_atomic_requests;
}

static double pipe_cycles(double warps, double lanes)
{
    return ratio(warps * WARP_SIZE, lanes);
}

double demand_tensor_cycles(const Device *device, const MachineCounts *machine, double share)
{
    double mixed = device->tensor_flops * share;
    double fp64 = 2 * device->fp64_lanes; // a fused multiply-add is two operations
    const double rates[TENSOR_TYPE_COUNT] = {
        [TENSOR_MIXED] = mixed,
        [TENSOR_HALF] = mixed * device->tensor_half_speed,
        [TENSOR_TF32] = mixed * device->tensor_tf32_speed,
        [TENSOR_FP8] = mixed * device->tensor_fp8_speed,
        [TENSOR_INT8] = mixed * device->tensor_int8_speed,
        [TENSOR_INT4] = mixed * device->tensor_int4_speed,
        [TENSOR_BIT] = mixed * device->tensor_bit_speed,
        [TENSOR_FP64] = fp64 * device->tensor_fp64_speed,
        [TENSOR_SMALL_FP64] = fp64 * device->tensor_small_fp64_speed,
    };
    double cycles = 0;
    for (TensorType type = 0; type < TENSOR_TYPE_COUNT; type++)
        cycles += ratio(machine->tensor_flops[type], rates[type]);
    return cycles;
}

static void add_pipes(const Device *device, const MachineCounts *machine, Demand *demand)
{
    const double *warps = machine->warps;
    double *busy = demand->busy;
    // A repair may have taken away the instructions that these were a part of.
    double products = warps[PIPE_MULTIPLY] + fmin(machine->wide_products, warps[PIPE_MULTIPLY]);
    double operand_stalls =
        fmin(machine->operand_stalls,
             warps[PIPE_FP32] + warps[PIPE_HALF] + warps[PIPE_INTEGER] + warps[PIPE_MULTIPLY]);
    busy[UNIT_ISSUE] = (machine->warp_instructions + operand_stalls +
                        device->fp64_issue_cycles * warps[PIPE_FP64] +
                        device->special_issue_cycles * (warps[PIPE_SPECIAL] + warps[PIPE_CONVERT]) +
                        device->branch_issue_cycles * machine->taken_branches) /
                       device->schedulers_per_sm;
    // An SM makes calls and returns one at a time, while its schedulers issue other work.
    busy[UNIT_ISSUE] =
        fmax(busy[UNIT_ISSUE], machine->calls * device->call_cycles +
                                   machine->pointer_calls * device->pointer_call_cycles);
    busy[UNIT_FP32] = fmax(pipe_cycles(warps[PIPE_FP32] + products, device->fp32_lanes),
                           pipe_cycles(warps[PIPE_HALF], device->half_lanes));
    busy[UNIT_INTEGER] =
        fmax(pipe_cycles(fmax(warps[PIPE_INTEGER], products), device->integer_lanes),
             warps[PIPE_UNIFORM] * device->uniform_cycles / device->schedulers_per_sm);
    // Where doubles are slow, their conversions use the same few units.
    bool converts_in_fp64 = device->fp64_lanes < device->special_lanes;
    busy[UNIT_FP64] = pipe_cycles(warps[PIPE_FP64] + (converts_in_fp64 ? warps[PIPE_CONVERT64] : 0),
                                  device->fp64_lanes);
    busy[UNIT_SPECIAL] = pipe_cycles(
        warps[PIPE_SPECIAL] + warps[PIPE_CONVERT] + warps[PIPE_CONVERT64], device->special_lanes);
    busy[UNIT_TENSOR] = demand_tensor_cycles(device, machine, device->tensor_share);
    busy[UNIT_TEXTURE] =
        pipe_cycles(device->texture_passes * warps[PIPE_TEXTURE], device->texture_lanes);
    busy[UNIT_BARRIERS] = warps[PIPE_BARRIER] * device->barrier_warp_cycles;
}

// How many waits are for at least one slow load. Loads issued together are waited for together, so
// a wait is as long as its slowest. Slow loads may fall among the waits at random or, as often in a
// loop, one to each; this is a weighted mean of the two.
static double slow_waits(const Device *device, double slow_requests, double requests, double waits)
{
    double chance = fmin(ratio(slow_requests, requests), 1);
    if (chance <= 0)
        return 0;
    double at_random = waits * (1 - pow(1 - chance, fmax(ratio(requests, waits), 1)));
    return (at_random + device->even_miss_odds * fmin(slow_requests, waits)) /
           (1 + device->even_miss_odds);
}

// The factor by which the slowest of a wait's fetches is later than the mean one.
static double straggling(const Device *device, double fetches, double waits)
{
    return 1 + device->straggler_share * log2(fmax(ratio(fetches, waits), 1));
}

// The waits for global memory that go beyond L1. An atomic that returns a value always does.
static double waits_beyond_l1(const Workload *workload, double waits, double atomics)
{
    const Counters *counters = &workload->cost.counters;
    double requests = counters->global_load_requests + counters->texture_requests + atomics;
    double fewest = waits * ratio(counters->l2_trips, requests);
    return fmin(fmax(counters->l2_trips * (1 - workload->joint_trips), fewest), waits);
}

static void add_memory_waits(const Device *device, const Workload *workload, const Stacks *stacks,
                             double retries, Demand *demand)
{
    const Counters *counters = &workload->cost.counters;
    const MachineCounts *machine = &workload->cost.machine;
    const double *waits = machine->waits;
    double global = waits[PIPE_GLOBAL] + waits[PIPE_TEXTURE];
    double atomics = counters->global_atom_sectors > 0 ? counters->global_atomic_requests : 0;
    double slow = waits_beyond_l1(workload, global, atomics);
    double beyond_l1 = slow + retries +
                       slow_waits(device, stacks->l1_miss * stacks->load_requests,
                                  stacks->load_requests, waits[PIPE_LOCAL]);
    double to_dram = fmin(slow_waits(device, counters->dram_trips, counters->l2_trips, slow) +
                              waits[PIPE_LOCAL] * stacks->l2_miss,
                          beyond_l1);
    demand->dram =
        to_dram * device->dram_cycles *
        straggling(device, counters->dram_read_bytes / (FETCH_SECTORS * SECTOR_BYTES), to_dram);
    demand->l2 = (beyond_l1 - to_dram) * device->l2_cycles *
                     straggling(device, counters->l2_read_sectors / FETCH_SECTORS, beyond_l1) +
                 fmin(atomics, global) * device->atomic_wait_cycles +
                 counters->global_atom_sectors * device->atomic_wait_sector_cycles;
    double traced = fmin(counters->l2_trips * (1 - workload->joint_trips), slow);
    demand->lone_trips = (demand->dram + demand->l2) *
                         fmax(ratio(traced * (1 + workload->imbalance.by_trips), slow) - 1, 0);
    double exposed = 1 - ratio(fmax(waits[PIPE_GLOBAL] - machine->hit_waits, 0), global);
    double hits = (global - slow) * exposed + waits[PIPE_LOCAL] - (beyond_l1 - slow - retries);
    // The probe's chase has an addition in each step, which the stall counts hold already.
    demand->memory = demand->dram + demand->l2 +
                     fmax(hits, 0) * fmax(device->l1_cycles - device->arithmetic_cycles, 0) +
                     waits[PIPE_TEXTURE] * (device->texture_cycles - device->l1_cycles);
}

static void add_on_chip(const Device *device, const Workload *workload, Demand *demand)
{
    const Counters *counters = &workload->cost.counters;
    const MachineCounts *machine = &workload->cost.machine;
    const double *waits = machine->waits;
    double block_warps = workload_warps(workload) / workload->blocks;
    double turns = counters->shared_cas_turns *
                   swap_rounds(device, block_warps,
                               ratio(counters->shared_cas_overlap, counters->shared_cas_turns));
    demand->shared_memory = counters->shared_wavefronts + machine->warps[PIPE_SHUFFLE] +
                            (turns - counters->shared_cas_turns) * device->shared_swap_cycles;
    demand->busy[UNIT_L1] =
        demand->shared_memory + counters->l1_wavefronts +
        (machine->spill_load_sectors + machine->spill_store_sectors + counters->l2_read_sectors) /
            SECTORS_PER_LINE;
    double replays = fmax(counters->constant_passes - counters->constant_requests, 0);
    // ptxas loads parameters and fixed elements that way too.
    double constant_passes =
        fmax(counters->constant_requests, machine->warps[PIPE_CONSTANT]) + replays;
    demand->busy[UNIT_CONSTANT] = constant_passes * device->constant_pass_cycles +
                                  counters->constant_misses * device->constant_miss_cycles;

    double extra_passes =
        fmax(counters->shared_wavefronts - machine->warps[PIPE_SHARED], 0) +
        fmax(counters->l1_wavefronts - machine->warps[PIPE_GLOBAL] - machine->warps[PIPE_LOCAL], 0);
    // Each turn of a swap loop waits twice for shared memory: to load, and to swap.
    demand->compute =
        machine->stall_cycles + machine->taken_branches * device->branch_cycles +
        (machine->calls + machine->pointer_calls) * device->call_latency_cycles +
        (waits[PIPE_SHARED] + waits[PIPE_SHUFFLE] + 2 * turns) * device->shared_cycles +
        waits[PIPE_CONSTANT] * device->constant_cycles +
        (waits[PIPE_SPECIAL] + waits[PIPE_CONVERT] + waits[PIPE_CONVERT64] + waits[PIPE_CONTROL] +
         waits[PIPE_UNIFORM] + waits[PIPE_TENSOR]) *
            device->special_cycles +
        waits[PIPE_FP64] * device->fp64_cycles + extra_passes +
        replays * device->constant_pass_cycles;
    demand->barriers =
        machine->warps[PIPE_BARRIER] *
        (device->barrier_cycles + (block_warps - PROBED_WARPS) * device->barrier_warp_cycles);
}

// Blocks that meet at a counter arrive there one by one, and each waits for them all. A short
// queue hides behind the round trip.
static double crossing_cycles(const Device *device, const Workload *workload,
                              double resident_blocks)
{
    const Crossings *crossings = &workload->crossings;
    double counted_share =
        fmin(ratio(workload->cost.counters.atomic_queue, crossings->waits * workload->blocks), 1);
    bool is_one_wave = workload->blocks / workload->launches < resident_blocks + 1;
    double queue_ns = is_one_wave ? counted_share * resident_blocks * device->atomic_address_ns : 0;
    return crossings->device_fences * device->fence_cycles +
           crossings->system_fences * device->system_fence_cycles +
           crossings->waits * hypot(device->grid_wait_cycles, queue_ns * device->clock_mhz / 1e3);
}

Demand demand_of(const Device *device, const Workload *workload, double resident_warps,
                 double active_sms, double shared_bytes_per_sm)
{
    const Cost *cost = &workload->cost;
    Demand demand = {0};
    Stacks stacks = find_stacks(device, workload, resident_warps, active_sms, shared_bytes_per_sm);
    double cycles_per_ns = device->clock_mhz / 1e3;
    demand.busy[UNIT_DRAM] = dram_ns(device, &cost->counters, &stacks) * cycles_per_ns;
    demand.busy[UNIT_BLOCK_START] = workload->blocks * device->block_start_ns * cycles_per_ns;
    add_l2(device, cost, &stacks, &demand);
    double retries = add_atomics(device, workload, resident_warps * active_sms, &demand);
    add_pipes(device, &cost->machine, &demand);
    add_memory_waits(device, workload, &stacks, retries, &demand);
    add_on_chip(device, workload, &demand);
    demand.crossings =
        crossing_cycles(device, workload,
                        resident_warps * active_sms * workload->blocks / workload_warps(workload));
    return demand;
}
