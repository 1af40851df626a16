// The wording and the choices that several forms of a report share.
#include "report/wording.h"

#include "report/prospects.h"
#include "report/terminal.h"
#include "support/bits.h"

#include <math.h>
#include <string.h>

bool render_shows(const RenderStyle *style, const ReportFinding *finding)
{
    return style->all || finding->gain.level == LEVEL_WARNING ||
           text_equal(finding->rule, REPORT_UNUSED_IGNORE);
}

bool render_tells(const RenderStyle *style, const char *problem)
{
    return !style->said || !strstr(style->said, problem);
}

// Null if there are none.
static const char *line_list(Arena *arena, const char *opening, const ReportFinding *finding,
                             const Locations *lines)
{
    enum { MOST_NAMED = 8 };
    Text text = {arena};
    size_t count = lines->count;
    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++) {
        Location at = lines->items[i];
        text_add(&text, i ? ", " : opening);
        if (at.file && !text_equal(at.file, finding->at.file))
            text_addf(&text, "%s:%u", at.file, at.line);
        else
            text_addf(&text, "%s%u", i ? "" : count > 1 ? "lines " : "line ", at.line);
    }
    if (count > MOST_NAMED)
        text_addf(&text, " and %zu more", count - MOST_NAMED);
    return text.bytes;
}

static const char *helper_lines(Arena *arena, const ReportFinding *finding)
{
    Locations lines = {0};
    ARRAY_EACH (line, &finding->written)
        if (!location_same_line(*line, finding->at) && !locations_have(&finding->also, *line))
            ARRAY_PUSH(arena, &lines, *line);
    return line_list(arena, "it goes through the helper at ", finding, &lines);
}

static const char *other_kernels(Arena *arena, const ReportFinding *finding)
{
    size_t count = finding->other_kernels.count;
    if (!count)
        return NULL;
    return arena_format(arena, "the times include `%s`%s, with the same cause",
                        finding->other_kernels.items[0].name,
                        count > 1 ? arena_format(arena, " and %zu more", count - 1) : "");
}

static void add_detail(Arena *arena, RenderDetails *details, const char *label, const char *text)
{
    if (text && *text)
        ARRAY_PUSH(arena, details, (RenderDetail){label, text});
}

RenderDetails render_details(Arena *arena, const ReportFinding *finding)
{
    RenderDetails details = {0};
    add_detail(arena, &details, finding->sampled ? "counted (sampled)" : "counted",
               finding->counted);
    add_detail(arena, &details, "estimated", finding->gain.estimate);
    ARRAY_EACH (gain, &finding->elsewhere)
        add_detail(arena, &details, "estimated", gain->estimate);
    add_detail(arena, &details, "note",
               line_list(arena, "the same cause is at ", finding, &finding->also));
    add_detail(arena, &details, "note", helper_lines(arena, finding));
    add_detail(arena, &details, "note", other_kernels(arena, finding));
    add_detail(arena, &details, "note", finding->caveat);
    add_detail(arena, &details, "help", finding->help);
    return details;
}

const char *render_line(Arena *arena, const ReportFinding *finding)
{
    Location at = finding->at;
    at.column += !at.column;
    Text line = {arena};
    text_addf(&line, "%s: %s: %s", at.file ? report_place(arena, at) : "warplint",
              report_level_names[finding->gain.level], finding->message);
    if (finding->kernel_name)
        text_addf(&line, ", in %s", finding->kernel_name);
    if (finding->gain.estimate)
        text_addf(&line, "; estimated %s", finding->gain.estimate);
    text_addf(&line, "%s [%s]", finding->sampled ? " (sampled)" : "", finding->rule);
    return terminal_line(arena, line.bytes);
}

const char *render_paragraph(Arena *arena, const ReportFinding *finding)
{
    Text text = {arena};
    text_add(&text, finding->message);
    if (finding->kernel_name)
        text_addf(&text, "\nin %s", render_launch(arena, finding));
    RenderDetails details = render_details(arena, finding);
    ARRAY_EACH (detail, &details)
        text_addf(&text, "\n%s: %s", detail->label, detail->text);
    return text_string(&text);
}

const char *render_launch(Arena *arena, const ReportFinding *finding)
{
    if (!finding->kernel_name || !finding->grid.x || !finding->block.x)
        return finding->kernel_name;
    return arena_format(arena, "%s, grid %s, block %s", finding->kernel_name,
                        text_dim3(arena, finding->grid), text_dim3(arena, finding->block));
}

const char *render_percent(Arena *arena, double percent)
{
    return percent > 0 && percent < 0.5 ? "<1%" : arena_format(arena, "%.0f%%", percent);
}

const char *render_roofline(Arena *arena, const Roofline *roofline)
{
    if (!roofline || !(roofline->peak_gbps > 0 && roofline->peak_gflops > 0))
        return NULL;
    double memory = roofline->gbps / roofline->peak_gbps;
    double compute = roofline->gflops / roofline->peak_gflops;
    if (!(fmax(memory, compute) > 0))
        return "in cache";
    return arena_format(arena, "%s of %s", render_percent(arena, 100 * fmax(memory, compute)),
                        compute > memory ? roofline->precision : "DRAM");
}

uint32_t render_column(const ReportFinding *finding, uint32_t byte_column)
{
    uint32_t column = byte_column;
    const char *source = finding->source ? finding->source : "";
    for (uint32_t i = 0; i + 1 < byte_column && source[i]; i++)
        column -= (source[i] & 0xc0) == 0x80;
    return column;
}

static int compare_kernels(const void *first, const void *second)
{
    const ReportKernel *a = *(const ReportKernel *const *)first;
    const ReportKernel *b = *(const ReportKernel *const *)second;
    if (prospects_step_us(a) != prospects_step_us(b))
        return prospects_step_us(a) > prospects_step_us(b) ? -1 : 1;
    if (report_kernel_us(a) != report_kernel_us(b))
        return report_kernel_us(a) > report_kernel_us(b) ? -1 : 1;
    return (a > b) - (a < b);
}

const ReportKernel **render_kernel_order(Arena *arena, const Report *report)
{
    ARRAY(const ReportKernel *) order = {0};
    ARRAY_EACH (kernel, &report->kernels)
        ARRAY_PUSH(arena, &order, kernel);
    ARRAY_SORT(&order, compare_kernels);
    return order.items;
}
