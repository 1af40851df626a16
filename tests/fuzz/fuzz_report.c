// Saved reports: loaded, compared, merged, and rendered in every form.
#include "fuzz.h"

#include "report/diff_render.h"
#include "report/merge.h"
#include "report/render.h"
#include "report/saved.h"

#include <string.h>

void fuzz_one(Arena *arena, Bytes input, Error *error)
{
    json_t *json = json_parse(input.data, input.size, "report", error);
    Report report, other;
    bool is_report = json && report_from_json(arena, json, &report, error) &&
                     report_from_json(arena, json, &other, error);
    json_decref(json);
    if (!is_report)
        return;
    RenderStyle style = {.all = true};
    report_merge(arena, &report, &other, error);
    Diff diff = diff_reports(arena, &other, &report, 5);
    Text text = {arena};
    diff_render_text(&text, &diff, &style);
    diff_render_json(&text, &diff);
    for (Format format = 0; format < FORMAT_COUNT; format++)
        text_add(&text, render_report(arena, &report, format, &style));
    if (strchr(text.bytes, '\033'))
        abort(); // a report's own text reached the terminal
}
