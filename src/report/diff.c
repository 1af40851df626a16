// Compares two reports. Kernels are paired by symbol, or failing that by name, since a changed
// parameter changes the symbol. Findings are paired as a baseline pairs them, so a moved line is no
// change.
#include "report/diff.h"

#include "report/filter.h"
#include "report/prospects.h"
#include "support/bits.h"
#include "support/text.h"
#include "toolchain/names.h"

#include <math.h>

static const double least_change = 0.01; // of a figure worth naming

static double percent_change(double before, double after)
{
    return before > 0 && after > 0 ? 100 * (after - before) / before : 0;
}

static void set_times(const Diff *diff, DiffKernel *kernel, double before_us, double after_us)
{
    const double rounding = 1e-9; // sums taken in another order
    kernel->before_us = before_us;
    kernel->after_us = after_us;
    kernel->change_percent = percent_change(before_us, after_us);
    kernel->over_limit =
        diff->limit_percent >= 0 && kernel->change_percent > diff->limit_percent + rounding;
}

static double time_of(const Diff *diff, const ReportKernel *kernel)
{
    if (!kernel)
        return 0;
    return diff->measured ? kernel->measured_us
           : diff->steady ? report_steady_us(kernel)
                          : kernel->timing.estimated_us;
}

static double size_of_change(const DiffFigure *figure)
{
    return fabs(figure->after - figure->before) / fmax(figure->after, figure->before);
}

static void add_figure(Arena *arena, DiffKernel *kernel, DiffFigure figure)
{
    if (figure.before == figure.after || !(size_of_change(&figure) >= least_change))
        return;
    ARRAY_PUSH(arena, &kernel->changes, figure);
    DiffFigure *at = &kernel->changes.items[kernel->changes.count - 1];
    for (; at > kernel->changes.items && size_of_change(at - 1) < size_of_change(&figure); at--)
        *at = at[-1];
    *at = figure;
}

