// A floor is the time model's demand with no latency, no queue and no idle SM.
#include "model/floor.h"

#include "model/demand.h"

#include <limits.h>
#include <math.h>

// The model's rate is that of a copy. A kernel that only reads, or only writes, does better.
static double peak_dram_gbps(const Device *device)
{
    const double transfers_per_cycle = 2;
    double bytes_per_us =
        transfers_per_cycle * device->memory_clock_mhz * device->memory_bus_bits / CHAR_BIT;
    return fmax(bytes_per_us / 1e3, device->dram_gbps);
}

static Demand spread_demand(const Device *device, const Workload *workload)
{
    return demand_of(device, workload, 1, device->sm_count, 0);
}

// At best, L2 serves reads and writes at the same time.
static double least_l2_cycles(const Device *device, const Workload *workload)
{
    Workload reads = *workload, writes = *workload;
    reads.cost.counters.l2_write_sectors = writes.cost.counters.l2_read_sectors = 0;
    return fmax(spread_demand(device, &reads).busy[UNIT_L2],
                spread_demand(device, &writes).busy[UNIT_L2]);
}

Floor floor_of(const Device *device, const Workload *workload)
{
    Demand demand = spread_demand(device, workload);
    demand.busy[UNIT_L2] = least_l2_cycles(device, workload);
    demand.busy[UNIT_BLOCK_START] = 0; // another grid has fewer
    demand.busy[UNIT_DRAM] *= device->dram_gbps / peak_dram_gbps(device);
    Floor busiest = {0, BOUND_LAUNCH};
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
        double us = demand.busy[unit] / device->clock_mhz /
                    (unit_traits[unit].is_shared ? 1 : device->sm_count);
        if (us > busiest.us)
            busiest = (Floor){us, unit_traits[unit].bound};
    }
    double start_us = workload->launches * device->kernel_us;
    return (Floor){start_us + busiest.us, busiest.us > start_us / 2 ? busiest.bound : BOUND_LAUNCH};
}
