// Prints the result of `warplint tune`. For each kernel it gives the figures before and after, what
// was searched, and what to change.
#include "report/tuning.h"

#include "report/terminal.h"
#include "support/json.h"

#include <string.h>

enum { TUNING_SCHEMA = 1, REJECTIONS_SHOWN = 6 };

static const JsonField figure_fields[] = {
    JSON_FIELD(TuneFigures, grid, .fields = json_dim3_fields),
    JSON_FIELD(TuneFigures, block, .fields = json_dim3_fields),
    JSON_FIELD(TuneFigures, dynamic_shared),
    JSON_FIELD(TuneFigures, registers),
    JSON_FIELD(TuneFigures, us.median, .key = "measured_us"),
    JSON_FIELD(TuneFigures, us.spread, .key = "spread"),
    JSON_FIELD(TuneFigures, joules, .key = "measured_joules", .sparse = true),
    JSON_FIELD(TuneFigures, gbps, .key = "estimated_gbps", .sparse = true),
    {0},
};

static const JsonField attempt_fields[] = {
    JSON_FIELD(TuneAttempt, changes),
    JSON_FIELD(TuneAttempt, outcome, JSON_NAMES(outcome_names)),
    JSON_FIELD(TuneAttempt, reason, .sparse = true),
    JSON_FIELD(TuneAttempt, estimated_us, .sparse = true),
    JSON_FIELD(TuneAttempt, cost, .key = "measured", .sparse = true),
    {0},
};

static const JsonField kernel_fields[] = {
    JSON_FIELD(TunedKernel, symbol),
    JSON_FIELD(TunedKernel, name),
    JSON_FIELD(TunedKernel, file),
    JSON_FIELD(TunedKernel, line),
    JSON_FIELD(TunedKernel, launches),
    JSON_FIELD(TunedKernel, share),
    JSON_FIELD(TunedKernel, problem),
    JSON_FIELD(TunedKernel, before, .fields = figure_fields),
    JSON_FIELD(TunedKernel, after, .fields = figure_fields),
    JSON_FIELD(TunedKernel, improved),
    JSON_FIELD(TunedKernel, gain),
    JSON_FIELD(TunedKernel, difference),
    JSON_LIST(TunedKernel, changes),
    JSON_LIST(TunedKernel, flags),
    JSON_LIST(TunedKernel, by_hand),
    JSON_FIELD(TunedKernel, patch.text, .key = "patch"),
    JSON_FIELD(TunedKernel, patch.folder, .key = "patch_folder", .sparse = true),
    JSON_LIST(TunedKernel, idle_macros, .sparse = true),
    JSON_FIELD(TunedKernel, variants),
    JSON_FIELD(TunedKernel, trials),
    JSON_FIELD(TunedKernel, seconds),
    JSON_FIELD(TunedKernel, cut_short),
    JSON_LIST(TunedKernel, attempts, .fields = attempt_fields),
    {0},
};

static const JsonField result_fields[] = {
    JSON_VERSION("schema", TUNING_SCHEMA), JSON_FIELD(TuneResult, card),
    JSON_FIELD(TuneResult, device),        JSON_FIELD(TuneResult, peak_gbps),
    JSON_FIELD(TuneResult, for_energy),    JSON_LIST(TuneResult, kernels, .fields = kernel_fields),
    JSON_LIST(TuneResult, remarks),        {0},
};

const char *tuning_json(Arena *arena, const TuneResult *result)
{
    Text text = {arena};
    json_t *json = json_from_record(result_fields, result);
    json_object_set_new(json, "complete", json_boolean(result->failure.code == EXIT_DONE));
    json_print(&text, json, true);
    json_decref(json);
    return text_string(&text);
}

static const char *joules_text(Arena *arena, double joules)
{
    if (joules >= 1)
        return arena_format(arena, "%.3g J", joules);
    return joules >= 1e-3 ? arena_format(arena, "%.3g mJ", 1e3 * joules)
                          : arena_format(arena, "%.3g uJ", 1e6 * joules);
}

static void add_figures(Table *table, const TuneResult *result, const char *label,
                        const TuneFigures *figures)
{
    Arena *arena = table->arena;
    table_cell(table, STYLE_PLAIN, label);
    table_cell(table, STYLE_PLAIN, text_dim3(arena, figures->grid));
    table_cell(table, STYLE_PLAIN, text_dim3(arena, figures->block));
    table_cell(table, STYLE_PLAIN, text_count(arena, figures->registers));
    table_cell(table, STYLE_STRONG, text_time(arena, figures->us.median));
    table_cell(table, STYLE_FAINT, arena_format(arena, "%.1f%%", 100 * figures->us.spread));
    table_cell(table, STYLE_PLAIN, figures->joules ? joules_text(arena, figures->joules) : NULL);
    table_cell(table, STYLE_PLAIN,
               figures->gbps ? arena_format(arena, "%.0f GB/s, %.0f%% of peak", figures->gbps,
                                            100 * figures->gbps / result->peak_gbps)
                             : NULL);
}

static void print_figures(Terminal *terminal, const TuneResult *result, const TunedKernel *kernel)
{
    static const char *const headings[] = {"grid",   "block",  "registers",       "time",
                                           "spread", "energy", "DRAM (estimated)"};
    Table table = {terminal->text->arena};
    table_column(&table, "  measured", false);
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_column(&table, headings[i], true);
    add_figures(&table, result, "  as it is", &kernel->before);
    if (kernel->improved)
        add_figures(&table, result, "  tuned", &kernel->after);
    table_print(terminal, &table);
}

static void print_note(Terminal *terminal, const char *label, const char *text)
{
    terminal_print(terminal, STYLE_MARGIN, "  = ");
    terminal_print(terminal, STYLE_STRONG, "%s: ", label);
    terminal_print(terminal, STYLE_PLAIN, "%s\n", text);
}

