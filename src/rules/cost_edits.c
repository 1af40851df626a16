// Edits of costs and workloads. The time model reads many of a cost's figures together, so an edit
// changes all those that would change on a GPU, down through the caches.
#include "rules/cost_edits.h"

#include "device/geometry.h"
#include "support/bits.h"

#include <math.h>

void cost_scale_instructions(Cost *cost, double factor)
{
    Counters counters = cost->counters;
    cost_scale(cost, factor);
    cost->counters = counters;
}

void cost_add_instructions(Cost *cost, MachinePipe pipe, double warps)
{
    MachineCounts *machine = &cost->machine;
    machine->warp_instructions += warps;
    machine->thread_instructions += warps * WARP_SIZE;
    machine->warps[pipe] += warps;
    machine->threads[pipe] += warps * WARP_SIZE;
    machine->stall_cycles += warps;
}

void cost_add_shared(Cost *cost, double instructions, double wavefronts)
{
    cost_add_instructions(cost, PIPE_SHARED, instructions);
    cost->counters.shared_load_instructions += instructions;
    cost->counters.shared_wavefronts += wavefronts;
    cost->counters.shared_wavefronts_ideal += wavefronts;
}

// The cycles that a warp needs to issue these instructions, were none to wait for another.
static double issue_cycles(const Device *device, const MachineCounts *machine)
{
    const double *warps = machine->warps;
    double width = (double)WARP_SIZE * device->schedulers_per_sm;
    double piped = warps[PIPE_FP64] / device->fp64_lanes +
                   (warps[PIPE_INTEGER] + warps[PIPE_MULTIPLY]) / device->integer_lanes +
                   (warps[PIPE_SPECIAL] + warps[PIPE_CONVERT]) / device->special_lanes;
    return fmax(machine->warp_instructions, width * piped);
}

void cost_interleave(const Device *device, Cost *cost, double chains)
{
    MachineCounts *machine = &cost->machine;
    machine->stall_cycles = fmin(
        machine->stall_cycles, fmax(machine->stall_cycles / chains, issue_cycles(device, machine)));
}

void cost_drop_repeats(Cost *cost, double kept)
{
    Counters was = cost->counters, *now = &cost->counters;
    cost_scale(cost, kept);
    now->l2_read_sectors = was.l2_read_sectors;
    now->l2_read_lines = was.l2_read_lines;
    now->l2_trips = MIN(was.l2_trips, now->global_load_requests);
    now->dram_trips = MIN(was.dram_trips, now->global_load_requests);
    now->dram_read_bytes = was.dram_read_bytes;
    now->dram_write_bytes = was.dram_write_bytes;
    now->dram_scattered_bytes = was.dram_scattered_bytes;
    now->host_read_bytes = was.host_read_bytes;
    now->host_write_bytes = was.host_write_bytes;
    now->host_packets = was.host_packets;
    now->host_trips = was.host_trips;
    now->footprint_bytes = was.footprint_bytes;
    now->reloaded_bytes = now->repeated_requests = 0;
}

void cost_fetch_less(Cost *cost, double kept)
{
    cost_drop_repeats(cost, kept);
    Counters *counters = &cost->counters;
    if (counters->l2_read_sectors <= counters->global_load_sectors)
        return;
    counters->l2_read_lines *= counters->global_load_sectors / counters->l2_read_sectors;
    counters->l2_read_sectors = counters->global_load_sectors;
}

void cost_set_global_waits(Cost *cost, double waits)
{
    MachineCounts *machine = &cost->machine;
    double was = machine->waits[PIPE_GLOBAL];
    machine->hit_waits = waits * (was > 0 ? machine->hit_waits / was : 1);
    machine->waits[PIPE_GLOBAL] = waits;
}

static double global_requests(const Counters *counters)
{
    return counters->global_load_requests + counters->global_store_requests +
           counters->global_atomic_requests;
}

static double global_sectors(const Counters *counters)
{
    return counters->global_load_sectors + counters->global_store_sectors +
           counters->global_atom_sectors + counters->global_red_sectors;
}

static double ideal_sectors(const Counters *counters)
{
    return counters->global_load_sectors_ideal + counters->global_store_sectors_ideal;
}

// Lanes that sit together also fetch together, so DRAM moves no more than L2 is asked for, over
// `density`: the share of each fetch that is wanted.
static void follow_with_dram(Counters *counters, double density)
{
    double before = counters->dram_read_bytes + counters->dram_write_bytes;
    counters->dram_read_bytes =
        fmin(counters->dram_read_bytes, counters->l2_read_sectors * SECTOR_BYTES / density);
    counters->dram_write_bytes =
        fmin(counters->dram_write_bytes, counters->l2_write_sectors * SECTOR_BYTES);
    double after = counters->dram_read_bytes + counters->dram_write_bytes;
    if (before > 0)
        counters->dram_scattered_bytes *= density == 1 ? 0 : after / before;
}

