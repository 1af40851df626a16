// `warplint diff`: compares two saved reports, and gates on --fail-above.
#include "cli/commands.h"
#include "cli/output.h"
#include "report/diff_render.h"
#include "report/saved.h"

bool command_diff(Arena *arena, const Options *options, Error *error)
{
    if (options->inputs.count != 2)
        return error_set(error, "diff needs two saved reports: OLD.json NEW.json");
    Report before, after;
    if (!report_load(arena, options->inputs.items[0], &before, error) ||
        !report_load(arena, options->inputs.items[1], &after, error))
        return false;
    Diff diff = diff_reports(arena, &before, &after, options->fail_above);

    Text text = {arena};
    if (options->format == FORMAT_JSON)
        diff_render_json(&text, &diff);
    else
        diff_render_text(&text, &diff, &(RenderStyle){options->all, output_has_colour(options)});
    if (!output_text(options, text.bytes, error))
        return false;

    if (options->fail_above >= 0 && diff.doubts.count)
        return error_set(error, "--fail-above cannot judge these: %s", diff.doubts.items[0]);
    if (!diff.over_limit && !diff.program.over_limit)
        return true;
    error_record(error, EXIT_GATE, "%s more than %g%% slower",
                 diff.over_limit ? text_plural(arena, diff.over_limit, "kernel is", "kernels are")
                                 : "the whole is",
                 options->fail_above);
    return false;
}
