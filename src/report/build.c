// From profiles and findings to a report. The first device gives the kernels their counters and
// lines; each later one adds only its times, and its gain to a finding that is already there.
#include "report/build.h"

#include "report/l2_fit.h"
#include "report/prospects.h"
#include "report/ranks.h"
#include "report/sweep.h"
#include "rules/rule.h"
#include "support/file.h"
#include "support/text.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum { SPAN_LIMIT = 300, USUAL_THREADS = 256 };

Report *report_begin(Arena *arena, const char *subject)
{
    Report *report = ARENA_NEW(arena, Report);
    const char *here = path_absolute(arena, ".");
    *report =
        (Report){WARPLINT_VERSION, subject, .complete = true, .directory = here, .root = here};
    for (const char *folder = here; folder[1]; folder = path_folder(arena, folder))
        if (file_exists(path_join(arena, folder, ".git"))) {
            report->root = folder;
            break;
        }
    return report;
}

void report_add_problem(Arena *arena, Report *report, const char *problem)
{
    report->complete = false;
    ARRAY_EACH (known, &report->problems)
        if (text_equal(*known, problem))
            return;
    ARRAY_PUSH(arena, &report->problems, arena_string(arena, problem));
}

// ---- Kernels

static void add_counters(ReportCounters counters, const Cost *cost)
{
    double values[NAMED_COUNTER_COUNT];
    cost_named_counters(cost, values);
    for (size_t i = 0; i < NAMED_COUNTER_COUNT; i++)
        counters[i] += values[i] > 0 ? (uint64_t)llround(values[i]) : 0;
}

typedef struct LineCost {
    Location at;
    Cost cost, long_warp;
    double crossings; // its fences and waits
    double weight;
} LineCost;

// Lines overlap in time, so no split is the true one. Each gets a share in proportion to what the
// limits that it loads would take with its work alone, weighted by how near each is to binding.
static double weight_of(const Device *device, const Workload *whole, const Estimate *of_whole,
                        const LineCost *line)
{
    Workload alone = *whole, idle = *whole;
    alone.cost = line->cost;
    alone.long_warp.cost = line->long_warp;
    idle.cost = idle.long_warp.cost = (Cost){0};
    idle.crossings = (Crossings){0};
    alone.crossings = crossings_part(&whole->crossings, line->crossings / whole->blocks);
    Estimate with = estimate(device, &alone), without = estimate(device, &idle);
    double weight = 0;
    for (Bound bound = 0; bound < BOUND_COUNT && of_whole->us > 0; bound++) {
        // These two are one unit, which is named after what loads it most.
        const double *limit_us = of_whole->limit_us;
        double whole_us = bound == BOUND_L1 || bound == BOUND_SHARED
                              ? limit_us[BOUND_L1] + limit_us[BOUND_SHARED]
                              : limit_us[bound];
        weight += fmax(0, with.limit_us[bound] - without.limit_us[bound]) *
                  pow(whole_us / of_whole->us, 2);
    }
    return weight;
}

static void add_lines(Arena *arena, ReportKernel *kernel, const Device *device,
                      const ProfileGroup *group, const Estimate *whole)
{
    Arena scratch = {0};
    ARRAY(LineCost *) lines = {0};
    Map by_place = {0};
    ARRAY_EACH (site, &group->sites) {
        Location at = {site->at.file, site->at.line};
        const char *place = report_place(&scratch, at);
        LineCost *line = map_get(&by_place, place ? place : "");
        if (!line) {
            line = *ARRAY_PUSH(&scratch, &lines, ARENA_NEW(&scratch, LineCost));
            line->at = at;
            map_put(&scratch, &by_place, place ? place : "", line);
        }
        cost_add(&line->cost, &site->cost, 1);
        cost_add(&line->long_warp, &site->cost, profile_long_warp_share(site));
        line->crossings += (double)(site->executed.fences + site->executed.waits);
    }
    double total = 0;
    ARRAY_EACH (line, &lines)
        total += (*line)->weight = weight_of(device, &group->workload, whole, *line);
    ARRAY_EACH (line, &lines) {
        if (!(*line)->at.file || !(*line)->at.line)
            continue;
        ReportLine *sum = report_line(arena, kernel, (*line)->at);
        add_counters(sum->counters, &(*line)->cost);
        sum->estimated_us += total > 0 ? group->estimated_us * (*line)->weight / total : 0;
    }
    arena_free(&scratch);
}

