// Answers questions about a report, and words its caveats and summary, so that all its forms agree.
#include "report/report.h"

#include "report/ranks.h"
#include "support/bits.h"
#include "support/text.h"

#include <string.h>

const char *const report_level_names[2] = {[LEVEL_NOTE] = "note", [LEVEL_WARNING] = "warning"};

double report_kernel_us(const ReportKernel *kernel)
{
    return kernel->measured_us > 0 ? kernel->measured_us : kernel->timing.estimated_us;
}

double report_kernels_us(const Report *report)
{
    double total = 0;
    ARRAY_EACH (kernel, &report->kernels)
        total += report_kernel_us(kernel);
    return total;
}

bool report_has_failed(const Report *report)
{
    return !report->complete && !report->stopped_by_choice;
}

bool report_is_measured(const Report *report)
{
    ARRAY_EACH (kernel, &report->kernels)
        if (kernel->measured_us > 0)
            return true;
    return false;
}

static void **line_number(Arena *arena, ReportKernel *kernel, Location at)
{
    const char *place = arena_format(arena, "%u:%s", at.line, at.file ?: "");
    return map_slot(arena, &kernel->line_numbers, place, strlen(place));
}

ReportLine *report_line(Arena *arena, ReportKernel *kernel, Location at)
{
    for (size_t *count = &kernel->numbered_lines; *count < kernel->lines.count; ++*count)
        *line_number(arena, kernel, kernel->lines.items[*count].at) = (void *)(*count + 1);
    size_t number = (uintptr_t)*line_number(arena, kernel, at);
    return number ? &kernel->lines.items[number - 1]
                  : ARRAY_PUSH(arena, &kernel->lines, (ReportLine){at});
}

bool report_same_cause(const ReportFinding *a, const ReportFinding *b)
{
    return location_same_line(a->at, b->at) && text_equal(a->rule, b->rule) &&
           text_equal(a->kernel, b->kernel);
}

const ReportTiming *report_timing_on(const ReportKernel *kernel, const char *device)
{
    ARRAY_EACH (timing, &kernel->elsewhere)
        if (text_equal(timing->device, device))
            return timing;
    return text_equal(kernel->timing.device, device) ? &kernel->timing : NULL;
}

ReportGain *report_gain_on(ReportFinding *finding, const char *device)
{
    ARRAY_EACH (gain, &finding->elsewhere)
        if (text_equal(gain->device, device))
            return gain;
    return text_equal(finding->gain.device, device) ? &finding->gain : NULL;
}

// A warning in any run stays one, since it would have tripped that run's gate.
static void add_gain(Arena *arena, ReportFinding *sum, const ReportGain *part)
{
    ReportGain *gain = report_gain_on(sum, part->device);
    if (!gain) {
        ARRAY_PUSH(arena, &sum->elsewhere, *part);
        return;
    }
    gain->level = MAX(gain->level, part->level);
    gain->before_us += part->before_us;
    gain->after_us += part->after_us;
    gain->program_share += part->program_share;
    gain->step_saving_us += part->step_saving_us;
    gain->outside_step &= part->outside_step;
}

void report_add_gains(Arena *arena, ReportFinding *sum, const ReportFinding *part)
{
    add_gain(arena, sum, &part->gain);
    ARRAY_EACH (gain, &part->elsewhere)
        add_gain(arena, sum, gain);
}

size_t report_count(const Report *report, Level level)
{
    size_t count = 0;
    ARRAY_EACH (finding, &report->findings)
        count += finding->gain.level == level;
    return count;
}

const char *report_bound_words(const char *bound)
{
    for (Bound known = 0; known < BOUND_COUNT; known++)
        if (text_equal(bound_names[known], bound))
            return bound_words[known];
    return bound;
}

const char *report_place(Arena *arena, Location at)
{
    if (!at.file || !at.line)
        return at.file;
    if (!at.column)
        return arena_format(arena, "%s:%u", at.file, at.line);
    return arena_format(arena, "%s:%u:%u", at.file, at.line, at.column);
}

// ---- Words

// Names a kernel with a warning that dwarfs the steps, and so may be no set-up. Null if none does.
static const char *doubt_of_step(Arena *arena, const Report *report)
{
    const double least_ratio = 4;
    if (!report->devices.count || !report->devices.items[0].loops.count || report->other_launches)
        return NULL;
    double steps_us = report->devices.items[0].phases_us[PHASE_STEP];
    ARRAY_EACH (finding, &report->findings)
        if (finding->kernel && finding->gain.outside_step && finding->gain.level == LEVEL_WARNING &&
            steps_us > 0 && finding->gain.before_us > least_ratio * steps_us)
            return arena_format(arena,
                                "`%s` is outside the step, but takes %s as long as all the steps; "
                                "if it is the real work, choose it with --kernel",
                                finding->kernel_name ?: finding->kernel,
                                finding_factor(arena, finding->gain.before_us / steps_us));
    return NULL;
}

