// Sums the recorded accesses of each buffer.
#include "rules/kernel/shared/traffic.h"

const ArrayTraffic *traffic_by_buffer(const Sketch *sketch)
{
    const ProfileGroup *group = sketch->group;
    ArrayTraffic *all = ARENA_ARRAY(sketch->arena, ArrayTraffic, group->buffers.count + 1);
    ARRAY_EACH (site, &sketch->sites) {
        const ProfileSite *recorded = site->recorded;
        if (!site_accesses(site, PTX_GLOBAL))
            continue;
        ArrayTraffic *traffic = &all[sketch_buffer_place(sketch, site)];
        *(recorded->kind == ACCESS_LOAD ? &traffic->loaded : &traffic->stored) +=
            site_lane_bytes(site);
        traffic->touched += recorded->cost.counters.footprint_bytes;
    }
    // The footprint comes from a sample of lines, which can miss a small buffer.
    for (size_t i = 0; i < group->buffers.count; i++)
        if (all[i].touched <= 0)
            all[i].touched = MIN((double)group->buffers.items[i].size * group->workload.launches,
                                 all[i].loaded + all[i].stored);
    return all;
}

double traffic_uses(const ArrayTraffic *traffic)
{
    return traffic->touched > 0 ? MAX(traffic->loaded, traffic->stored) / traffic->touched : 1;
}
