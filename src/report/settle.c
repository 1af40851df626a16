// Findings go by what they save in the step. Those that save nothing there come after, by what they
// save in all.
#include "report/settle.h"

#include "report/l2_fit.h"
#include "report/prospect_words.h"
#include "report/ranks.h"
#include "support/bits.h"

enum { TIMELINE_LIMIT = 4 };

static void settle_gain(Arena *arena, const Report *report, const ReportFinding *finding,
                        ReportGain *gain)
{
    const ReportDevice *on = NULL;
    ARRAY_EACH (entry, &report->devices)
        on = text_equal(entry->device.name, gain->device) ? entry : on;
    double step_us = on ? on->phases_us[PHASE_STEP] : 0;
    gain->step_share = step_us > 0 ? MIN(gain->step_saving_us / step_us, 1) : 0;
    Finding priced = {.kernel = finding->kernel,
                      .device = gain->device ? gain->device : "",
                      .before_us = gain->before_us,
                      .after_us = gain->after_us,
                      .measured = gain->measured};
    gain->speedup = finding_speedup(&priced);
    gain->saving_us = finding_saving_us(&priced);
    gain->estimate = gain->before_us > 0
                         ? arena_format(arena, "%s%s%s", finding_estimate(arena, &priced),
                                        prospect_share(arena, on, gain),
                                        prospect_shortfall(report, finding, gain))
                         : NULL;
}

static int compare_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_lines(const void *a, const void *b)
{
    return location_compare(((const ReportLine *)a)->at, ((const ReportLine *)b)->at);
}

static int compare_findings(const void *first, const void *second)
{
    const ReportFinding *a = first, *b = second;
    if (a->gain.outside_step != b->gain.outside_step)
        return a->gain.outside_step ? 1 : -1;
    if (!a->gain.outside_step && a->gain.step_saving_us != b->gain.step_saving_us)
        return a->gain.step_saving_us > b->gain.step_saving_us ? -1 : 1;
    if (a->gain.saving_us != b->gain.saving_us)
        return a->gain.saving_us > b->gain.saving_us ? -1 : 1;
    int order = location_compare(a->at, b->at);
    order = order ? order : compare_text(a->rule, b->rule);
    return order ? order : compare_text(a->kernel, b->kernel);
}

static int compare_timelines(const void *first, const void *second)
{
    const ReportTimeline *a = first, *b = second;
    if (a->total_us != b->total_us)
        return a->total_us > b->total_us ? -1 : 1;
    return compare_text(a->program, b->program) ?: compare_text(a->process, b->process);
}

void report_settle(Arena *arena, Report *report)
{
    ARRAY_EACH (finding, &report->findings) {
        settle_gain(arena, report, finding, &finding->gain);
        ARRAY_EACH (gain, &finding->elsewhere)
            settle_gain(arena, report, finding, gain);
    }
    ARRAY_EACH (kernel, &report->kernels) {
        ARRAY_SORT(&kernel->lines, compare_lines);
        kernel->numbered_lines = 0;
    }
    ARRAY_SORT(&report->findings, compare_findings);
    ARRAY_SORT(&report->timelines, compare_timelines);
    report->timelines.count = MIN(report->timelines.count, TIMELINE_LIMIT);
    ranks_settle(arena, report);
    report->fits_in_l2 = l2_fit_remark(arena, report);
}
