// mapped-memory: a kernel works in pinned host memory, so whatever misses L1 crosses the link.
// Priced as the same accesses in device memory, and one copy each way for all the launches.
#include "model/timeline.h"
#include "rules/kernel/shared/sketch.h"

#include <math.h>

// How the launches use one of the host's buffers.
typedef struct HostUse {
    double touched; // bytes, summed over launches
    bool is_scattered, is_read, is_written;
    bool is_signal; // the host may look at it, or change it, while the kernel runs
} HostUse;

static double link_bytes(const Counters *counters)
{
    return counters->host_read_bytes + counters->host_write_bytes;
}

static const HostUse *find_uses(const Sketch *sketch)
{
    HostUse *uses = ARENA_ARRAY(sketch->arena, HostUse, sketch->group->buffers.count + 1);
    ARRAY_EACH (site, &sketch->sites) {
        if (link_bytes(&site->cost->counters) <= 0)
            continue;
        const PtxInstruction *instruction = site->step->instruction;
        HostUse *use = &uses[sketch_buffer_place(sketch, site)];
        use->touched += site->cost->counters.footprint_bytes;
        use->is_scattered |= site->step->address->traits & PTX_FROM_GATHER ||
                             site_sectors(site) > 2 * site_ideal_sectors(site);
        use->is_read |= site->recorded->kind != ACCESS_STORE;
        use->is_written |= access_modifies(site->recorded->kind);
        use->is_signal |=
            ptx_has(instruction, PTX_MOD_VOLATILE) || ptx_has(instruction, PTX_MOD_SYS);
    }
    return uses;
}

static void move_to_device(Sketch *sketch, SketchSite *site)
{
    Cost better = *site->cost;
    Counters *counters = &better.counters;
    site->blame = link_bytes(counters) + counters->host_packets * SECTOR_BYTES;
    if (counters->host_read_bytes > 0) {
        counters->dram_read_bytes = fmin(counters->footprint_bytes, counters->host_read_bytes);
        counters->dram_trips =
            counters->l2_trips * counters->dram_read_bytes / counters->host_read_bytes;
    } else {
        counters->dram_write_bytes = fmin(counters->footprint_bytes, counters->host_write_bytes);
    }
    counters->host_read_bytes = counters->host_write_bytes = counters->host_packets = 0;
    counters->host_trips = counters->host_atomic_queue = 0;
    sketch_replace(sketch, site, &better);
}

// A copy cannot leave out the gaps between scattered accesses.
static double copies_us(const Sketch *sketch, const HostUse *uses)
{
    double us = 0;
    for (size_t i = 0; i < sketch->group->buffers.count; i++) {
        double size = (double)sketch->group->buffers.items[i].size;
        Call copy = {EVENT_COPY, .from = PLACE_PINNED,
                     .bytes =
                         (uint64_t)(uses[i].is_scattered ? size : fmin(uses[i].touched, size))};
        if (!uses[i].is_signal)
            us += (uses[i].is_read + uses[i].is_written) *
                  (sketch->device->copy_call_us + timeline_device_us(sketch->device, &copy));
    }
    return us;
}

static bool find_mapped_memory(Sketch *sketch)
{
    Counters all = sketch->workload.cost.counters;
    if (link_bytes(&all) <= 0)
        return false;
    double before_us = sketch_us(sketch), launches = sketch->workload.launches;
    const HostUse *uses = find_uses(sketch);
    ARRAY_EACH (site, &sketch->sites)
        if (link_bytes(&site->cost->counters) > 0 && sketch_buffer(sketch, site) &&
            !uses[sketch_buffer_place(sketch, site)].is_signal)
            move_to_device(sketch, site);
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    double alone_us = sketch_us(sketch), copy_us = copies_us(sketch, uses);
    sketch->added_us += copy_us;

    Finding *finding = &sketch->finding;
    sketch_show(sketch, site);
    finding->message_phrases = PHRASES(
        {"this array", "`{array}`"}, {" is in the host's memory, so it is reached over the link"});
    finding->counted = SAY("about %s cross the link, in %s packets",
                           text_bytes(sketch->arena, link_bytes(&all)), ROUGH(all.host_packets));
    finding->help = launches > 1 ? "keep it in memory from `cudaMalloc`, and `cudaMemcpy` it only "
                                   "when the host has changed it or needs it"
                                 : "give the kernel memory from `cudaMalloc`, and `cudaMemcpy` "
                                   "the data there and the results back";
    finding->caveat =
        SAY("the estimate includes %s for copying it once", text_time(sketch->arena, copy_us));
    if (launches > 1) {
        double each_time = before_us / (alone_us + fmin(launches * copy_us, before_us));
        finding->caveat =
            each_time > 1.05
                ? SAY("%s; copied at every launch, it gains %.1fx", finding->caveat, each_time)
                : SAY("%s; copied at every launch, it gains nothing", finding->caveat);
        sketch->standing = finding_level(each_time, false) == LEVEL_WARNING ? STANDING_MISTAKE
                                                                            : STANDING_TRADE_OFF;
    }
    return true;
}

const Rule rule_mapped_memory = {
    .name = "mapped-memory",
    .summary = "a kernel works in the host's memory",
    .group = GROUP_MEMORY,
    .in_kernel = find_mapped_memory,
    .threshold = THRESHOLD_ADVICE,
};