// A kernel that never ran has no block: take the size it was built for, or else a usual one.
static OccupancyRequest request_of(const ProfileKernel *kernel, const ProfileGroup *group)
{
    const KernelResources *resources = &kernel->resources;
    uint32_t threads = resources->max_threads ? resources->max_threads : USUAL_THREADS;
    return (OccupancyRequest){
        group ? (uint32_t)dim3_volume(group->workload.block) : threads, resources->registers,
        resources->shared_bytes + (group ? group->workload.dynamic_shared_bytes : 0),
        resources->barriers};
}

static ReportTiming timing_of(const Device *device, const ProfileKernel *kernel,
                              const GroupOutlook *groups)
{
    ProfileTotals totals = profile_totals(kernel);
    const ProfileGroup *group = totals.costliest;
    ReportTiming timing = {device->name, totals.estimated_us};
    if (group && group->sites.count)
        timing.bound = bound_names[estimate(device, &group->workload).bound];
    if (group || kernel->resources.registers)
        timing.occupancy_percent = occupancy_of(device, request_of(kernel, group)).percent;
    prospects_of_timing(&timing, kernel, groups);
    return timing;
}

// Either may be null.
static const char *both_caveats(Arena *arena, const char *first, const char *second)
{
    return first && second ? arena_format(arena, "%s; %s", first, second) : first ? first : second;
}

static ReportKernel kernel_of(Arena *arena, const Device *device, const ProfileKernel *from,
                              const GroupOutlook *groups)
{
    ProfileTotals totals = profile_totals(from);
    const ProfileGroup *costliest = totals.costliest;
    OccupancyRequest request = request_of(from, costliest);
    ReportKernel kernel = {
        .symbol = from->symbol,
        .name = from->name ? from->name : from->symbol,
        .at = {from->at.file, from->at.line},
        .launches = totals.launches,
        .grid = costliest ? costliest->grid : (Dim3){0},
        .registers = request.registers,
        .shared_bytes = request.shared_bytes,
        .local_bytes = from->resources.local_bytes,
        .spill_instructions = from->resources.spill_loads + from->resources.spill_stores,
        .barriers = request.barriers,
        .timing = timing_of(device, from, groups),
        .measured_us = totals.measured_us,
        .sampled = totals.sampled,
        .caveat = both_caveats(arena, from->doubt, from->caveat),
        .assumptions = from->assumptions,
    };
    if (costliest || request.registers) {
        kernel.block = costliest ? costliest->workload.block : (Dim3){request.threads, 1, 1};
        kernel.occupancy_limiter = occupancy_limiter_name(occupancy_of(device, request).limiter);
    }
    add_counters(kernel.counters, &totals.cost);
    prospects_of_kernel(&kernel, from, groups);
    sweep_gather(arena, &kernel, device, from);
    ARRAY_EACH (group, &from->groups) {
        if (!group->sites.count)
            continue;
        Estimate whole = estimate(device, &group->workload);
        for (Bound bound = 0; bound < BOUND_COUNT; bound++)
            kernel.limits_us[bound] += whole.limit_us[bound];
        add_lines(arena, &kernel, device, group, &whole);
    }
    if (kernel.timing.bound) {
        kernel.roofline = ARENA_NEW(arena, Roofline);
        *kernel.roofline = estimate_roofline(device, &totals.cost, report_kernel_us(&kernel));
    }
    return kernel;
}

// Adds a kernel's time on a later device. Two files may each have a static kernel of one name, so
// it goes to the first that lacks this device. If the program chose its kernels by the device, the
// kernel may be new, and then has no figures for the first device.
static void add_timing(Arena *arena, Report *report, const Device *device,
                       const ProfileKernel *from, const GroupOutlook *groups)
{
    ReportKernel *found = NULL;
    ARRAY_EACH (kernel, &report->kernels)
        if (!found && text_equal(kernel->symbol, from->symbol) &&
            !report_timing_on(kernel, device->name))
            found = kernel;
    if (!found)
        found = ARRAY_PUSH(arena, &report->kernels,
                           (ReportKernel){from->symbol,
                                          from->name ? from->name : from->symbol,
                                          {from->at.file, from->at.line},
                                          .timing = {report->device}});
    ARRAY_PUSH(arena, &found->elsewhere, timing_of(device, from, groups));
}

