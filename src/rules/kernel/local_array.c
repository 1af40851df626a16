// local-array: a thread's array is indexed at run time, so it lives in local memory. Priced as
// registers where all threads share the index, and as shared memory where they do not.
#include "rules/kernel/shared/sketch.h"

static bool find_local_array(Sketch *sketch)
{
    // Stores alone are the arguments of a call such as printf.
    if (sketch->workload.cost.counters.local_load_requests <= 0)
        return false;
    ARRAY_EACH (site, &sketch->sites) {
        const Counters *counters = &site->cost->counters;
        double requests = counters->local_load_requests + counters->local_store_requests;
        if (requests <= 0)
            continue;
        // An index that all threads share becomes a constant once the loop is unrolled. Any other
        // costs a column of shared memory for each thread, which never conflicts.
        Cost better = {0};
        if (site->step->address->traits & PTX_FROM_THREAD)
            cost_add_shared(&better, requests, requests * MAX(1, site->recorded->bytes / 4.0));
        site->blame = counters->local_load_sectors + counters->local_store_sectors;
        sketch_replace(sketch, site, &better);
    }
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    Counters all = sketch_blamed_cost(sketch).counters;
    sketch_show(sketch, site);
    sketch->finding.message =
        "an array indexed at run time lives in local memory, not in registers";
    sketch->finding.counted = SAY("%s requests and %s sectors, for %s a thread",
                                  COUNT(all.local_load_requests + all.local_store_requests),
                                  COUNT(all.local_load_sectors + all.local_store_sectors),
                                  text_bytes(sketch->arena, sketch->kernel->resources.local_bytes));
    sketch->finding.help =
        "index it only with constants (unroll the loop, and select the element), "
        "or give each thread a column of shared memory";
    return true;
}

const Rule rule_local_array = {
    .name = "local-array",
    .summary = "a thread's array lives in local memory",
    .group = GROUP_MEMORY,
    .place = 11,
    .in_kernel = find_local_array,
    .threshold = THRESHOLD_COUNTED,
};
