// Arithmetic on counters, costs and workloads. A cost is only doubles, so it is added and scaled as
// one array.
#include "model/workload.h"

#include "support/bits.h"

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

double imbalance_lead(const Imbalance *imbalance)
{
    return (1 + imbalance->in_block) * (1 + imbalance->longest) - 1;
}

Crossings crossings_part(const Crossings *all, double count)
{
    double total = all->device_fences + all->system_fences + all->waits;
    double share = total > 0 ? count / total : 0;
    return (Crossings){share * all->device_fences, share * all->system_fences, share * all->waits,
                       share * all->turns};
}

double workload_warps(const Workload *workload)
{
    return workload->blocks * (double)divide_up(dim3_volume(workload->block), WARP_SIZE);
}

double workload_long_warps(const Workload *workload)
{
    double warps = (double)divide_up(dim3_volume(workload->block), WARP_SIZE);
    double lead = imbalance_lead(&workload->imbalance);
    return lead > 0 ? MIN(MAX(workload->imbalance.heaviest * warps / lead, 1), warps) : 1;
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
