// Sums each line's time over the kernels that run it. A kernel's lines divide its estimate, so they
// are scaled to what it takes in the step, which may have been measured.
#include "report/hot_lines.h"

#include "report/prospects.h"
#include "support/bits.h"

#include <string.h>

static const struct {
    size_t count;
    double share;
} limits[] = {{3, 0.05}, {20, 0.005}}; // without and with `all`

static int hottest_first(const void *first, const void *second)
{
    const ReportLine *a = first, *b = second;
    if (a->estimated_us != b->estimated_us)
        return a->estimated_us > b->estimated_us ? -1 : 1;
    return location_compare(a->at, b->at);
}

static const char *source_at(const Report *report, Location at)
{
    ARRAY_EACH (excerpt, &report->excerpts)
        if (text_equal(excerpt->at.file, at.file) &&
            at.line - excerpt->at.line < excerpt->lines.count) {
            const char *line = excerpt->lines.items[at.line - excerpt->at.line];
            return line ? line + strspn(line, " \t") : NULL;
        }
    return NULL;
}

HotLines hot_lines_of(Arena *arena, const Report *report, bool all)
{
    ReportKernel sum = {0};
    ARRAY_EACH (kernel, &report->kernels)
        ARRAY_EACH (line, &kernel->lines)
            if (line->at.file && kernel->timing.estimated_us > 0)
                report_line(arena, &sum, line->at)->estimated_us +=
                    line->estimated_us / kernel->timing.estimated_us * prospects_step_us(kernel);
    ARRAY_SORT(&sum.lines, hottest_first);
    HotLines hot = {0};
    double total_us = prospects_step_kernels_us(report);
    ARRAY_EACH (line, &sum.lines)
        if (hot.count < limits[all].count && line->estimated_us > limits[all].share * total_us)
            ARRAY_PUSH(
                arena, &hot,
                (HotLine){line->at, line->estimated_us / total_us, source_at(report, line->at)});
    return hot;
}