Strings report_observations(Arena *arena, const Report *report)
{
    const char *sentences[] = {report->fits_in_l2, ranks_remark(report),
                               doubt_of_step(arena, report)};
    Strings said = {0};
    for (size_t i = 0; i < COUNT_OF(sentences); i++)
        if (sentences[i])
            ARRAY_PUSH(arena, &said, sentences[i]);
    return said;
}

Strings report_caveats(Arena *arena, const Report *report)
{
    Strings caveats = {0}, unchecked = {0};
    ARRAY_EACH (remark, &report->remarks)
        ARRAY_PUSH(arena, &caveats, *remark);
    if (!report->kernels.count)
        return caveats;
    ARRAY_EACH (entry, &report->devices)
        if (!entry->device.checked)
            ARRAY_PUSH(arena, &unchecked, entry->device.name);
    if (unchecked.count)
        ARRAY_PUSH(arena, &caveats,
                   arena_format(arena,
                                "the time model has not been checked against hardware for %s",
                                text_join(arena, &unchecked, ", ")));

    size_t sampled = 0;
    bool has_lines = false, has_counts = false, has_guess = false;
    ARRAY_EACH (kernel, &report->kernels) {
        sampled += kernel->sampled;
        has_lines |= kernel->at.file || kernel->lines.count;
        has_counts |= kernel->roofline != NULL;
        has_guess |= !kernel->launches && kernel->block.x;
    }
    if (sampled)
        ARRAY_PUSH(
            arena, &caveats,
            arena_format(
                arena,
                "the counters of %s are sampled: scaled up from some of the blocks or launches",
                sampled == report->kernels.count && sampled > 1
                    ? "all kernels"
                    : text_plural(arena, sampled, "kernel", "kernels")));
    if (has_guess)
        ARRAY_PUSH(arena, &caveats,
                   "the occupancy of a kernel that did not run is for the block size shown");
    if (has_counts && !has_lines)
        ARRAY_PUSH(arena, &caveats,
                   "no source lines are known: the kernels are a library's, or were built without "
                   "-lineinfo");
    if (report->other_launches)
        ARRAY_PUSH(arena, &caveats,
                   arena_format(arena, "--kernel left out %s",
                                text_plural(arena, report->other_launches, "launch", "launches")));
    Strings observations = report_observations(arena, report);
    ARRAY_EACH (observation, &observations)
        ARRAY_PUSH(arena, &caveats, *observation);
    return caveats;
}

const char *report_emptiness(Arena *arena, const Report *report)
{
    if (report->kernels.count)
        return NULL;
    if (report->other_launches)
        return arena_format(arena, "no kernel was analysed: --kernel matches none of %s",
                            text_plural(arena, report->other_launches, "launch", "launches"));
    return report->complete && !report->gaps.count ? "no kernel was launched, so none was analysed"
                                                   : "no kernel was analysed";
}

const char *report_blind_spot(Arena *arena, const Report *report)
{
    if (report_has_failed(report))
        return "the analysis is incomplete";
    if (report->gaps.count)
        return report->gaps.items[0];
    ARRAY_EACH (kernel, &report->kernels) {
        bool has_run = kernel->launches > 0;
        ARRAY_EACH (timing, &kernel->elsewhere)
            has_run |= timing->estimated_us > 0;
        if (!has_run)
            return arena_format(arena, "%s was not run, so no rule could judge it", kernel->name);
    }
    return report_emptiness(arena, report);
}

const char *report_tally(Arena *arena, const Report *report)
{
    size_t warnings = report_count(report, LEVEL_WARNING), notes = report_count(report, LEVEL_NOTE);
    Text text = {arena};
    bool has_run = false;
    ARRAY_EACH (kernel, &report->kernels)
        has_run |= kernel->launches > 0;
    if (!report->kernels.count)
        text_add(&text, report_emptiness(arena, report));
    else if (!has_run)
        text_add(&text, "no kernel was run, so no rule could judge one");
    else if (!warnings)
        text_add(&text, report->complete && !report->gaps.count
                            ? "no warnings"
                            : "no warnings in what was analysed");
    if (warnings)
        text_addf(&text, "%s%s", text.size ? "; " : "",
                  text_plural(arena, warnings, "warning", "warnings"));
    if (notes)
        text_addf(&text, ", %s", text_plural(arena, notes, "note", "notes"));

    const struct {
        uint64_t count;
        const char *reason;
    } hidden[] = {{report->known, "the baseline"},
                  {report->ignored.count, "ignore comments"},
                  {report->deselected, "--select or --ignore"}};
    for (size_t i = 0; i < COUNT_OF(hidden); i++)
        if (hidden[i].count)
            text_addf(&text, "; %s hidden by %s", text_count(arena, hidden[i].count),
                      hidden[i].reason);
    return text_string(&text);
}