static void print_search(Terminal *terminal, const TuneResult *result, const TunedKernel *kernel,
                         bool all)
{
    Arena *arena = terminal->text->arena;
    size_t counts[OUTCOME_COUNT] = {0};
    ARRAY_EACH (attempt, &kernel->attempts)
        counts[attempt->outcome]++;
    print_note(terminal, "searched",
               arena_format(arena, "%s of %s in %.1f s; %zu not worth trying, %zu rejected%s",
                            text_plural(arena, kernel->trials, "trial", "trials"),
                            text_plural(arena, kernel->variants, "variant", "variants"),
                            kernel->seconds, counts[OUTCOME_PRUNED] + counts[OUTCOME_SAME],
                            kernel->attempts.count - counts[OUTCOME_RIGHT] -
                                counts[OUTCOME_PRUNED] - counts[OUTCOME_SAME],
                            kernel->cut_short ? "; a larger --budget would try more" : ""));
    size_t rejections = 0;
    ARRAY_EACH (attempt, &kernel->attempts) {
        const char *detail = attempt->reason ? attempt->reason : "";
        if (attempt->outcome == OUTCOME_RIGHT)
            detail = result->for_energy ? joules_text(arena, attempt->cost)
                                        : text_time(arena, attempt->cost);
        else if (attempt->outcome == OUTCOME_SAME)
            detail = "the same machine code and launch as another";
        else if (attempt->outcome == OUTCOME_PRUNED)
            detail = attempt->estimated_us ? arena_format(arena, "estimated at %s",
                                                          text_time(arena, attempt->estimated_us))
                                           : "not estimated";
        if (all || (attempt->reason && ++rejections <= REJECTIONS_SHOWN))
            terminal_print(terminal, STYLE_FAINT, "      %s %s: %.*s\n",
                           attempt->reason                     ? "rejected"
                           : attempt->outcome == OUTCOME_RIGHT ? "tried"
                                                               : "skipped",
                           attempt->changes, (int)strcspn(detail, "\n"), detail);
    }
    if (rejections > REJECTIONS_SHOWN)
        terminal_print(terminal, STYLE_FAINT, "      and %zu more; --all lists them\n",
                       rejections - REJECTIONS_SHOWN);
}

static void print_advice(Terminal *terminal, const TunedKernel *kernel)
{
    Arena *arena = terminal->text->arena;
    print_note(terminal, "changes", text_join(arena, &kernel->changes, ", "));
    print_note(terminal, "checked",
               kernel->difference
                   ? arena_format(arena,
                                  "results within %.2g of the original's, on this launch's inputs",
                                  kernel->difference)
                   : "the same results bit for bit, on this launch's inputs");
    if (kernel->flags.count)
        print_note(terminal, "build with", text_join(arena, &kernel->flags, " "));
    ARRAY_EACH (instruction, &kernel->by_hand)
        print_note(terminal, "by hand", *instruction);
    if (!kernel->patch.text)
        return;
    print_note(terminal, "patch",
               arena_format(arena, "for `git apply`%s%s", kernel->patch.folder ? " in " : "",
                            kernel->patch.folder ? kernel->patch.folder : ""));
    // A patch with any byte changed would not apply, so it is made safe only for a terminal.
    if (terminal->colour)
        terminal_print(terminal, STYLE_PLAIN, "%s", kernel->patch.text);
    else
        text_add(terminal->text, kernel->patch.text);
}

static void print_kernel(Terminal *terminal, const TuneResult *result, const TunedKernel *kernel,
                         bool all)
{
    terminal_print(terminal, STYLE_STRONG, "\n%s: ", kernel->name);
    if (kernel->problem)
        terminal_print(terminal, STYLE_WARNING, "not tuned, since %s\n", kernel->problem);
    else if (kernel->improved)
        terminal_print(terminal, STYLE_GOOD, "%.2fx %s\n", kernel->gain,
                       result->for_energy ? "as frugal" : "as fast");
    else
        terminal_print(terminal, STYLE_PLAIN, "no gain beyond the noise\n");
    terminal_print(terminal, STYLE_MARGIN, "  --> ");
    if (kernel->file)
        terminal_print(terminal, STYLE_PLAIN, "%s:%u, ", kernel->file, kernel->line);
    terminal_print(terminal, STYLE_PLAIN, "%s, %.0f%% of the time in kernels\n",
                   text_plural(terminal->text->arena, kernel->launches, "launch", "launches"),
                   100 * kernel->share);
    if (kernel->problem)
        return;
    print_figures(terminal, result, kernel);
    print_search(terminal, result, kernel, all);
    ARRAY_EACH (macro, &kernel->idle_macros)
        print_note(
            terminal, "note",
            arena_format(terminal->text->arena,
                         "%s changes nothing here; is it spelt right, and defined under #ifndef?",
                         *macro));
    if (kernel->improved)
        print_advice(terminal, kernel);
}

const char *tuning_text(Arena *arena, const TuneResult *result, bool colour, bool all)
{
    Text text = {arena};
    Terminal terminal = {&text, colour};
    terminal_print(&terminal, STYLE_PLAIN, "Tuned for %s on the %s.\n",
                   result->for_energy ? "energy" : "time", result->card);
    ARRAY_EACH (kernel, &result->kernels)
        print_kernel(&terminal, result, kernel, all);
    ARRAY_EACH (remark, &result->remarks) {
        terminal_print(&terminal, STYLE_NOTE, "\nnote: ");
        terminal_print(&terminal, STYLE_PLAIN, "%s\n", *remark);
    }
    return text_string(&text);
}
