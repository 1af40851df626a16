// Prints a Diff. The text leads with a table, then says why each kernel slowed.
#include "report/diff_render.h"

#include "report/saved.h"
#include "report/terminal.h"
#include "support/json.h"

#include <math.h>

enum { DIFF_SCHEMA = 1, MOST_REASONS = 5, NAME_WIDTH = 50 };

static const double least_percent = 0.05; // less would print as 0.0%

static bool is_unchanged(const DiffKernel *kernel)
{
    return (kernel->before_us > 0) == (kernel->after_us > 0) &&
           fabs(kernel->change_percent) < least_percent && !kernel->over_limit;
}

static const char *change_words(Arena *arena, const DiffKernel *kernel)
{
    if (is_unchanged(kernel))
        return "same";
    if (!(kernel->before_us > 0 && kernel->after_us > 0))
        return kernel->after_us > 0 ? "new" : "gone";
    return arena_format(arena, "%+.1f%%", kernel->change_percent);
}

static void add_row(Table *table, const Diff *diff, const DiffKernel *kernel)
{
    Arena *arena = table->arena;
    Style style = kernel->change_percent > 0 ? STYLE_BAD : STYLE_GOOD;
    table_cell(table, STYLE_PLAIN,
               terminal_shorten(arena, terminal_line(arena, kernel->name), NAME_WIDTH));
    table_cell(table, STYLE_PLAIN,
               kernel->before_us > 0 ? text_time(arena, kernel->before_us) : "-");
    table_cell(table, STYLE_PLAIN, kernel->after_us > 0 ? text_time(arena, kernel->after_us) : "-");
    table_cell(table, fabs(kernel->change_percent) < least_percent ? STYLE_PLAIN : style,
               change_words(arena, kernel));
    table_cell(table, STYLE_BAD,
               kernel->over_limit ? arena_format(arena, "over %g%%", diff->limit_percent) : NULL);
}

static const char *figure_words(Arena *arena, double value, bool is_rough)
{
    return value >= 0 && value < 0x1p63 && value == floor(value)
               ? finding_count(arena, value, is_rough)
               : arena_format(arena, "%.4g", value);
}

static void print_reasons(Terminal *terminal, const DiffKernel *kernel, const RenderStyle *style)
{
    Arena *arena = terminal->text->arena;
    terminal_print(terminal, STYLE_STRONG, "\n%s is %.1f%% slower",
                   terminal_line(arena, kernel->name), kernel->change_percent);
    terminal_print(terminal, STYLE_PLAIN, "\n");
    if (kernel->bound_before && kernel->bound_after &&
        !text_equal(kernel->bound_before, kernel->bound_after))
        terminal_print(terminal, STYLE_PLAIN, "  now bound by %s, and before by %s\n",
                       terminal_line(arena, report_bound_words(kernel->bound_after)),
                       terminal_line(arena, report_bound_words(kernel->bound_before)));
    size_t shown = style->all ? kernel->changes.count : MIN(kernel->changes.count, MOST_REASONS);
    for (size_t i = 0; i < shown; i++) {
        const DiffFigure *figure = &kernel->changes.items[i];
        bool is_rough = figure->origin != NULL;
        terminal_print(terminal, STYLE_PLAIN, "  %s: %s -> %s%s\n", figure->name,
                       figure_words(arena, figure->before, is_rough),
                       figure_words(arena, figure->after, is_rough),
                       is_rough ? arena_format(arena, " (%s)", figure->origin) : "");
    }
    if (shown < kernel->changes.count)
        terminal_print(terminal, STYLE_PLAIN, "  and %zu more; --all lists them\n",
                       kernel->changes.count - shown);
}

static void print_findings(Terminal *terminal, const char *heading, const ReportFindings *findings,
                           const RenderStyle *style)
{
    Text lines = {terminal->text->arena};
    ARRAY_EACH (finding, findings)
        if (render_shows(style, finding))
            text_addf(&lines, "  %s\n", render_line(lines.arena, finding));
    if (!lines.size)
        return;
    terminal_print(terminal, STYLE_STRONG, "\n%s", heading);
    terminal_print(terminal, STYLE_PLAIN, "\n%s", lines.bytes);
}

void diff_render_text(Text *text, const Diff *diff, const RenderStyle *style)
{
    Arena *arena = text->arena;
    Terminal terminal = {text, style->colour};
    Table table = {arena};
    table_column(
        &table,
        arena_format(arena, "%s on %s", diff->measured ? "measured" : "estimated", diff->device),
        false);
    table_column(&table, "old", true);
    table_column(&table, "new", true);
    table_column(&table, "change", true);
    table_column(&table, "", false);
    size_t unchanged = 0;
    ARRAY_EACH (kernel, &diff->kernels)
        if (style->all || !is_unchanged(kernel))
            add_row(&table, diff, kernel);
        else
            unchanged++;
    if (diff->step)
        add_row(&table, diff, diff->step);
    add_row(&table, diff, &diff->program);
    table_print(&terminal, &table);
    if (unchanged)
        terminal_print(
            &terminal, STYLE_PLAIN, "%s\n",
            text_plural(arena, unchanged, "kernel is unchanged", "kernels are unchanged"));

    ARRAY_EACH (kernel, &diff->kernels)
        if (kernel->change_percent > 0 && !is_unchanged(kernel))
            print_reasons(&terminal, kernel, style);
    print_findings(&terminal, "new findings", &diff->new_findings, style);
    print_findings(&terminal, "findings that are gone", &diff->gone_findings, style);
    if (diff->steady)
        terminal_print(&terminal, STYLE_PLAIN,
                       "\nnote: host threads interleave differently in each run, so these times "
                       "leave out DRAM and overlap\n");
    ARRAY_EACH (doubt, &diff->doubts)
        terminal_print(&terminal, STYLE_PLAIN, "\nnote: %s\n", terminal_line(arena, *doubt));
}

static const JsonField figure_fields[] = {JSON_FIELD(DiffFigure, name),
                                          JSON_FIELD(DiffFigure, before),
                                          JSON_FIELD(DiffFigure, after),
                                          {0}};

static const JsonField kernel_fields[] = {JSON_FIELD(DiffKernel, symbol, .sparse = true),
                                          JSON_FIELD(DiffKernel, name),
                                          JSON_FIELD(DiffKernel, before_us),
                                          JSON_FIELD(DiffKernel, after_us),
                                          JSON_FIELD(DiffKernel, change_percent),
                                          JSON_FIELD(DiffKernel, over_limit),
                                          JSON_FIELD(DiffKernel, bound_before, .sparse = true),
                                          JSON_FIELD(DiffKernel, bound_after, .sparse = true),
                                          JSON_LIST(DiffKernel, changes, .fields = figure_fields),
                                          {0}};

static const JsonField diff_fields[] = {
    JSON_VERSION("schema", DIFF_SCHEMA),
    JSON_FIELD(Diff, device),
    JSON_FIELD(Diff, measured),
    JSON_FIELD(Diff, steady, .sparse = true),
    JSON_FIELD(Diff, program, .fields = kernel_fields),
    JSON_POINTER(Diff, step, .fields = kernel_fields, .sparse = true),
    JSON_LIST(Diff, kernels, .fields = kernel_fields),
    JSON_LIST(Diff, new_findings, .fields = report_finding_fields),
    JSON_LIST(Diff, gone_findings, .fields = report_finding_fields),
    JSON_LIST(Diff, doubts),
    {0}};

void diff_render_json(Text *text, const Diff *diff)
{
    json_t *json = json_from_record(diff_fields, diff);
    json_print(text, json, true);
    json_decref(json);
}
