// A cost is only doubles, so it is added and scaled as one array. A repair changes one counter, and
// moves those that follow from it, down through the caches.
#include "model/workload.h"

#include "device/access.h"
#include "support/bits.h"

#include <math.h>

enum { COST_FIGURES = sizeof(Cost) / sizeof(double) };

typedef union Figures {
    Cost cost;
    double all[COST_FIGURES];
} Figures;

void counters_add(Counters *restrict total, const Counters *restrict part, double times)
{
#define X(name, meaning) total->name += times * part->name;
    COUNTERS(X)
#undef X
}

void counters_scale_dram(Counters *counters, double factor)
{
    counters->dram_read_bytes *= factor;
    counters->dram_write_bytes *= factor;
    counters->dram_scattered_bytes *= factor;
}

void cost_add(Cost *total, const Cost *part, double times)
{
    Figures sum = {*total}, added = {*part};
    for (size_t i = 0; i < COST_FIGURES; i++)
        sum.all[i] = MAX(sum.all[i] + times * added.all[i], 0);
    *total = sum.cost;
}

void cost_scale(Cost *cost, double factor)
{
    Cost scaled = {0};
    cost_add(&scaled, cost, factor);
    *cost = scaled;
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

// Lanes that sit together also fetch together, so DRAM moves no more than L2 is asked for.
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
        follow_with_dram(counters, waste_kept > 0 ? 0.5 : 1);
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
    cost_coalesce(cost);
    Counters *counters = &cost->counters;
    counters->dram_read_bytes = fmin(counters->dram_read_bytes, counters->footprint_bytes);
    counters->dram_write_bytes = fmin(counters->dram_write_bytes, counters->footprint_bytes);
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

Crossings crossings_part(const Crossings *all, double count)
{
    double total = all->device_fences + all->system_fences + all->waits;
    double share = total > 0 ? count / total : 0;
    return (Crossings){share * all->device_fences, share * all->system_fences, share * all->waits};
}

void workload_replace(Workload *workload, const Cost *before, const Cost *after)
{
    cost_add(&workload->cost, after, 1);
    cost_add(&workload->cost, before, -1);
}

static double warps_of(Dim3 block)
{
    return (double)divide_up(dim3_volume(block), WARP_SIZE);
}

double workload_warps(const Workload *workload)
{
    return workload->blocks * warps_of(workload->block);
}

OccupancyRequest workload_request(const Workload *workload)
{
    return (OccupancyRequest){
        .threads = (uint32_t)dim3_volume(workload->block),
        .registers = workload->resources.registers,
        .shared_bytes = workload->resources.shared_bytes + workload->dynamic_shared_bytes,
        .barriers = workload->resources.barriers,
    };
}

// The same lanes in another number of warps: what each warp does scales, and the bytes do not.
static void repack(Cost *cost, double factor)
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
        repack(&workload->cost, workload->blocks > workload->launches ? new_warps / old_warps : 1);
}

#define X(name, ...) #name,
const char *const cost_counter_names[NAMED_COUNTER_COUNT] = {INSTRUCTION_COUNTERS(X) COUNTERS(X)};
#undef X
#define X(name, meaning) [NAMED_##name] = true,
const bool cost_counter_is_estimated[NAMED_COUNTER_COUNT] = {ESTIMATED_COUNTERS(X)};
#undef X

void cost_named_counters(const Cost *cost, double values[NAMED_COUNTER_COUNT])
{
    const MachineCounts *machine = &cost->machine;
    Counters counters = cost->counters;
    counters.local_load_requests += machine->spill_loads;
    counters.local_store_requests += machine->spill_stores;
    counters.local_load_sectors += machine->spill_load_sectors;
    counters.local_store_sectors += machine->spill_store_sectors;
#define X(name, member) values[NAMED_##name] = machine->member;
    INSTRUCTION_COUNTERS(X)
#undef X
#define X(name, meaning) values[NAMED_##name] = counters.name;
    COUNTERS(X)
#undef X
}
