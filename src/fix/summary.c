#include "fix/summary.h"

#include "rules/rules.h"
#include "support/bits.h"
#include "support/json.h"
#include "support/text.h"

#include <string.h>

enum { COLUMNS = 5, SUMMARY_SCHEMA = 1 };

typedef struct Row {
    const char *cells[COLUMNS]; // the last may be null
} Row;

typedef ARRAY(Row) Rows;

static void add_table(Text *text, const char *title, const Rows *rows)
{
    if (rows->count < 2)
        return;
    size_t widths[COLUMNS] = {0};
    ARRAY_EACH (row, rows)
        for (int i = 0; i < COLUMNS && row->cells[i]; i++)
            widths[i] = MAX(widths[i], strlen(row->cells[i]));
    text_addf(text, "%s\n", title);
    ARRAY_EACH (row, rows) {
        for (int i = 0; i < COLUMNS && row->cells[i]; i++) {
            bool last = i + 1 == COLUMNS || !row->cells[i + 1];
            text_addf(text, "  %-*.*s", last ? 0 : (int)widths[i],
                      (int)strcspn(row->cells[i], "\r\n"), row->cells[i]);
        }
        text_add(text, "\n");
    }
    text_add(text, "\n");
}

static const char *gain_text(Arena *arena, FixGain gain)
{
    return arena_format(arena, "%.2fx (%s -> %s)", fix_speedup(gain),
                        text_time(arena, gain.before_us), text_time(arena, gain.after_us));
}

static Row outcome_row(Arena *arena, const FixOutcome *outcome)
{
    Row row = {{outcome->file ? arena_format(arena, "%s:%u", path_name(outcome->file), outcome->line)
                              : "?",
                outcome->kernel ? outcome->kernel : "(host)", outcome->description,
                outcome->rejection}};
    const char *gain = gain_text(arena, outcome->gain);
    if (outcome->rejection && outcome->gain.after_us > 0)
        row.cells[3] = arena_format(arena, "%s: %s", outcome->rejection, gain);
    if (!outcome->rejection) {
        row.cells[3] = gain;
        row.cells[4] = outcome->identical ? "none, bit for bit"
                                          : arena_format(arena, "%.1e%s", outcome->difference,
                                                         outcome->sampled ? ", in a sample" : "");
    }
    return row;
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

const char *summary_text(Arena *arena, const FixResult *result, const Patch *patch, bool written)
{
    Rows kept = {0}, rejected = {0};
    const char *gain =
        result->measured ? "measured gain" : arena_format(arena, "estimated gain on %s", result->device);
    ARRAY_PUSH(arena, &kept, (Row){{"where", "kernel", "repair", gain, "largest difference"}});
    ARRAY_PUSH(arena, &rejected, (Row){{"where", "kernel", "repair", "why"}});
    ARRAY_EACH (outcome, &result->outcomes)
        ARRAY_PUSH(arena, outcome->rejection ? &rejected : &kept, outcome_row(arena, outcome));
    Text text = {arena};
    add_table(&text, "Repairs kept:", &kept);
    add_table(&text, "Repairs rejected:", &rejected);
    add_conclusion(&text, result, patch, written);
    return text_string(&text);
}

static json_t *outcome_json(const FixOutcome *outcome)
{
    bool timed = outcome->gain.after_us > 0, kept = !outcome->rejection;
    return json_pack(
        "{s:s, s:o, s:o, s:i, s:o, s:b, s:o, s:o?, s:o?, s:o?, s:o?, s:o?, s:b}", "rule",
        rules[outcome->rule].name, "kernel", json_from_text(outcome->kernel), "file",
        json_from_text(outcome->file), "line", (int)outcome->line, "repair",
        json_from_text(outcome->description), "kept", kept, "reason", json_from_text(outcome->rejection),
        "before_us", timed ? json_real(outcome->gain.before_us) : NULL, "after_us",
        timed ? json_real(outcome->gain.after_us) : NULL, "speedup",
        timed ? json_real(fix_speedup(outcome->gain)) : NULL, "identical",
        kept ? json_boolean(outcome->identical) : NULL, "largest_difference",
        kept ? json_real(outcome->difference) : NULL, "sampled", outcome->sampled);
}

const char *summary_json(Arena *arena, const FixResult *result, const Patch *patch, bool written)
{
    json_t *repairs = json_array();
    ARRAY_EACH (outcome, &result->outcomes)
        json_array_append_new(repairs, outcome_json(outcome));
    json_t *summary = json_pack("{s:i, s:o, s:b, s:b, s:b, s:o, s:o}", "schema", SUMMARY_SCHEMA, "device",
                         json_from_text(result->device), "complete",
                         result->interruption.code == EXIT_DONE, "measured", result->measured,
                         "written", written, "patch", json_from_text(patch->text), "repairs", repairs);
    Text text = {arena};
    json_print(&text, summary, true);
    json_decref(summary);
    return text_string(&text);
}
