// Works out each limit, in cycles for a mean launch.
#include "model/rare_limits.h"

#include "support/bits.h"

#include <math.h>

enum { ABRUPTNESS = 8 }; // a limit tells once it is within about a fifth of the other time

// The longest chain of waits for the host's memory in a warp, if `warps` share the cost.
static double host_waits(const Cost *cost, double warps)
{
    return fmin(cost->counters.host_trips, cost->machine.waits[PIPE_GLOBAL]) / warps;
}

static double link_cycles(const Device *device, const Workload *workload, double waves)
{
    const Counters *counters = &workload->cost.counters;
    double reads = counters->host_read_bytes, writes = counters->host_write_bytes;
    double bytes = fmax(fmax(reads, writes), (reads + writes) / (2 * device->mapped_duplex_share));
    double busy_ns = fmax(bytes / (device->pinned_gbps * device->mapped_share),
                          counters->host_packets * device->mapped_packet_ns);
    double waits = fmax(waves * host_waits(&workload->cost, workload_warps(workload)),
                        host_waits(&workload->long_warp.cost, workload->launches));
    waits = fmax(waits, counters->host_atomic_queue / workload->launches);
    return fmax(busy_ns / workload->launches, waits * device->mapped_latency_ns) *
           device->clock_mhz / 1e3;
}

// A warp's lanes take turns in the allocator, and each turn grows with the square root of the warps
// that are in it too. With very many, the device serves them at a fixed rate.
static double heap_cycles(const Device *device, const Workload *workload, double resident_warps)
{
    double calls = workload->cost.machine.heap_calls / workload->launches;
    double lanes = workload->cost.machine.heap_threads / workload->launches;
    if (calls <= 0)
        return 0;
    double callers = fmax(fmin(calls / 2, resident_warps), 1); // most allocate, and then free
    double turns = (calls * device->heap_call_us + lanes * device->heap_lane_us) / sqrt(callers);
    double queue = calls * device->heap_queue_us + lanes * device->heap_lane_queue_us;
    return hypot(turns, queue) * device->clock_mhz;
}

// Warps that run side by side share each fetch, as long as they are few enough to stay together.
static double fetch_cycles(const Device *device, const Workload *workload, Layout layout)
{
    const MachineCounts *machine = &workload->cost.machine;
    double far = fmin(machine->far_code_misses, machine->code_misses);
    double stream =
        (machine->code_misses - far) * device->code_near_cycles + far * device->code_far_cycles;
    double warps = workload_warps(workload);
    // Code that no cache holds yet comes from DRAM, but for its start.
    double cold = fmin(workload->cold_code / workload->launches, machine->code_misses / warps);
    double late = fmin(cold - device->code_preloaded_instructions, device->code_cold_instructions);
    double delay =
        late > 0 ? late * fmax(device->code_cold_cycles - stream / machine->code_misses, 0) : 0;
    stream +=
        fmin(machine->far_code_jumps, far) * device->l2_cycles; // nothing is fetched ahead there
    return fmax(ceil(layout.rounds / layout.resident) * stream / warps + delay,
                layout.rounds * machine->code_misses / workload->blocks *
                    device->code_miss_issue_cycles / device->schedulers_per_sm);
}

// Each block hands over to the next through the word that all the waiting ones poll.
static double turn_cycles(const Device *device, const Workload *workload, Layout layout)
{
    const Crossings *crossings = &workload->crossings;
    if (crossings->turns <= 0)
        return 0;
    double fenced = fmin(crossings->device_fences / crossings->turns, 1);
    double polls_ns =
        layout.resident * layout.active_sms * device->atomic_address_ns * device->atomic_slice_turn;
    return workload->blocks / workload->launches * crossings->turns *
           hypot(device->grid_wait_cycles + fenced * device->fence_cycles,
                 polls_ns * device->clock_mhz / 1e3);
}

double rare_limits_apply(const Device *device, const Workload *workload, Layout layout,
                         double cycles, Estimate *result)
{
    double warps =
        layout.resident * layout.active_sms * workload_warps(workload) / workload->blocks;
    const struct {
        Bound bound;
        double cycles;
    } limits[] = {
        {BOUND_HOST_LINK, link_cycles(device, workload, ceil(layout.rounds / layout.resident))},
        {BOUND_BARRIERS, turn_cycles(device, workload, layout)},
        {BOUND_HEAP, heap_cycles(device, workload, warps)},
        {BOUND_CODE_FETCH, fetch_cycles(device, workload, layout)},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (limits[i].cycles <= 0)
            continue;
        double *limit_us = &result->limit_us[limits[i].bound];
        *limit_us = fmax(*limit_us, limits[i].cycles * workload->launches / device->clock_mhz);
        if (limits[i].cycles > cycles)
            result->bound = limits[i].bound;
        double longer = fmax(cycles, limits[i].cycles), shorter = fmin(cycles, limits[i].cycles);
        cycles = longer * pow(1 + pow(shorter / longer, ABRUPTNESS), 1.0 / ABRUPTNESS);
    }
    return cycles;
}