void cost_respread(Cost *cost, double sectors, double lines)
{
    Counters *counters = &cost->counters;
    double requests = global_requests(counters), old_sectors = global_sectors(counters);
    if (requests <= 0 || old_sectors <= 0 || sectors <= 0 || lines <= 0)
        return;
    double new_sectors = sectors * requests, factor = new_sectors / old_sectors;
    double ideal = fmin(ideal_sectors(counters), new_sectors);
    double old_waste = old_sectors - ideal_sectors(counters);
    double waste_kept = old_waste > 0 ? fmin((new_sectors - ideal) / old_waste, 1) : 1;

    counters->global_load_sectors *= factor;
    counters->global_store_sectors *= factor;
    counters->global_atom_sectors *= factor;
    counters->global_red_sectors *= factor;
    counters->l1_wavefronts = fmax(counters->l1_wavefronts * fmin(waste_kept, factor),
                                   fmax(requests, ideal / SECTORS_PER_LINE));
    counters->l1_lines = lines * requests;
    counters->l2_write_sectors =
        factor > 1 ? counters->l2_write_sectors * factor
                   : fmin(counters->l2_write_sectors, counters->global_store_sectors);
    counters->l2_write_lines = counters->l2_write_sectors * lines / sectors;
    counters->l2_partial_lines =
        fmin(counters->l2_partial_lines * waste_kept, counters->l2_write_lines);
    // L1 was already serving part of the waste, so the misses fall by less than the sectors do.
    counters->l2_read_sectors =
        factor > 1 ? counters->l2_read_sectors * factor
                   : fmin(counters->l2_read_sectors, counters->global_load_sectors);
    counters->l2_read_lines = counters->l2_read_sectors * lines / sectors;
    if (factor < 1)
        follow_with_dram(counters, waste_kept > 0 ? 1.0 / FETCH_SECTORS : 1);
}

void cost_coalesce(Cost *cost)
{
    double requests = global_requests(&cost->counters);
    if (requests <= 0)
        return;
    double sectors = ideal_sectors(&cost->counters) / requests;
    cost_respread(cost, sectors, fmax(sectors / SECTORS_PER_LINE, 1));
}

void cost_localise(Cost *cost)
{
    Counters was = cost->counters, *counters = &cost->counters;
    double requests = global_requests(counters), ideal = ideal_sectors(counters);
    if (requests <= 0 || ideal <= 0)
        return;
    // Indices that are few for their buffer still leave gaps when they are in order.
    double sectors = fmax(ideal, fmin(was.footprint_bytes / SECTOR_BYTES, global_sectors(&was)));
    cost_respread(cost, sectors / requests, fmax(sectors / requests / SECTORS_PER_LINE, 1));
    double fetched = was.footprint_bytes * (1 + (FETCH_SECTORS - 1) * (1 - ideal / sectors));
    counters->dram_read_bytes = fmin(was.dram_read_bytes, fetched);
    counters->dram_write_bytes = fmin(was.dram_write_bytes, was.footprint_bytes);
    counters->dram_scattered_bytes = 0;
    if (counters->l2_read_sectors > 0)
        counters->dram_trips =
            fmin(counters->dram_trips, counters->l2_trips * counters->dram_read_bytes /
                                           (counters->l2_read_sectors * SECTOR_BYTES));
}

void cost_drop_spills(Cost *cost)
{
    const MachineCounts *machine = &cost->machine;
    double warps = machine->spill_loads + machine->spill_stores;
    if (warps <= 0 || machine->warps[PIPE_LOCAL] <= 0)
        return;
    double threads = machine->threads[PIPE_LOCAL] * warps / machine->warps[PIPE_LOCAL];
    Cost spills = {.machine = {
                       .warp_instructions = warps,
                       .thread_instructions = threads,
                       .warps[PIPE_LOCAL] = warps,
                       .threads[PIPE_LOCAL] = threads,
                       .stall_cycles = machine->stall_cycles * warps / machine->warp_instructions,
                       .waits[PIPE_LOCAL] = machine->spill_waits,
                       .spill_loads = machine->spill_loads,
                       .spill_stores = machine->spill_stores,
                       .spill_load_sectors = machine->spill_load_sectors,
                       .spill_store_sectors = machine->spill_store_sectors,
                       .spill_waits = machine->spill_waits,
                   }};
    cost_add(cost, &spills, -1);
}

void workload_replace(Workload *workload, const Cost *before, const Cost *after)
{
    cost_add(&workload->cost, after, 1);
    cost_add(&workload->cost, before, -1);
}

void cost_repack(Cost *cost, double factor)
{
    Counters *counters = &cost->counters;
    MachineCounts *machine = &cost->machine;
    double *per_warp[] = {
        &counters->global_load_requests,
        &counters->global_store_requests,
        &counters->global_atomic_requests,
        &counters->uniform_requests,
        &counters->l1_lines,
        &counters->l1_wavefronts,
        &counters->l2_trips,
        &counters->dram_trips,
        &counters->l2_read_lines,
        &counters->l2_write_lines,
        &counters->shared_wavefronts,
        &counters->shared_wavefronts_ideal,
        &machine->warp_instructions,
        &machine->taken_branches,
        &machine->stall_cycles,
        &machine->hit_waits,
        &machine->wide_products,
        &machine->operand_stalls,
        &machine->calls,
        &machine->pointer_calls,
        &machine->code_misses,
        &machine->far_code_misses,
        &machine->far_code_jumps,
        &machine->heap_calls,
    };
    for (size_t i = 0; i < COUNT_OF(per_warp); i++)
        *per_warp[i] *= factor;
    for (size_t pipe = 0; pipe < PIPE_COUNT; pipe++) {
        machine->warps[pipe] *= factor;
        machine->waits[pipe] *= factor;
    }
}

void workload_reshape(Workload *workload, Dim3 block)
{
    double old_warps = workload_warps(workload);
    double threads = workload->blocks * (double)dim3_volume(workload->block);
    workload->blocks = fmax(threads / (double)dim3_volume(block), workload->launches);
    workload->block = block;
    double new_warps = fmin(workload_warps(workload), threads);
    if (old_warps > 0)
        cost_repack(&workload->cost,
                    workload->blocks > workload->launches ? new_warps / old_warps : 1);
}
