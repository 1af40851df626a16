// `warplint report`: renders a saved report, or several merged into one.
#include "cli/commands.h"
#include "cli/publish.h"
#include "report/merge.h"
#include "report/saved.h"

bool command_report(Arena *arena, const Options *options, Error *error)
{
    const Strings *paths = &options->inputs;
    if (!paths->count)
        return error_set(error, "report needs a file saved with `--format json -o FILE`");
    Report report, other;
    if (!report_load(arena, paths->items[0], &report, error))
        return false;
    for (size_t i = 1; i < paths->count; i++) {
        if (!report_load(arena, paths->items[i], &other, error))
            return false;
        if (!report_merge(arena, &report, &other, error))
            return error_wrap(error, "%s", paths->items[i]);
        report.subject = arena_format(arena, "%zu merged reports", paths->count);
    }
    return publish_report(arena, options, &report, NULL, error);
}
