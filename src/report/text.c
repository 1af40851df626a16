// Prints a report for a terminal. Every string of the user's goes through terminal.h, which makes
// it harmless.
#include "report/text.h"

#include "report/hot_lines.h"
#include "report/prospect_words.h"
#include "report/prospects.h"
#include "report/rank_table.h"
#include "report/ranks.h"
#include "report/sweep.h"
#include "report/terminal.h"
#include "support/bits.h"

#include <string.h>

enum {
    MOST_KERNELS = 20, // without --all
    MOST_BLOCKS = 16,  // of one kernel, likewise
    NAME_WIDTH = 72,   // a longer name has a line to itself
    LINE_WIDTH = 160,  // of quoted source; a longer line is cut around its mark
    LEAD_WIDTH = 40,
    HOT_WIDTH = 80, // of a hot line's source
};

// ---- Kernels

static void add_headings(Table *table, const Report *report)
{
    Arena *arena = table->arena;
    bool is_compared = report->devices.count > 1;
    table_column(table, "kernel", false);
    table_column(table, "launches", true);
    table_column(table, "block", true);
    table_column(table, "regs", true);
    table_column(table, "spills", true);
    table_column(table, "shared", true);
    table_column(table, "local", true);
    table_column(table, "measured", true);
    ARRAY_EACH (entry, &report->devices) {
        const char *name = entry->device.name;
        table_column(table, is_compared ? arena_format(arena, "est. %s", name) : "estimated", true);
        table_column(table, "share", true);
        table_column(table, "floor", true);
        table_column(table, "set by", false);
        table_column(table, "occupancy", true);
        table_column(table, "bound", false);
    }
    table_column(table, "roofline", false);
    table_column(table, "counters", false);
}

static const ReportTiming *timing_on(const ReportKernel *kernel, const char *device)
{
    static const ReportTiming unknown;
    const ReportTiming *timing = report_timing_on(kernel, device);
    return timing ? timing : &unknown;
}

static const char *time_or_null(Arena *arena, double us)
{
    return us > 0 ? text_time(arena, us) : NULL;
}

static const char *bytes_or_null(Arena *arena, uint32_t bytes)
{
    return bytes ? text_bytes(arena, bytes) : NULL;
}

static const char *count_or_null(Arena *arena, uint64_t count)
{
    return count ? text_count(arena, count) : NULL;
}

// `total` is what all kernels take in the step.
static const char *share_of(Arena *arena, const ReportKernel *kernel, double total)
{
    if (prospects_step_us(kernel) > 0)
        return render_percent(arena, 100 * prospects_step_us(kernel) / total);
    if (kernel->phases_us[PHASE_SETUP] > 0)
        return "set-up";
    return kernel->phases_us[PHASE_AFTER] > 0 ? "after" : NULL;
}

static void add_kernel(Table *table, const Report *report, const ReportKernel *kernel, double total)
{
    Arena *arena = table->arena;
    bool is_compared = report->devices.count > 1;
    table_label(table, kernel->name, NAME_WIDTH);
    table_cell(table, STYLE_PLAIN, count_or_null(arena, kernel->launches));
    table_cell(table, STYLE_PLAIN, kernel->block.x ? text_dim3(arena, kernel->block) : NULL);
    table_cell(table, STYLE_PLAIN, count_or_null(arena, kernel->registers));
    table_cell(table, STYLE_PLAIN, count_or_null(arena, kernel->spill_instructions));
    // With no times to show, there is room for the rest of its resources.
    table_cell(table, STYLE_PLAIN, bytes_or_null(arena, total > 0 ? 0 : kernel->shared_bytes));
    table_cell(table, STYLE_PLAIN, bytes_or_null(arena, total > 0 ? 0 : kernel->local_bytes));
    table_cell(table, STYLE_PLAIN, time_or_null(arena, kernel->measured_us));
    ARRAY_EACH (entry, &report->devices) {
        const ReportTiming *timing = timing_on(kernel, entry->device.name);
        bool has_occupancy = timing->device && (kernel->block.x || timing->occupancy_percent > 0);
        table_cell(table, STYLE_PLAIN, time_or_null(arena, timing->estimated_us));
        table_cell(table, STYLE_PLAIN, is_compared ? NULL : share_of(arena, kernel, total));
        table_cell(table, STYLE_PLAIN, time_or_null(arena, timing->floor_us));
        table_cell(table, STYLE_PLAIN, is_compared ? NULL : timing->floor_bound);
        table_cell(table, STYLE_PLAIN,
                   has_occupancy ? render_percent(arena, timing->occupancy_percent) : NULL);
        table_cell(table, STYLE_PLAIN, timing->bound);
    }
    table_cell(table, STYLE_PLAIN, is_compared ? NULL : render_roofline(arena, kernel->roofline));
    table_cell(table, STYLE_FAINT, kernel->sampled ? "sampled" : NULL);
}