// ---- Findings

static ReportFinding finding_of(Arena *arena, const Report *report, const Device *device,
                                const Profile *profile, const Finding *from,
                                const FindingOutlook *outlook)
{
    assert(from->rule);
    ReportFinding finding = {
        .rule = from->rule->name,
        .kernel = from->kernel,
        .kernel_name = from->kernel_name,
        .at = from->at,
        .grid = from->grid,
        .block = from->block,
        .launched_at = from->launched_at,
        .message = finding_message(arena, from),
        .counted = from->counted,
        .help = finding_help(arena, from),
        .caveat = from->caveat,
        .trade_off = from->is_trade_off,
        .fixable = from->repair.kind != REPAIR_NONE,
        .sampled = from->sampled,
        .gain = {device->name, from->level, from->before_us, from->after_us, outlook->program_share,
                 from->measured, outlook->step_saving_us, outlook->outside_step},
    };
    ARRAY_EACH (kernel, &profile->kernels)
        if (kernel->doubt && text_equal(kernel->symbol, from->kernel))
            finding.caveat = both_caveats(arena, from->caveat, kernel->doubt);
    finding.sampled |= report->skimmed && !from->kernel;
    ARRAY_EACH (also, &from->also)
        ARRAY_PUSH(arena, &finding.also, *also);
    ARRAY_EACH (line, &from->written)
        ARRAY_PUSH(arena, &finding.written, *line);
    if (from->mark.file && from->mark.line == from->at.line) {
        finding.at.column = from->mark.column;
        finding.end_column = from->mark.end_line == from->mark.line ? from->mark.end_column : 0;
    }
    if (from->picture.kind != PICTURE_NONE) {
        finding.picture = ARENA_NEW(arena, WarpPicture);
        *finding.picture = from->picture;
    }
    return finding;
}

// A cause that an earlier device drew too stays one finding, worded for where it is a warning.
static void add_finding(Arena *arena, Report *report, ReportFinding finding)
{
    for (size_t i = 0; report->devices.count > 1 && i < report->findings.count; i++) {
        ReportFinding *known = &report->findings.items[i];
        if (!report_same_cause(known, &finding) || report_gain_on(known, finding.gain.device))
            continue;
        ReportGain lesser = finding.gain;
        if (finding.gain.level > known->gain.level) {
            lesser = known->gain;
            finding.elsewhere = known->elsewhere;
            *known = finding;
        }
        ARRAY_PUSH(arena, &known->elsewhere, lesser);
        return;
    }
    ARRAY_PUSH(arena, &report->findings, finding);
}

// ---- Timelines

static ReportTimeline timeline_of(Arena *arena, const Profile *profile, const EventLog *log,
                                  const TimelineSummary *summary)
{
    ReportTimeline timeline = {log->program, log->measured, summary->total_us,
                               .spans_left_out = summary->spans_left_out};
    if (log->rank.is_known && log->rank.size != 1)
        timeline.process = arena_format(arena, "rank %u", log->rank.number);
    memcpy(timeline.busy_us, summary->busy_us, sizeof timeline.busy_us);
    ARRAY_EACH (span, &summary->spans) {
        const Call *call = &log->events.items[span->event].call;
        const HostSite *site = &log->sites.items[call->site];
        const char *name = call->kind == EVENT_FAULTS ? "managed page faults" : site->call;
        if (call->kind == EVENT_LAUNCH) {
            name = log->kernels.items[call->kernel];
            ARRAY_EACH (kernel, &profile->kernels)
                if (text_equal(kernel->symbol, log->kernels.items[call->kernel]))
                    name = kernel->name;
        }
        ARRAY_PUSH(arena, &timeline.spans,
                   (ReportSpan){span->engine,
                                name ? name : events_kind_name(call->kind),
                                {site->file, site->line},
                                call->stream,
                                call->bytes,
                                span->start_us,
                                span->end_us,
                                span->count});
    }
    return timeline;
}

