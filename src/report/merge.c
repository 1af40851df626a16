// Merges two reports. Sums stay exact. What describes one launch (shapes, evidence, a picture) is
// taken from the run where it cost most.
#include "report/merge.h"

#include "report/fold.h"
#include "report/paths.h"
#include "report/prospects.h"
#include "report/ranks.h"
#include "report/settle.h"
#include "report/sweep.h"
#include "support/bits.h"
#include "support/text.h"

#include <string.h>

static void add_counters(ReportCounters sum, const ReportCounters part)
{
    for (size_t i = 0; i < NAMED_COUNTER_COUNT; i++)
        sum[i] += part[i];
}

static void add_new_strings(Arena *arena, Strings *into, const Strings *from)
{
    ARRAY_EACH (string, from) {
        bool is_known = false;
        ARRAY_EACH (known, into)
            is_known |= text_equal(*known, *string);
        if (!is_known)
            ARRAY_PUSH(arena, into, *string);
    }
}

static void add_roofline(Roofline *sum, double sum_us, const Roofline *part, double part_us)
{
    if (!sum || !part || !(sum_us + part_us > 0) || !text_equal(sum->precision, part->precision))
        return;
    double share = part_us / (sum_us + part_us);
    sum->gflops += share * (part->gflops - sum->gflops);
    sum->gbps += share * (part->gbps - sum->gbps);
    if (sum->gbps > 0)
        sum->flops_per_byte = sum->gflops / sum->gbps;
}

static void add_timing(Arena *arena, ReportKernel *sum, const ReportTiming *part)
{
    ARRAY_EACH (timing, &sum->elsewhere)
        if (text_equal(timing->device, part->device)) {
            timing->estimated_us += part->estimated_us;
            prospects_add_timing(timing, part);
            return;
        }
    ARRAY_PUSH(arena, &sum->elsewhere, *part);
}

static void add_kernel(Arena *arena, ReportKernel *sum, ReportKernel part)
{
    if (report_kernel_us(&part) > report_kernel_us(sum)) {
        ReportKernel lesser = *sum;
        *sum = part;
        part = lesser;
    }
    add_roofline(sum->roofline, report_kernel_us(sum), part.roofline, report_kernel_us(&part));
    sweep_merge(arena, sum, &part);
    sum->launches += part.launches;
    if (sum->steady_us > 0 || part.steady_us > 0)
        sum->steady_us = report_steady_us(sum) + report_steady_us(&part);
    sum->timing.estimated_us += part.timing.estimated_us;
    prospects_add_timing(&sum->timing, &part.timing);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        sum->phases_us[phase] += part.phases_us[phase];
    sum->measured_us += part.measured_us;
    sum->sampled |= part.sampled;
    sum->caveat = sum->caveat ? sum->caveat : part.caveat;
    add_new_strings(arena, &sum->assumptions, &part.assumptions);
    ARRAY_EACH (timing, &part.elsewhere)
        add_timing(arena, sum, timing);
    for (Bound bound = 0; bound < BOUND_COUNT; bound++)
        sum->limits_us[bound] += part.limits_us[bound];
    add_counters(sum->counters, part.counters);
    ARRAY_EACH (line, &part.lines) {
        ReportLine *total = report_line(arena, sum, line->at);
        total->estimated_us += line->estimated_us;
        add_counters(total->counters, line->counters);
    }
}

static void merge_kernels(Arena *arena, Report *into, const Report *from)
{
    size_t known = into->kernels.count;
    ARRAY_EACH (kernel, &from->kernels) {
        size_t i = 0;
        while (i < known && !(text_equal(into->kernels.items[i].symbol, kernel->symbol) &&
                              text_equal(into->kernels.items[i].at.file, kernel->at.file)))
            i++;
        if (i < known)
            add_kernel(arena, &into->kernels.items[i], *kernel);
        else
            ARRAY_PUSH(arena, &into->kernels, *kernel);
    }
}

static void add_finding(Arena *arena, ReportFinding *sum, ReportFinding part)
{
    if (part.gain.level != sum->gain.level ? part.gain.level > sum->gain.level
                                           : part.gain.saving_us > sum->gain.saving_us) {
        ReportFinding lesser = *sum;
        *sum = part;
        part = lesser;
    }
    report_add_gains(arena, sum, &part);
    if (sum->counted && !sum->caveat)
        sum->caveat = "the counts are of the costliest run; the times are of all";
}

static void scale_shares(Report *report, double factor)
{
    ARRAY_EACH (finding, &report->findings) {
        finding->gain.program_share *= factor;
        ARRAY_EACH (gain, &finding->elsewhere)
            gain->program_share *= factor;
    }
}

// With all its processes end to end, even ranks.
static double processes_us(const Report *report, const ReportDevice *entry)
{
    return entry->program_us + ranks_overlap_us(report, entry->device.name);
}

static double repaired_processes_us(const Report *report, const ReportDevice *entry)
{
    return entry->repaired_program_us + ranks_repaired_overlap_us(report, entry->device.name);
}

static double program_us(const Report *report)
{
    return MAX(processes_us(report, report->devices.items), report_kernels_us(report));
}