// A row under the kernel's for each shape of block.
static void add_blocks(Table *table, const Report *report, const ReportKernel *kernel, double total,
                       bool all)
{
    Arena *arena = table->arena;
    if (!all && (!sweep_is_shown(kernel) || kernel->blocks.count > MOST_BLOCKS))
        return;
    ARRAY_EACH (block, &kernel->blocks) {
        ReportKernel part = {.launches = block->launches,
                             .block = block->block,
                             .measured_us = block->measured_us,
                             .timing = {report->device, block->estimated_us, block->bound,
                                        block->occupancy_percent}};
        for (Phase phase = 0; phase < PHASE_COUNT && report_kernel_us(kernel) > 0; phase++)
            part.phases_us[phase] =
                kernel->phases_us[phase] * report_kernel_us(&part) / report_kernel_us(kernel);
        part.name = arena_format(arena, "  block %s", text_dim3(arena, block->block));
        if (block->launches > 1)
            part.name =
                arena_format(arena, "%s, %s each", part.name,
                             text_time(arena, report_kernel_us(&part) / (double)block->launches));
        add_kernel(table, report, &part, total);
    }
}

static void print_kernels(Terminal *terminal, const Report *report, const RenderStyle *style)
{
    Arena *arena = terminal->text->arena;
    const ReportKernel **order = render_kernel_order(arena, report);
    size_t count = report->kernels.count;
    size_t shown = style->all || count <= MOST_KERNELS + 1 ? count : MOST_KERNELS;
    double total = prospects_step_kernels_us(report), rest = 0;
    Table table = {arena};
    add_headings(&table, report);
    for (size_t i = 0; i < count; i++)
        if (i < shown) {
            add_kernel(&table, report, order[i], total);
            add_blocks(&table, report, order[i], total, style->all);
        } else {
            rest += report_kernel_us(order[i]);
        }
    table_print(terminal, &table);
    if (shown < count)
        terminal_print(terminal, STYLE_FAINT, "and %zu more kernels, %s in all; --all lists them\n",
                       count - shown, text_time(arena, rest));
}

static void print_totals(Terminal *terminal, const Report *report)
{
    Arena *arena = terminal->text->arena;
    ARRAY_EACH (entry, &report->devices) {
        bool is_first = entry == report->devices.items;
        double kernels_us = is_first ? report_kernels_us(report) : 0;
        for (size_t i = 0; !is_first && i < report->kernels.count; i++)
            kernels_us += timing_on(&report->kernels.items[i], entry->device.name)->estimated_us;
        if (!(kernels_us > 0))
            continue;
        terminal_print(terminal, STYLE_PLAIN, "%s on %s%s%s: %s in kernels",
                       is_first && report_is_measured(report) ? "measured" : "estimated",
                       terminal_line(arena, entry->device.name),
                       report->cold_caches ? ", cold caches" : "",
                       report->skimmed ? ", sampled" : "", text_time(arena, kernels_us));
        if (entry->program_us > 0)
            terminal_print(terminal, STYLE_PLAIN,
                           ranks_overlap_us(report, entry->device.name) > 0
                               ? " over all ranks; %s with copies and calls, ranks side by side"
                               : ", %s with copies and calls",
                           text_time(arena, entry->program_us));
        terminal_print(terminal, STYLE_PLAIN, "\n");
    }
    const char *step = prospect_step_sentence(arena, report);
    if (step)
        terminal_print(terminal, STYLE_PLAIN, "%s\n", terminal_line(arena, step));
}

static void print_hot_lines(Terminal *terminal, const Report *report, const RenderStyle *style)
{
    Arena *arena = terminal->text->arena;
    HotLines lines = hot_lines_of(arena, report, style->all);
    if (!lines.count)
        return;
    Table table = {arena};
    table_column(&table, "hottest lines", false);
    table_column(&table, "share", true);
    table_column(&table, "", false);
    ARRAY_EACH (line, &lines) {
        table_cell(&table, STYLE_PLAIN, report_place(arena, line->at));
        table_cell(&table, STYLE_PLAIN, render_percent(arena, 100 * line->share));
        table_cell(&table, STYLE_FAINT,
                   terminal_shorten(arena, terminal_line(arena, line->source ?: ""), HOT_WIDTH));
    }
    terminal_print(terminal, STYLE_PLAIN, "\n");
    table_print(terminal, &table);
}

