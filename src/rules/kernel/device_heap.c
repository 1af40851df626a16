// device-heap: threads call malloc and free, or new and delete. Priced as the same accesses to
// memory that was set aside before the launch.
#include "rules/kernel/shared/sketch.h"

static bool releases(const SketchSite *site)
{
    return text_equal(ptx_callee(site->step->instruction)->name, "free");
}

// A thread's own array is laid out so that a warp's accesses coalesce.
static void use_own_array(Sketch *sketch, SketchSite *site)
{
    Cost better = *site->cost;
    if (site_sectors(site) > site_ideal_sectors(site))
        cost_coalesce(&better);
    sketch_replace(sketch, site, &better);
}

static bool find_device_heap(Sketch *sketch)
{
    if (sketch->workload.cost.machine.heap_calls <= 0)
        return false;
    double taken = 0, given = 0;
    ARRAY_EACH (site, &sketch->sites) {
        double threads = site->cost->machine.heap_threads;
        if (threads <= 0 || !ptx_uses_heap(site->step->instruction))
            continue;
        *(releases(site) ? &given : &taken) += threads;
        site->blame = releases(site) ? threads / 2 : threads; // the repair starts at the allocation
        sketch_scale(sketch, site, 0);
    }
    if (!sketch_culprit(sketch))
        return false;
    bool is_scratch = taken > 0 && given > taken / 2;
    ARRAY_EACH (site, &sketch->sites)
        if (is_scratch && site_is_global(site) && sketch_buffer(sketch, site) &&
            sketch_buffer(sketch, site)->kind == BUFFER_HEAP)
            use_own_array(sketch, site);
    Finding *finding = &sketch->finding;
    finding->message = taken > 0 ? "threads allocate from the device heap, where they take turns"
                                 : "threads free to the device heap, where they take turns";
    finding->counted = SAY("%s allocation%s and %s release%s", COUNT(taken), taken == 1 ? "" : "s",
                           COUNT(given), given == 1 ? "" : "s");
    finding->help = is_scratch
                        ? "declare an array of the largest size that is needed, or give each "
                          "thread a slice of one buffer from `cudaMalloc`"
                        : "take the pieces from one buffer from `cudaMalloc`, by the thread's "
                          "index or with `atomicAdd` on a counter, and free them all at once";
    finding->has_subject = true;
    finding->subject = SOURCE_CALL;
    finding->subject_name = taken > 0 ? "malloc" : "free";
    return true;
}

const Rule rule_device_heap = {
    .name = "device-heap",
    .summary = "malloc or new in a kernel",
    .group = GROUP_MEMORY,
    .in_kernel = find_device_heap,
    .threshold = THRESHOLD_COUNTED,
};