static bool was_used(const Report *report, const ReportFinding *unused)
{
    ARRAY_EACH (ignore, &report->ignored)
        if (location_same_line(ignore->at, unused->at))
            return true;
    return false;
}

// A comment is unused only if no run used it.
static void drop_used_comments(Report *report, const Report *other)
{
    size_t kept = 0;
    ARRAY_EACH (finding, &report->findings)
        if (!text_equal(finding->rule, REPORT_UNUSED_IGNORE) || !was_used(other, finding))
            report->findings.items[kept++] = *finding;
    report->findings.count = kept;
}

// Folded findings are left to report_fold_merged.
static bool are_one(const ReportFinding *a, const ReportFinding *b)
{
    return report_same_cause(a, b) && !a->other_kernels.count && !b->other_kernels.count;
}

static void merge_findings(Arena *arena, Report *into, Report *from)
{
    double total = program_us(into) + program_us(from);
    scale_shares(into, total > 0 ? program_us(into) / total : 0);
    scale_shares(from, total > 0 ? program_us(from) / total : 0);
    drop_used_comments(into, from);
    drop_used_comments(from, into);
    size_t known = into->findings.count;
    bool *is_paired = ARENA_ARRAY(arena, bool, known + 1); // a line may draw one rule twice
    ARRAY_EACH (finding, &from->findings) {
        size_t i = 0;
        while (i < known && (is_paired[i] || !are_one(&into->findings.items[i], finding)))
            i++;
        is_paired[i] = true;
        if (i < known)
            add_finding(arena, &into->findings.items[i], *finding);
        else
            ARRAY_PUSH(arena, &into->findings, *finding);
    }
    report_fold_merged(arena, into);
    ARRAY_EACH (ignore, &from->ignored)
        ARRAY_PUSH(arena, &into->ignored, *ignore);
}

static void merge_excerpts(Arena *arena, Report *into, const Report *from)
{
    ARRAY_EACH (excerpt, &from->excerpts) {
        bool is_known = false;
        ARRAY_EACH (known, &into->excerpts)
            is_known |= location_same_line(known->at, excerpt->at) &&
                        known->lines.count >= excerpt->lines.count;
        if (!is_known)
            ARRAY_PUSH(arena, &into->excerpts, *excerpt);
    }
}

static void merge_processes(Arena *arena, Report *into, const Report *from)
{
    for (size_t i = 0; i < MIN(into->devices.count, from->devices.count); i++) {
        ReportDevice *sum = &into->devices.items[i], *part = &from->devices.items[i];
        sum->program_us = processes_us(into, sum) + processes_us(from, part);
        sum->repaired_program_us =
            repaired_processes_us(into, sum) + repaired_processes_us(from, part);
        prospects_add_device(arena, sum, part);
    }
    ARRAY_EACH (job, &from->jobs)
        ranks_add(arena, into, job);
    ARRAY_EACH (entry, &into->devices) {
        entry->program_us -= ranks_overlap_us(into, entry->device.name);
        entry->repaired_program_us -= ranks_repaired_overlap_us(into, entry->device.name);
    }
    ARRAY_EACH (timeline, &from->timelines)
        ARRAY_PUSH(arena, &into->timelines, *timeline);
}

static const char *device_list(Arena *arena, const Report *report)
{
    Strings names = {0};
    ARRAY_EACH (entry, &report->devices)
        ARRAY_PUSH(arena, &names, entry->device.name);
    return text_join(arena, &names, ",");
}

static double steady_us(const Report *report)
{
    return report->steady_us > 0 ? report->steady_us : program_us(report);
}

bool report_merge(Arena *arena, Report *into, Report *from, Error *error)
{
    if (!text_equal(device_list(arena, into), device_list(arena, from)))
        return error_set(error, "it is for %s, and cannot be merged with a report for %s",
                         device_list(arena, from), device_list(arena, into));
    if (into->kernels.count && from->kernels.count &&
        report_is_measured(into) != report_is_measured(from))
        return error_set(error, "a measured report and an estimated one cannot be merged");
    if (into->cold_caches != from->cold_caches)
        add_new_strings(
            arena, &into->remarks,
            &(Strings){(const char *[]){"some runs had cold caches, and some warm"}, 1});

    // The two checkouts may be in different places: line them up at their roots.
    report_move(arena, from, from->root);
    from->directory = into->root;
    report_move(arena, from, into->directory);

    if (into->steady_us > 0 || from->steady_us > 0)
        into->steady_us = steady_us(into) + steady_us(from);
    prospects_align(into, from);
    merge_findings(arena, into, from);
    merge_kernels(arena, into, from);
    merge_excerpts(arena, into, from);
    merge_processes(arena, into, from);
    add_new_strings(arena, &into->problems, &from->problems);
    add_new_strings(arena, &into->remarks, &from->remarks);
    add_new_strings(arena, &into->gaps, &from->gaps);
    bool has_failed = report_has_failed(into) || report_has_failed(from);
    into->complete &= from->complete;
    into->stopped_by_choice = !into->complete && !has_failed;
    into->skimmed |= from->skimmed;
    into->other_launches += from->other_launches;
    into->known += from->known;
    into->deselected += from->deselected;
    into->hidden_warnings += from->hidden_warnings;
    report_settle(arena, into);
    return true;
}
