// A launch ends when its busiest SM does. That SM runs its blocks in waves, and a wave takes the
// longer of two times: the life of a block that never queues, and the time that the busiest unit
// needs for all the wave's work. Near a tie, queues form and the wave takes longer than either.
#include "model/estimate.h"

#include "device/occupancy.h"
#include "model/access.h"
#include "support/bits.h"

#include <math.h>

#define X(constant, name, words) name,
const char *const bound_names[BOUND_COUNT] = {BOUNDS(X)};
#undef X
#define X(constant, name, words) words,
const char *const bound_words[BOUND_COUNT] = {BOUNDS(X)};
#undef X

static double pipe_cycles(double warps, double lanes)
{
    return lanes > 0 ? warps * WARP_SIZE / lanes : 0;
}

static void find_limits(const Device *device, const Workload *workload, double *limit_us)
{
    const Counters *counters = &workload->cost.counters;
    const MachineCounts *machine = &workload->cost.machine;
    const double *warps = machine->warps;
    double rounds = ceil(workload->blocks / workload->launches / device->sm_count);
    double us = rounds * workload->launches / workload->blocks / device->clock_mhz;
    double spills = (machine->spill_load_sectors + machine->spill_store_sectors) / SECTORS_PER_LINE;
    limit_us[BOUND_DRAM] =
        (counters->dram_read_bytes + counters->dram_write_bytes +
         counters->dram_scattered_bytes * (1 / device->dram_scattered_share - 1)) /
        device->dram_gbps / 1e3;
    limit_us[BOUND_L2] =
        SECTOR_BYTES / 1e3 *
        (counters->l2_read_sectors / device->l2_read_gbps +
         (counters->l2_write_sectors + machine->spill_store_sectors) / device->l2_write_gbps);
    limit_us[BOUND_L1] = us * (counters->l1_wavefronts + spills);
    limit_us[BOUND_SHARED] = us * (counters->shared_wavefronts + warps[PIPE_SHUFFLE]);
    limit_us[BOUND_CONSTANT] = us * (counters->constant_passes - counters->constant_requests) *
                               device->constant_pass_cycles;
    limit_us[BOUND_TEXTURE] = us * pipe_cycles(warps[PIPE_TEXTURE], device->texture_lanes);
    limit_us[BOUND_ATOMICS] = fmax(counters->atomic_queue * device->atomic_address_ns,
                                   (counters->global_atom_sectors + counters->global_red_sectors) *
                                       device->atomic_sector_ns) /
                              1e3;
    limit_us[BOUND_ISSUE] = us * machine->warp_instructions / device->schedulers_per_sm;
    limit_us[BOUND_FP32] = us * pipe_cycles(warps[PIPE_FP32], device->fp32_lanes);
    limit_us[BOUND_INTEGER] = us * pipe_cycles(warps[PIPE_INTEGER], device->integer_lanes);
    limit_us[BOUND_FP64] = us * pipe_cycles(warps[PIPE_FP64], device->fp64_lanes);
    limit_us[BOUND_SPECIAL] =
        us * pipe_cycles(warps[PIPE_SPECIAL] + warps[PIPE_CONVERT] + warps[PIPE_CONVERT64],
                         device->special_lanes);
    limit_us[BOUND_BLOCK_START] = workload->blocks * device->block_start_ns / 1e3;
}

Estimate estimate(const Device *device, const Workload *workload)
{
    Estimate result = {.bound = BOUND_LAUNCH};
    if (workload->launches <= 0 || workload->blocks <= 0)
        return result;
    const MachineCounts *machine = &workload->cost.machine;
    Occupancy occupancy = occupancy_of(device, workload_request(workload));
    result.blocks_per_sm = MAX(occupancy.blocks, 1);
    result.occupancy_percent = occupancy.percent;
    result.waves = workload->blocks / workload->launches / device->sm_count / result.blocks_per_sm;
    find_limits(device, workload, result.limit_us);
    result.memory_cycles =
        machine->waits[PIPE_GLOBAL] * device->dram_cycles / workload_warps(workload);
    result.warp_cycles = machine->stall_cycles / workload_warps(workload) + result.memory_cycles;
    result.limit_us[BOUND_LATENCY] = ceil(result.waves) * workload->launches *
                                     (result.warp_cycles + device->block_turnover_cycles) /
                                     device->clock_mhz;
    result.limit_us[BOUND_LAUNCH] = workload->launches * device->kernel_us;
    for (Bound bound = 0; bound < BOUND_LAUNCH; bound++) {
        result.us = fmax(result.us, result.limit_us[bound]);
        if (result.limit_us[bound] > result.limit_us[result.bound])
            result.bound = bound;
    }
    result.us += result.limit_us[BOUND_LAUNCH];
    return result;
}

Roofline estimate_roofline(const Device *device, const Cost *cost, double us)
{
    const MachineCounts *machine = &cost->machine;
    const struct {
        const char *name;
        double flops, per_cycle;
    } precisions[] = {
        {"fp32", machine->flops32, 2 * device->fp32_lanes},
        {"fp64", machine->flops64, 2 * device->fp64_lanes},
        {"fp16", machine->flops16, 4 * device->half_lanes},
        {"tensor", machine->tensor_flops, device->tensor_flops},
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
