// Finds the loads that would fit in constant memory, and prices the address arithmetic that a moved
// load no longer needs.
#include "rules/kernel/shared/moved_loads.h"

double loads_requests(const Sketch *sketch)
{
    return MAX(sketch->workload.cost.counters.global_load_requests, 1);
}

const double *loads_uniform_bytes(const Sketch *sketch)
{
    double *bytes = ARENA_ARRAY(sketch->arena, double, sketch->group->buffers.count + 1);
    ARRAY_EACH (site, &sketch->sites)
        if (site_is_global(site))
            bytes[sketch_buffer_place(sketch, site)] +=
                (double)site->recorded->executed.enabled_warps * site->recorded->bytes;
    return bytes;
}

bool loads_is_table(const Sketch *sketch, const SketchSite *site, const double *uniform)
{
    const ProfileBuffer *buffer = sketch_buffer(sketch, site);
    if (!site_is_global_load(site) || !buffer || buffer->written ||
        site->cost->counters.uniform_requests < site_requests(site))
        return false;
    uint32_t room = sketch->device->constant_working_set_bytes;
    if (buffer->size <= room)
        return true;
    // Of a larger buffer, it may read a small part that is the same for the whole grid.
    return !(site->step->address->traits & (PTX_FROM_POSITION | PTX_FROM_LOAD)) &&
           uniform[site->recorded->buffer] <= room * workload_warps(&sketch->group->workload);
}

void loads_drop_addressing(Sketch *sketch, double share)
{
    ARRAY_EACH (site, &sketch->sites)
        if (site->step->makes_address && !site->step->makes_data &&
            code_loop(site->step) != PTX_NO_BLOCK)
            sketch_scale(sketch, site, 1 - share);
}
