// Sums an Outlook over groups of launches, over processes and over merged reports.
#include "report/prospects.h"

#include "support/bits.h"

#include <string.h>

// The bound is that of the larger floor.
void prospects_add_timing(ReportTiming *sum, const ReportTiming *part)
{
    sum->floor_bound = part->floor_us > sum->floor_us ? part->floor_bound : sum->floor_bound;
    sum->floor_us += part->floor_us;
    sum->repaired_us += part->repaired_us;
}

void prospects_of_timing(ReportTiming *timing, const ProfileKernel *kernel,
                         const GroupOutlook *groups)
{
    double by_bound[BOUND_COUNT] = {0}, most_us = 0;
    for (const GroupOutlook *group = groups; group < groups + kernel->groups.count; group++) {
        timing->floor_us += group->floor.us;
        timing->repaired_us += group->repaired_us;
        by_bound[group->floor.bound] += group->floor.us;
        if (by_bound[group->floor.bound] > most_us) {
            most_us = by_bound[group->floor.bound];
            timing->floor_bound = bound_names[group->floor.bound];
        }
    }
}

void prospects_of_kernel(ReportKernel *to, const ProfileKernel *kernel, const GroupOutlook *groups)
{
    for (size_t i = 0; i < kernel->groups.count; i++)
        for (Phase phase = 0; phase < PHASE_COUNT; phase++)
            to->phases_us[phase] +=
                profile_group_us(&kernel->groups.items[i]) * groups[i].shares[phase];
}

static void add_loop(Arena *arena, ReportDevice *entry, ReportLoop part)
{
    ARRAY_EACH (loop, &entry->loops)
        if (location_same_line(loop->at, part.at) && text_equal(loop->kernel, part.kernel)) {
            loop->steps += part.steps;
            loop->processes += part.processes;
            loop->total_us += part.total_us;
            return;
        }
    ARRAY_PUSH(arena, &entry->loops, part);
}

void prospects_add_process(Arena *arena, ReportDevice *entry, const ProcessOutlook *process)
{
    const EventLog *log = process->steps.log;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        entry->phases_us[phase] += process->now.phases_us[phase];
    entry->repaired_step_us += process->repaired.phases_us[PHASE_STEP];
    entry->repaired_program_us += process->repaired.total_us;
    for (size_t i = 0; i < process->steps.loops.count; i++) {
        const StepLoop *loop = &process->steps.loops.items[i];
        const Call *call = &log->events.items[loop->leader].call;
        const HostSite *site = &log->sites.items[call->site];
        add_loop(arena, entry,
                 (ReportLoop){{site->file, site->line},
                              log->kernels.items[call->kernel],
                              loop->steps,
                              1,
                              process->loops_us[i]});
    }
}

void prospects_add_device(Arena *arena, ReportDevice *sum, const ReportDevice *part)
{
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        sum->phases_us[phase] += part->phases_us[phase];
    sum->repaired_step_us += part->repaired_step_us;
    ARRAY_EACH (loop, &part->loops)
        add_loop(arena, sum, *loop);
}

static bool has_phases(const double *phases_us)
{
    return phases_us[PHASE_SETUP] + phases_us[PHASE_STEP] + phases_us[PHASE_AFTER] > 0;
}

static void forget_timing(ReportTiming *timing)
{
    timing->floor_us = timing->repaired_us = 0;
    timing->floor_bound = NULL;
}

static void forget_gain(ReportGain *gain)
{
    gain->step_saving_us = 0;
    gain->outside_step = false;
}

static void forget(Report *report, bool floors_too)
{
    ARRAY_EACH (entry, &report->devices)
        *entry = (ReportDevice){entry->device, entry->program_us};
    ARRAY_EACH (finding, &report->findings) {
        forget_gain(&finding->gain);
        ARRAY_EACH (gain, &finding->elsewhere)
            forget_gain(gain);
    }
    ARRAY_EACH (job, &report->jobs)
        ARRAY_EACH (rank, &job->ranks)
            rank->repaired_us = 0;
    ARRAY_EACH (kernel, &report->kernels) {
        memset(kernel->phases_us, 0, sizeof kernel->phases_us);
        if (!floors_too)
            continue;
        forget_timing(&kernel->timing);
        ARRAY_EACH (timing, &kernel->elsewhere)
            forget_timing(timing);
    }
}

