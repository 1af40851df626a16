// Estimates each group of launches again with all its data passing through DRAM. A tiny kernel's
// time is its start-up and its latency either way, so nothing is said about it.
#include "report/l2_fit.h"

#include "support/bits.h"
#include "support/text.h"

static const double LEAST_SLOWDOWN = 1.25; // a smaller one is within the model's error
static const double LEAST_SHARE = 0.1;     // of all kernels' time

// What a launch touches first by a load comes from DRAM, and what it stores goes back there.
static double time_through_dram(const Device *device, const ProfileGroup *group)
{
    double read = 0;
    ARRAY_EACH (site, &group->sites)
        read += site->kind == ACCESS_STORE ? 0 : site->cost.counters.footprint_bytes;
    Workload workload = group->workload;
    Counters *counters = &workload.cost.counters;
    double written = MIN(counters->global_store_sectors * SECTOR_BYTES, counters->footprint_bytes);
    counters->dram_read_bytes = MAX(counters->dram_read_bytes, read);
    counters->dram_write_bytes = MAX(counters->dram_write_bytes, written);
    return estimate(device, &workload).us;
}

uint64_t l2_fit_bytes(const Device *device, const ProfileKernel *kernel)
{
    double now_us = 0, larger_us = 0, most_bytes = 0;
    ARRAY_EACH (group, &kernel->groups) {
        if (!group->sites.count)
            continue;
        double us = estimate(device, &group->workload).us;
        double bytes = group->workload.cost.counters.footprint_bytes / group->workload.launches;
        bool fits = bytes <= device->l2_bytes;
        now_us += us;
        larger_us += fits ? time_through_dram(device, group) : us;
        most_bytes = fits ? MAX(most_bytes, bytes) : most_bytes;
    }
    return larger_us > LEAST_SLOWDOWN * now_us ? (uint64_t)most_bytes : 0;
}

const char *l2_fit_remark(Arena *arena, const Report *report)
{
    const ReportKernel *costliest = NULL;
    size_t count = 0;
    double us = 0;
    ARRAY_EACH (kernel, &report->kernels) {
        if (!kernel->bytes_in_l2)
            continue;
        count++;
        us += report_kernel_us(kernel);
        if (!costliest || report_kernel_us(kernel) > report_kernel_us(costliest))
            costliest = kernel;
    }
    if (!costliest || us < LEAST_SHARE * report_kernels_us(report))
        return NULL;
    const char *others = text_plural(arena, count - 1, "more kernel", "more kernels");
    return arena_format(
        arena,
        "the data of %s (%s)%s%s fits in L2, so times, bounds and rooflines will differ at a "
        "larger size; run your full input, with --skim if that is slow, or try --caches cold",
        costliest->name, text_bytes(arena, (double)costliest->bytes_in_l2),
        count > 1 ? " and of " : "", count > 1 ? others : "");
}
