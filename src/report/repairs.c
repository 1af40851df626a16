// The outcomes of `warplint fix`, as tables for people and as JSON that also holds the patch.
#include "report/repairs.h"

#include "report/terminal.h"
#include "rules/rule.h"
#include "support/json.h"
#include "support/text.h"

enum { SUMMARY_SCHEMA = 1 };

static const char *gain_text(Arena *arena, FixGain gain)
{
    return arena_format(arena, "%.2fx (%s -> %s)", fix_speedup(gain),
                        text_time(arena, gain.before_us), text_time(arena, gain.after_us));
}

static void add_row(Table *table, const FixOutcome *outcome)
{
    Arena *arena = table->arena;
    const char *gain = gain_text(arena, outcome->gain);
    table_cell(table, STYLE_PLAIN,
               outcome->file ? arena_format(arena, "%s:%u", path_name(outcome->file), outcome->line)
                             : NULL);
    table_cell(table, STYLE_PLAIN, outcome->kernel ? outcome->kernel : "(host)");
    table_cell(table, STYLE_PLAIN, outcome->description);
    if (outcome->rejection) {
        table_cell(table, STYLE_PLAIN,
                   outcome->gain.after_us > 0
                       ? arena_format(arena, "%s: %s", outcome->rejection, gain)
                       : outcome->rejection);
        return;
    }
    table_cell(table, STYLE_PLAIN, gain);
    table_cell(table, STYLE_PLAIN,
               outcome->identical ? "none, bit for bit"
                                  : arena_format(arena, "%.1e%s", outcome->difference,
                                                 outcome->sampled ? ", in a sample" : ""));
}

static void add_table(Text *text, const FixResult *result, bool kept)
{
    Table table = {text->arena};
    table_column(&table, "where", false);
    table_column(&table, "kernel", false);
    table_column(&table, kept ? "repair kept" : "repair rejected", false);
    table_column(&table,
                 !kept              ? "why"
                 : result->measured ? "measured gain"
                                    : "estimated gain",
                 false);
    if (kept)
        table_column(&table, "largest difference", false);
    size_t headings = table.cells.count;
    ARRAY_EACH (outcome, &result->outcomes)
        if (kept == !outcome->rejection)
            add_row(&table, outcome);
    if (table.cells.count > headings) {
        table_print(&(Terminal){text}, &table);
        text_add(text, "\n");
    }
}

static void add_notes(Text *text, const FixResult *result)
{
    size_t size = text->size;
    ARRAY_EACH (outcome, &result->outcomes) {
        const char *place = outcome->file ? arena_format(text->arena, "%s:%u",
                                                         path_name(outcome->file), outcome->line)
                                          : outcome->rule->name;
        if (outcome->by_hand)
            text_addf(text, "%s, by hand: %s.\n", place, outcome->by_hand);
        else if (outcome->assumption && !outcome->rejection)
            text_addf(text, "%s, accepted with --unsafe: %s.\n", place, outcome->assumption);
    }
    text_add(text, text->size > size ? "\n" : "");
}

static void add_conclusion(Text *text, const FixResult *result, const Patch *patch, bool written)
{
    Arena *arena = text->arena;
    const char *files = text_plural(arena, patch->files, "file", "files");
    if (!result->launches)
        text_add(text, "The program launched no kernel, so there was nothing to repair.\n");
    else if (!patch->files)
        text_add(text, "No repair was kept, and nothing was changed.\n");
    else if (fix_speedup(result->kernels) != 1)
        text_addf(text, "All kernels together, estimated on %s: %s.\n", result->device,
                  gain_text(arena, result->kernels));
    if (patch->files && written)
        text_addf(text, "Wrote %s.\n", files);
    else if (patch->files)
        text_addf(text, "The patch changes %s: use --write, or `git apply`%s%s.\n", files,
                  patch->folder ? " in " : "", patch->folder ? patch->folder : "");
    if (result->warnings_left)
        text_addf(text, "%s left: `warplint run` shows how to go on by hand.\n",
                  text_plural(arena, result->warnings_left, "warning is", "warnings are"));
}

const char *repairs_text(Arena *arena, const FixResult *result, const Patch *patch, bool written)
{
    Text text = {arena};
    add_table(&text, result, true);
    add_table(&text, result, false);
    add_notes(&text, result);
    add_conclusion(&text, result, patch, written);
    return text_string(&text);
}

static json_t *outcome_json(const FixOutcome *outcome)
{
    bool timed = outcome->gain.after_us > 0, kept = !outcome->rejection;
    return json_pack(
        "{s:s, s:o, s:o, s:i, s:o, s:b, s:o, s:o?, s:o?, s:o?, s:o?, s:o?, s:b, s:o, s:o}", "rule",
        outcome->rule->name, "kernel", json_from_text(outcome->kernel), "file",
        json_from_text(outcome->file), "line", (int)outcome->line, "repair",
        json_from_text(outcome->description), "kept", kept, "reason",
        json_from_text(outcome->rejection), "before_us",
        timed ? json_real(outcome->gain.before_us) : NULL, "after_us",
        timed ? json_real(outcome->gain.after_us) : NULL, "speedup",
        timed ? json_real(fix_speedup(outcome->gain)) : NULL, "identical",
        kept ? json_boolean(outcome->identical) : NULL, "largest_difference",
        kept ? json_real(outcome->difference) : NULL, "sampled", outcome->sampled, "assumption",
        json_from_text(outcome->assumption), "help", json_from_text(outcome->by_hand));
}

const char *repairs_json(Arena *arena, const FixResult *result, const Patch *patch, bool written)
{
    json_t *repairs = json_array();
    ARRAY_EACH (outcome, &result->outcomes)
        json_array_append_new(repairs, outcome_json(outcome));
    json_t *summary =
        json_pack("{s:i, s:o, s:b, s:b, s:b, s:o, s:o}", "schema", SUMMARY_SCHEMA, "device",
                  json_from_text(result->device), "complete",
                  result->interruption.code == EXIT_DONE, "measured", result->measured, "written",
                  written, "patch", json_from_text(patch->text), "repairs", repairs);
    Text text = {arena};
    json_print(&text, summary, true);
    json_decref(summary);
    return text_string(&text);
}