static void add_changes(Arena *arena, DiffKernel *kernel, const ReportKernel *old,
                        const ReportKernel *new)
{
    const DiffFigure figures[] = {
        {"launches", (double)old->launches, (double)new->launches},
        {"blocks", (double)dim3_volume(old->grid), (double)dim3_volume(new->grid)},
        {"block_threads", (double)dim3_volume(old->block), (double)dim3_volume(new->block)},
        {"registers", old->registers, new->registers},
        {"occupancy_percent", old->timing.occupancy_percent, new->timing.occupancy_percent},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        add_figure(arena, kernel, figures[i]);
    const char *counted = old->sampled || new->sampled ? "sampled" : NULL;
    for (size_t i = 0; i < NAMED_COUNTER_COUNT; i++)
        add_figure(arena, kernel,
                   (DiffFigure){cost_counter_names[i], (double)old->counters[i],
                                (double)new->counters[i],
                                cost_counter_is_estimated[i] ? "estimated" : counted});
}

static void add_kernel(Arena *arena, Diff *diff, const ReportKernel *old, const ReportKernel *new)
{
    const ReportKernel *either = new ? new : old;
    DiffKernel kernel = {either->symbol, either->name};
    set_times(diff, &kernel, time_of(diff, old), time_of(diff, new));
    if (old && new) {
        kernel.bound_before = old->timing.bound;
        kernel.bound_after = new->timing.bound;
        add_changes(arena, &kernel, old, new);
    }
    diff->over_limit += kernel.over_limit;
    ARRAY_PUSH(arena, &diff->kernels, kernel);
}

static int compare_kernels(const void *first, const void *second)
{
    const DiffKernel *a = first, *b = second;
    double lost_a = a->after_us - a->before_us, lost_b = b->after_us - b->before_us;
    return lost_a != lost_b ? (lost_a > lost_b ? -1 : 1) : strcmp(a->symbol, b->symbol);
}

enum { BY_SYMBOL_AND_NAME, BY_SYMBOL, BY_NAME, BY_BRIEF_NAME, LOOSENESS_COUNT };

// For each kernel: what its partner must have too.
static const char **pairing_keys(Arena *arena, const Report *report, int looseness)
{
    const char **keys = ARENA_ARRAY(arena, const char *, report->kernels.count), **key = keys;
    ARRAY_EACH (kernel, &report->kernels) {
        switch (looseness) {
        case BY_SYMBOL_AND_NAME:
            *key++ = arena_format(arena, "%s\n%s", kernel->symbol, kernel->name);
            break;
        case BY_SYMBOL: *key++ = kernel->symbol; break;
        case BY_NAME: *key++ = kernel->name; break;
        default: *key++ = name_readable(arena, kernel->symbol);
        }
    }
    return keys;
}

static void pair_kernels(Arena *arena, Diff *diff, const Report *before, const Report *after)
{
    const ReportKernel **partners = ARENA_ARRAY(arena, const ReportKernel *, after->kernels.count);
    bool *is_paired = ARENA_ARRAY(arena, bool, before->kernels.count);
    for (int looseness = 0; looseness < LOOSENESS_COUNT; looseness++) {
        const char **old = pairing_keys(arena, before, looseness);
        const char **new = pairing_keys(arena, after, looseness);
        for (size_t n = 0; n < after->kernels.count; n++)
            for (size_t o = 0; !partners[n] && o < before->kernels.count; o++)
                if (!is_paired[o] && text_equal(old[o], new[n])) {
                    partners[n] = &before->kernels.items[o];
                    is_paired[o] = true;
                }
    }
    for (size_t n = 0; n < after->kernels.count; n++)
        add_kernel(arena, diff, partners[n], &after->kernels.items[n]);
    for (size_t o = 0; o < before->kernels.count; o++)
        if (!is_paired[o])
            add_kernel(arena, diff, &before->kernels.items[o], NULL);
    ARRAY_SORT(&diff->kernels, compare_kernels);
}

static ReportFindings findings_only_in(Arena *arena, const Report *report, const Report *other)
{
    Report copy = {0};
    ARRAY_EACH (finding, &report->findings)
        ARRAY_PUSH(arena, &copy.findings, *finding);
    Baseline baseline = filter_baseline_of(arena, other);
    filter_baseline(arena, &copy, &baseline);
    return copy.findings;
}

static uint64_t launches_in(const Report *report)
{
    uint64_t launches = report->other_launches;
    ARRAY_EACH (kernel, &report->kernels)
        launches += kernel->launches;
    return launches;
}

// A part of a program, which the user chose, can be compared only with the same part.
static const char *unlike_parts(const Diff *diff, const Report *before, const Report *after)
{
    if (before->stopped_by_choice != after->stopped_by_choice ||
        (after->stopped_by_choice && launches_in(before) != launches_in(after)))
        return "--max-launches did not stop the two runs at the same launch";
    size_t gone = 0, added = 0;
    ARRAY_EACH (kernel, &diff->kernels) {
        gone += !(kernel->after_us > 0);
        added += !(kernel->before_us > 0);
    }
    if ((gone && after->other_launches > before->other_launches) ||
        (added && before->other_launches > after->other_launches) ||
        (gone && added && after->other_launches))
        return "--kernel left out of one report a kernel that the other has";
    return NULL;
}

static Strings doubts_about(Arena *arena, const Diff *diff, const Report *before,
                            const Report *after)
{
    Strings doubts = {0};
    if (!text_equal(before->device, after->device))
        ARRAY_PUSH(arena, &doubts,
                   arena_format(arena, "the old report is for %s, and the new one for %s",
                                before->device, after->device));
    if (before->cold_caches != after->cold_caches)
        ARRAY_PUSH(arena, &doubts, "one report has cold caches, and the other warm");
    if (before->skimmed != after->skimmed)
        ARRAY_PUSH(arena, &doubts, "one report is of a sample, from --skim, and the other is not");
    const Report *both[] = {before, after};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        const char *flaw = report_blind_spot(arena, both[i]);
        if (flaw)
            ARRAY_PUSH(arena, &doubts,
                       arena_format(arena, "in the %s report, %s", i ? "new" : "old", flaw));
    }
    const char *parts = unlike_parts(diff, before, after);
    if (parts)
        ARRAY_PUSH(arena, &doubts, parts);
    return doubts;
}

static DiffKernel *compare_steps(Arena *arena, const Report *before, const Report *after)
{
    const ReportLoop *old = prospects_only_loop(before->devices.items),
                     *new = prospects_only_loop(after->devices.items);
    if (!old || !new)
        return NULL;
    DiffKernel *step = ARENA_NEW(arena, DiffKernel);
    *step = (DiffKernel){.name = "one step",
                         .before_us = old->total_us / (double)old->steps,
                         .after_us = new->total_us / (double)new->steps};
    step->change_percent = percent_change(step->before_us, step->after_us);
    return step;
}

Diff diff_reports(Arena *arena, const Report *before, const Report *after, double limit_percent)
{
    Diff diff = {
        .device = after->device,
        .measured = report_is_measured(before) && report_is_measured(after),
        .steady = before->steady_us > 0 && after->steady_us > 0,
        .limit_percent = limit_percent,
        .program = {.name = "the whole program"},
        .new_findings = findings_only_in(arena, after, before),
        .gone_findings = findings_only_in(arena, before, after),
    };
    pair_kernels(arena, &diff, before, after);
    diff.doubts = doubts_about(arena, &diff, before, after);

    double before_us = diff.steady ? before->steady_us : before->devices.items[0].program_us,
           after_us = diff.steady ? after->steady_us : after->devices.items[0].program_us;
    if (!(before_us > 0 && after_us > 0) ||
        report_is_measured(before) != report_is_measured(after)) {
        diff.program.name = "all kernels";
        before_us = after_us = 0;
        ARRAY_EACH (kernel, &diff.kernels) {
            before_us += kernel->before_us;
            after_us += kernel->after_us;
        }
    }
    set_times(&diff, &diff.program, before_us, after_us);
    if (!diff.steady && report_is_measured(before) == report_is_measured(after))
        diff.step = compare_steps(arena, before, after);
    return diff;
}
