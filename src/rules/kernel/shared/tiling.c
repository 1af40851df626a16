// Prices larger tiles. Data that only one block needs is fetched as before; the rest, less often.
#include "rules/kernel/shared/tiling.h"

#include "rules/kernel/shared/traffic.h"

// Returns the share of the load that is left.
static double fetch_less(Sketch *sketch, SketchSite *site, TileGrowth growth)
{
    const Counters *was = &site->cost->counters;
    double fresh = MIN(was->footprint_bytes / MAX(site_lane_bytes(site), 1), 1);
    double kept = fresh + (1 - fresh) / growth.fetches;
    Cost better = *site->cost;
    cost_fetch_less(&better, kept);
    // A thread's several loads go out together.
    cost_set_global_waits(&better, site->cost->machine.waits[PIPE_GLOBAL] / growth.outputs);
    sketch_replace(sketch, site, &better);
    return kept;
}

void tiling_grow(Sketch *sketch, TileGrowth growth)
{
    double loaded = 0, left = 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (site->blame > 0 || !site_is_global_load(site))
            continue;
        loaded += site_lane_bytes(site);
        left += site_lane_bytes(site) * fetch_less(sketch, site, growth);
    }
    double staged = loaded > 0 ? left / loaded : 1;
    ARRAY_EACH (site, &sketch->sites) {
        const ProfileSite *recorded = site->recorded;
        if (site->blame > 0)
            continue;
        if (site_accesses(site, PTX_SHARED) && recorded->kind == ACCESS_STORE) {
            Cost better = *site->cost;
            cost_scale(&better, staged);
            cost_set_global_waits(&better, site->cost->machine.waits[PIPE_GLOBAL] / growth.outputs);
            sketch_replace(sketch, site, &better);
        } else if (!recorded->bytes && !site->step->makes_data) {
            sketch_scale(sketch, site, site->step->makes_address ? staged : 1 / growth.outputs);
        }
    }
    Workload *workload = &sketch->workload;
    workload->blocks = MAX(workload->blocks / growth.outputs, workload->launches);
}

bool tiling_fits(const Sketch *sketch)
{
    const Device *device = sketch->device;
    OccupancyRequest request = workload_request(&sketch->workload);
    uint32_t had = workload_request(&sketch->group->workload).shared_bytes;
    return request.shared_bytes <= MAX(device->shared_bytes_per_block, had) &&
           request.registers <= device->max_registers_per_thread && sketch_can_launch(sketch);
}