// Kernels that have the same thing said of them, as those of one library do, share a line.
static void print_kernel_notes(Terminal *terminal, const Report *report)
{
    Arena *arena = terminal->text->arena;
    Map names = {0};
    Strings caveats = {0};
    ARRAY_EACH (kernel, &report->kernels) {
        if (kernel->assumptions.count)
            terminal_print(terminal, STYLE_STRONG, "\nassumed for %s:\n",
                           terminal_line(arena, kernel->name));
        ARRAY_EACH (assumption, &kernel->assumptions)
            terminal_print(terminal, STYLE_PLAIN, "  %s\n", terminal_line(arena, *assumption));
        if (!kernel->caveat)
            continue;
        if (!map_get(&names, kernel->caveat))
            map_put(arena, &names, *ARRAY_PUSH(arena, &caveats, kernel->caveat),
                    ARENA_NEW(arena, Strings));
        ARRAY_PUSH(arena, (Strings *)map_get(&names, kernel->caveat), kernel->name);
    }
    ARRAY_EACH (caveat, &caveats) {
        const Strings *kernels = map_get(&names, *caveat);
        terminal_print(terminal, STYLE_NOTE, "%snote", caveat == caveats.items ? "\n" : "");
        terminal_print(
            terminal, STYLE_PLAIN, ": %s%s: %s\n", terminal_line(arena, kernels->items[0]),
            kernels->count > 1 ? arena_format(arena, " and %zu more", kernels->count - 1) : "",
            terminal_line(arena, *caveat));
    }
}

// ---- Findings

static const char *safe_slice(Arena *arena, const char *line, size_t start, size_t end)
{
    return terminal_line(arena, arena_copy(arena, line + start, end - start));
}

static void print_source(Terminal *terminal, const ReportFinding *finding, Style style, int margin)
{
    Arena *arena = terminal->text->arena;
    const char *line = finding->source;
    size_t size = strlen(line);
    size_t start = MIN(finding->at.column ? finding->at.column - 1 : 0, size);
    size_t end = MIN(MAX(finding->end_column, start + 1) - 1, size);
    size_t from = size > LINE_WIDTH && start > LEAD_WIDTH ? start - LEAD_WIDTH : 0;
    while (from && (line[from] & 0xc0) == 0x80)
        from--;

    const char *lead =
        arena_format(arena, "%s%s", from ? "..." : "", safe_slice(arena, line, from, start));
    size_t indent = terminal_width(lead), room = LINE_WIDTH - MIN(indent, LINE_WIDTH / 2);
    size_t marked = MIN(terminal_width(safe_slice(arena, line, start, end)), room);
    terminal_print(terminal, STYLE_MARGIN, "%*u | ", margin, finding->at.line);
    terminal_print(terminal, STYLE_PLAIN, "%s%s\n", lead,
                   terminal_shorten(arena, safe_slice(arena, line, start, size), room));

    char *caret = ARENA_ARRAY(arena, char, marked + 2);
    memset(caret, '~', marked);
    caret[0] = '^';
    terminal_print(terminal, STYLE_MARGIN, "%*s | %*s", margin, "", (int)indent, "");
    terminal_print(terminal, style, "%s", caret);
    terminal_print(terminal, STYLE_PLAIN, "\n");
}

static void print_finding(Terminal *terminal, const ReportFinding *finding)
{
    Arena *arena = terminal->text->arena;
    Level level = finding->gain.level;
    Style style = level == LEVEL_WARNING ? STYLE_WARNING : STYLE_NOTE;
    int margin = (int)strlen(arena_format(arena, "%2u", finding->at.line));
    terminal_print(terminal, style, "%s[%s]", report_level_names[level],
                   terminal_line(arena, finding->rule));
    terminal_print(terminal, STYLE_STRONG, ": %s", terminal_line(arena, finding->message));
    terminal_print(terminal, STYLE_PLAIN, "\n");

    const char *place = report_place(arena, finding->at), *launch = render_launch(arena, finding);
    if (place || launch) {
        terminal_print(terminal, STYLE_MARGIN, "%*s-->", margin, "");
        if (place)
            terminal_print(terminal, STYLE_PLAIN, " %s", terminal_line(arena, place));
        if (launch)
            terminal_print(terminal, STYLE_PLAIN, " in %s", terminal_line(arena, launch));
        terminal_print(terminal, STYLE_PLAIN, "\n");
    }
    if (finding->source)
        print_source(terminal, finding, style, margin);
    RenderDetails details = render_details(arena, finding);
    ARRAY_EACH (detail, &details) {
        terminal_print(terminal, STYLE_MARGIN, "%*s = ", margin, "");
        terminal_print(terminal, STYLE_STRONG, "%s", detail->label);
        terminal_print(terminal, STYLE_PLAIN, ": %s\n", terminal_line(arena, detail->text));
    }
    terminal_print(terminal, STYLE_PLAIN, "\n");
}