static void add_rank(Arena *arena, Report *report, const Device *device,
                     const ProcessOutlook *process)
{
    const EventLog *log = process->steps.log;
    ReportRank rank = {log->rank.number, .total_us = process->now.total_us,
                       .repaired_us = process->repaired.total_us,
                       .warp_instructions = (uint64_t)llround(log->warp_instructions)};
    ARRAY_EACH (event, &log->events)
        if (event->call.kind == EVENT_LAUNCH) {
            rank.launches += event->count;
            rank.kernels_us += event->device_us;
        }
    ranks_add(arena, report, &(ReportJob){device->name, log->rank.size, {&rank, 1}, log->rank.job});
}

// A report tells devices apart by name, and a probed card's file may have a built-in one's.
static const Device *uniquely_named(Arena *arena, const Report *report, const Device *device)
{
    Device *copy = ARENA_NEW(arena, Device);
    *copy = *device;
    ARRAY_EACH (entry, &report->devices)
        if (text_equal(entry->device.name, device->name))
            copy->name = arena_format(arena, "%s#%zu", device->name, report->devices.count + 1);
    return copy;
}

static double time_without_dram(const Device *device, const ProfileKernel *kernel)
{
    double us = 0;
    ARRAY_EACH (group, &kernel->groups) {
        Workload workload = group->workload;
        counters_scale_dram(&workload.cost.counters, 0);
        workload.cost.counters.dram_trips = 0;
        us += group->sites.count ? estimate(device, &workload).us : group->estimated_us;
    }
    return us;
}

static void add_steady_times(Report *report, const Device *device, const Profile *profile)
{
    assert(report->kernels.count == profile->kernels.count);
    bool has_threads = false;
    double others_us = 0;
    ARRAY_EACH (log, &profile->logs) {
        has_threads |= log->has_threads;
        ARRAY_EACH (event, &log->events)
            others_us += event->call.kind == EVENT_LAUNCH ? 0 : event->device_us;
    }
    if (!has_threads)
        return;
    report->steady_us = others_us;
    for (size_t i = 0; i < profile->kernels.count; i++)
        report->steady_us += report->kernels.items[i].steady_us =
            time_without_dram(device, &profile->kernels.items[i]);
}

void report_add_device(Arena *arena, Report *report, const Device *device, const Profile *profile,
                       const Findings *findings)
{
    device = uniquely_named(arena, report, device);
    ReportDevice *entry = ARRAY_PUSH(arena, &report->devices, (ReportDevice){*device});
    bool is_first = report->devices.count == 1;
    Outlook outlook = outlook_of(arena, device, profile, findings);
    if (is_first) {
        report->device = device->name;
        report->cold_caches = profile->cold_caches;
        report->other_launches = profile->other_launches;
    }
    ARRAY_EACH (problem, &profile->problems)
        report_add_problem(arena, report, *problem);
    ARRAY_EACH (kernel, &profile->kernels) {
        const GroupOutlook *groups = outlook.groups[kernel - profile->kernels.items];
        if (is_first)
            ARRAY_PUSH(arena, &report->kernels, kernel_of(arena, device, kernel, groups));
        else
            add_timing(arena, report, device, kernel, groups);
    }
    if (is_first)
        add_steady_times(report, device, profile);
    // With no program the sizes were made up, and with cold caches the user has asked already.
    if (is_first && profile->logs.count && !profile->cold_caches)
        for (size_t i = 0; i < profile->kernels.count; i++)
            report->kernels.items[i].bytes_in_l2 = l2_fit_bytes(device, &profile->kernels.items[i]);
    ARRAY_EACH (log, &profile->logs) {
        TimelineSummary summary = timeline_summarise(arena, device, log, is_first ? SPAN_LIMIT : 0);
        const ProcessOutlook *process = &outlook.processes[log - profile->logs.items];
        entry->program_us += summary.total_us;
        prospects_add_process(arena, entry, process);
        if (summary.spans.count)
            ARRAY_PUSH(arena, &report->timelines, timeline_of(arena, profile, log, &summary));
        if (log->rank.is_known && log->rank.size != 1)
            add_rank(arena, report, device, process);
    }
    entry->program_us -= ranks_overlap_us(report, device->name);
    entry->repaired_program_us -= ranks_repaired_overlap_us(report, device->name);
    ARRAY_EACH (finding, findings)
        add_finding(arena, report,
                    finding_of(arena, report, device, profile, finding,
                               &outlook.findings[finding - findings->items]));
}
