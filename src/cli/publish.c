// Filters a finished report, writes it, and passes it through the gate. Reports are uploaded, so
// the secrets of the command line are hidden here.
#include "cli/publish.h"

#include "cli/gate.h"
#include "cli/output.h"
#include "process/secrets.h"
#include "report/build.h"
#include "report/filter.h"
#include "report/quote.h"
#include "report/render.h"
#include "report/terminal.h"
#include "support/file.h"

#include <string.h>
#include <unistd.h>

// A compiler's complaint may quote its flags. The first line is warplint's own, and stays as it is.
static const char *without_secrets(Arena *arena, const Options *options, const char *problem)
{
    int own = (int)strcspn(problem, "\n");
    return arena_format(arena, "%.*s%s", own, problem,
                        secrets_hide(arena, &options->nvcc_flags, problem + own));
}

bool publish_report(Arena *arena, const Options *options, Report *report, const Error *failure,
                    Error *error)
{
    filter_rules(report, &options->select, &options->ignore);
    if (!gate_apply_baseline(arena, options, report, error))
        return false;

    // Someone who reads the report on a stream is told of the failure once, after it, by main.
    bool is_read = output_stream(options) &&
                   (options->format == FORMAT_TEXT || options->format == FORMAT_LINES);
    RenderStyle style = {
        options->all || options->fail_on == FAIL_ON_NOTE, output_has_colour(options),
        is_read && failure ? without_secrets(arena, options, failure->message) : NULL};
    bool adds_nothing = style.said && !report->kernels.count && !report->findings.count &&
                        !report->remarks.count && report->problems.count <= 1;
    if (!adds_nothing && output_stream(options) == stderr && isatty(STDERR_FILENO))
        fputc('\n', stderr); // parts the report from the program's own output
    if (!adds_nothing &&
        !output_text(options, render_report(arena, report, options->format, &style), error))
        return false;
    if (!output_stream(options) && !failure)
        fprintf(stderr, "warplint: %s; the report is in %s\n", report_tally(arena, report),
                terminal_line(arena, options->output));
    if (failure)
        *error = *failure;
    return !failure && gate_pass(arena, options, report, error);
}

static const char *subject_file(const Options *options)
{
    if (options->inputs.count)
        return options->inputs.items[0];
    const char *program = options->arguments.count ? options->arguments.items[0] : "";
    return strchr(program, '/') ? program : NULL;
}

bool publish_analysis(Arena *arena, const Options *options, const Analysis *analysis, Error *error)
{
    Report *report = report_begin(arena, analysis->subject);
    report->device = path_name(options->devices.items[0]);
    report->subject_file = subject_file(options);
    report->gaps = analysis->gaps;
    report->skimmed = analysis->is_skimmed;
    if (analysis->incomplete)
        report_add_problem(arena, report, analysis->reason.message);
    ARRAY_EACH (remark, &analysis->remarks)
        ARRAY_PUSH(arena, &report->remarks, *remark);
    ARRAY_EACH (one, &analysis->devices)
        report_add_device(arena, report, one->device, one->profile, &one->findings);
    report_finish(arena, report, options->kernels.count ? NULL : &options->inputs);
    ARRAY_EACH (problem, &report->problems)
        *problem = without_secrets(arena, options, *problem);
    ARRAY_EACH (finding, &report->findings)
        finding->source = secrets_hide_settings(arena, &options->arguments, finding->source);
    ARRAY_EACH (excerpt, &report->excerpts)
        ARRAY_EACH (line, &excerpt->lines)
            *line = secrets_hide_settings(arena, &options->arguments, *line);
    bool has_failed = analysis->incomplete && analysis->reason.code != EXIT_DONE;
    report->stopped_by_choice = analysis->incomplete && !has_failed && report->problems.count == 1;
    return publish_report(arena, options, report, has_failed ? &analysis->reason : NULL, error);
}