static void print_findings(Terminal *terminal, const Report *report, const RenderStyle *style)
{
    bool is_outside = false;
    ARRAY_EACH (finding, &report->findings) {
        if (!render_shows(style, finding))
            continue;
        if (finding->gain.outside_step && !is_outside) {
            terminal_print(terminal, STYLE_STRONG, "%s", prospect_outside_heading(report));
            terminal_print(terminal, STYLE_PLAIN, "\n\n");
        }
        is_outside = finding->gain.outside_step;
        print_finding(terminal, finding);
    }
}

// A large gain is worth a line, even where its price keeps it a note.
static void print_best_trade_off(Terminal *terminal, const Report *report, const RenderStyle *style)
{
    const double least_share = 1 - 1 / 1.2;
    bool has_steps = report->devices.count && report->devices.items[0].loops.count;
    const ReportFinding *best = NULL;
    double most = least_share;
    ARRAY_EACH (finding, &report->findings) {
        double share = has_steps ? finding->gain.step_share : finding->gain.program_share;
        if (finding->trade_off && !render_shows(style, finding) && share >= most && share < 1) {
            best = finding;
            most = share;
        }
    }
    if (!best)
        return;
    Arena *arena = terminal->text->arena;
    terminal_print(terminal, STYLE_NOTE, "trade-off[%s]", terminal_line(arena, best->rule));
    terminal_print(terminal, STYLE_PLAIN, ": %s; %s could be %s faster\n",
                   terminal_line(arena, best->message), has_steps ? "the step" : "the GPU's work",
                   finding_factor(arena, 1 / (1 - most)));
}

static void print_ending(Terminal *terminal, const Report *report, const RenderStyle *style)
{
    Arena *arena = terminal->text->arena;
    Strings caveats = report_caveats(arena, report);
    ARRAY_EACH (caveat, &caveats) {
        terminal_print(terminal, STYLE_NOTE, "note");
        terminal_print(terminal, STYLE_PLAIN, ": %s\n", terminal_line(arena, *caveat));
    }
    ARRAY_EACH (problem, &report->problems)
        if (render_tells(style, *problem)) {
            terminal_print(terminal, STYLE_BAD, "incomplete");
            terminal_print(terminal, STYLE_PLAIN, ": %s\n", *problem);
        }

    Strings gains = prospect_gain_sentences(arena, report);
    ARRAY_EACH (gain, &gains)
        terminal_print(terminal, STYLE_PLAIN, "%s\n", terminal_line(arena, *gain));
    print_best_trade_off(terminal, report, style);

    const ReportFinding *first = NULL;
    bool has_hidden = false;
    ARRAY_EACH (finding, &report->findings) {
        has_hidden |= !render_shows(style, finding);
        if (!first && finding->gain.level == LEVEL_WARNING)
            first = finding;
    }
    terminal_print(terminal, STYLE_STRONG, "warplint: %s", report_tally(arena, report));
    terminal_print(terminal, STYLE_PLAIN, "%s", has_hidden ? " (--all shows notes)" : "");
    terminal_print(terminal, STYLE_BAD, "%s",
                   report->complete ? "" : "; this report is incomplete");
    terminal_print(terminal, STYLE_PLAIN, "\n");
    if (first)
        terminal_print(terminal, STYLE_PLAIN, "For more on a rule, try `warplint explain %s`.\n",
                       terminal_line(arena, first->rule));
}

void render_text(Text *text, const Report *report, const RenderStyle *style)
{
    Terminal terminal = {text, style->colour};
    if (report->kernels.count) {
        print_kernels(&terminal, report, style);
        print_totals(&terminal, report);
        rank_table_print(&terminal, report, style->all);
        print_hot_lines(&terminal, report, style);
        print_kernel_notes(&terminal, report);
        text_add(text, "\n");
    }
    print_findings(&terminal, report, style);
    print_ending(&terminal, report, style);
}