static bool lacks_floors(const Report *report)
{
    ARRAY_EACH (kernel, &report->kernels)
        if (report_kernel_us(kernel) > 0 && !(kernel->timing.repaired_us > 0))
            return true;
    return false;
}

static bool lacks_phases(const Report *report)
{
    return report_kernels_us(report) > 0 && !has_phases(report->devices.items[0].phases_us);
}

void prospects_align(Report *first, Report *second)
{
    bool floors_too = lacks_floors(first) || lacks_floors(second);
    if (floors_too || lacks_phases(first) != lacks_phases(second)) {
        forget(first, floors_too);
        forget(second, floors_too);
    }
}

double prospects_step_us(const ReportKernel *kernel)
{
    return has_phases(kernel->phases_us) ? kernel->phases_us[PHASE_STEP] : report_kernel_us(kernel);
}

double prospects_step_kernels_us(const Report *report)
{
    double us = 0;
    ARRAY_EACH (kernel, &report->kernels)
        us += prospects_step_us(kernel);
    return us;
}

const ReportLoop *prospects_only_loop(const ReportDevice *entry)
{
    const double nearly_all = 0.99; // another process may have kernels and no loop
    const ReportLoop *loop = entry->loops.items;
    return entry->loops.count == 1 && loop->steps &&
                   loop->total_us >= nearly_all * entry->phases_us[PHASE_STEP]
               ? loop
               : NULL;
}

static JointGain gain_of_all(const Report *report, const ReportDevice *entry)
{
    if (entry->repaired_program_us > 0)
        return (JointGain){0, entry->phases_us[PHASE_STEP], entry->repaired_step_us,
                           entry->repaired_program_us};
    JointGain joint = {0};
    ARRAY_EACH (kernel, &report->kernels) {
        const ReportTiming *timing = report_timing_on(kernel, entry->device.name);
        if (timing && timing->repaired_us > 0) {
            joint.step_us +=
                timing == &kernel->timing ? report_kernel_us(kernel) : timing->estimated_us;
            joint.repaired_step_us += timing->repaired_us;
        }
    }
    return joint;
}

// A report cannot play the timeline again. Savings in different kernels add up; but those in one
// kernel may overlap, and a repair of the host's calls may overlap any other.
static double sure_saving_us(Arena *arena, const Report *report, const ReportDevice *entry,
                             bool in_step)
{
    Map best_by_kernel = {0};
    double kernels_us = 0, calls_us = 0;
    ARRAY_EACH (finding, &report->findings) {
        const ReportGain *gain = report_gain_on(finding, entry->device.name);
        if (!gain || gain->level != LEVEL_WARNING)
            continue;
        double us = !(entry->repaired_program_us > 0) ? gain->saving_us
                    : in_step                         ? gain->step_saving_us
                                                      : gain->program_share * entry->program_us;
        if (!finding->kernel) {
            calls_us = MAX(calls_us, us);
            continue;
        }
        if (!map_get(&best_by_kernel, finding->kernel))
            map_put(arena, &best_by_kernel, finding->kernel, ARENA_NEW(arena, double));
        double *best_us = map_get(&best_by_kernel, finding->kernel);
        kernels_us += MAX(us - *best_us, 0);
        *best_us = MAX(*best_us, us);
    }
    return MAX(kernels_us, calls_us);
}

JointGain prospects_joint_gain(Arena *arena, const Report *report, const ReportDevice *entry)
{
    JointGain joint = gain_of_all(report, entry);
    ARRAY_EACH (finding, &report->findings) {
        const ReportGain *gain = report_gain_on(finding, entry->device.name);
        joint.warnings += gain && gain->level == LEVEL_WARNING;
    }
    if (!report->hidden_warnings)
        return joint;
    double step_us = joint.step_us - sure_saving_us(arena, report, entry, true);
    double program_us = entry->program_us - sure_saving_us(arena, report, entry, false);
    joint.repaired_step_us = MAX(joint.repaired_step_us, step_us);
    if (joint.repaired_program_us > 0)
        joint.repaired_program_us = MAX(joint.repaired_program_us, program_us);
    return joint;
}
