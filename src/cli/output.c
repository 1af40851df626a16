// Every report leaves through here, so that filters, gates and exit codes are the same for all.
#include "cli/output.h"

#include "analysis/session.h"
#include "process/secrets.h"
#include "report/filter.h"
#include "report/render.h"
#include "report/terminal.h"
#include "support/file.h"
#include "support/file_kind.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Null when the output goes to a file.
static FILE *stream_of(const Options *options)
{
    if (options->output)
        return text_equal(options->output, "-") ? stdout : NULL;
    return options->command == COMMAND_RUN ? stderr : stdout;
}

bool output_print(FILE *stream, const char *text, Error *error)
{
    return (fputs(text, stream) >= 0 && fflush(stream) == 0) ||
           error_set(error, "cannot write the output: %s", strerror(errno));
}

bool output_text(const Options *options, const char *text, Error *error)
{
    FILE *stream = stream_of(options);
    return stream ? output_print(stream, text, error)
                  : file_write(options->output, text, strlen(text), error);
}

bool output_has_colour(const Options *options)
{
    if (options->colour != COLOUR_AUTO)
        return options->colour == COLOUR_ALWAYS;
    const char *refusal = getenv("NO_COLOR");
    FILE *stream = stream_of(options);
    return stream && isatty(fileno(stream)) && !(refusal && *refusal) &&
           !text_equal(getenv("TERM"), "dumb");
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool is_input(const Options *options, const char *path)
{
    bool found = file_kind(path) != FILE_OTHER || is_same_file(path, options->config) ||
                 is_same_file(path, options->compile_commands);
    ARRAY_EACH (input, &options->inputs)
        found |= is_same_file(path, *input);
    ARRAY_EACH (device, &options->devices)
        found |= options->has_devices && is_same_file(path, *device);
    // With no inputs, the first argument is the program.
    return found || (!options->inputs.count && options->arguments.count &&
                     is_same_file(path, options->arguments.items[0]));
}

static bool check_destination(Arena *arena, const Options *options, const char *path, Error *error)
{
    if (!path || text_equal(path, "-"))
        return true;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && is_input(options, path))
        return error_set(error, "will not write over %s, which is an input or a source file", path);
    if (exists && S_ISDIR(status.st_mode))
        return error_set(error, "cannot write %s: it is a folder", path);
    bool is_device = exists && !S_ISREG(status.st_mode);
    return is_device || text_starts_with(path, "/dev/") ||
           access(path_folder(arena, path), W_OK) == 0 ||
           error_set(error, "cannot write %s: %s", path, strerror(errno));
}

// Writing a baseline starts afresh: the old one, which a project's defaults name, need not exist.
static const char *baseline_of(const Options *options)
{
    return options->write_baseline ? options->write_baseline : options->baseline;
}

bool output_check(Arena *arena, const Options *options, Error *error)
{
    bool share_new_file = stream_of(options) == NULL && !file_exists(options->output) &&
                          text_equal(options->output, options->write_baseline);
    if (share_new_file || is_same_file(options->output, baseline_of(options)))
        return error_set(error, "will not write the report over the baseline %s", options->output);
    return check_destination(arena, options, options->output, error) &&
           check_destination(arena, options, options->write_baseline, error) &&
           (!options->baseline || options->write_baseline ||
            filter_load_baseline(arena, options->baseline, &(Baseline){0}, error));
}

static const char *unspaced(Arena *arena, const char *name)
{
    Strings words = text_split(arena, name, ' ');
    return text_join(arena, &words, "");
}

// Why no gate may pass, or null. A slip in one pattern of several would leave a kernel unwatched.
static const char *blind_spot(Arena *arena, const Options *options, const Report *report)
{
    ARRAY_EACH (pattern, &options->kernels) {
        bool matches = false;
        ARRAY_EACH (kernel, &report->kernels)
            matches |= session_matches(unspaced(arena, *pattern), kernel->symbol,
                                       unspaced(arena, kernel->name));
        if (!matches)
            return arena_format(arena, "no kernel matches `%s`", *pattern);
    }
    return report_blind_spot(arena, report);
}

static bool apply_baseline(Arena *arena, const Options *options, Report *report, Error *error)
{
    Baseline baseline = {0};
    if (options->write_baseline) {
        if (blind_spot(arena, options, report)) {
            ARRAY_PUSH(arena, &report->remarks,
                       "no baseline was written, since not everything was analysed");
            return true;
        }
        baseline = filter_baseline_of(arena, report);
        if (!filter_save_baseline(options->write_baseline, &baseline, error))
            return false;
    } else if (options->baseline &&
               !filter_load_baseline(arena, options->baseline, &baseline, error)) {
        return false;
    }
    filter_baseline(arena, report, &baseline);
    return true;
}

// To have found nothing means something only if there was nothing that could not be seen.
static bool check_coverage(Arena *arena, const Options *options, const Report *report, Error *error)
{
    if (options->fail_on == FAIL_ON_NEVER && !options->write_baseline)
        return true;
    const char *spot = blind_spot(arena, options, report);
    return !spot ||
           error_set(error, "%s: %s",
                     options->write_baseline ? "no baseline was written"
                                             : "--fail-on cannot pass what was not analysed",
                     spot);
}

static bool pass_gate(Arena *arena, const Options *options, const Report *report, Error *error)
{
    size_t warnings = options->fail_on == FAIL_ON_NEVER ? 0 : report_count(report, LEVEL_WARNING);
    size_t notes = options->fail_on == FAIL_ON_NOTE ? report_count(report, LEVEL_NOTE) : 0;
    if (warnings + notes == 0)
        return check_coverage(arena, options, report, error);
    error_record(error, EXIT_GATE, "failing on %s (--fail-on %s)",
                 notes ? text_plural(arena, warnings + notes, "finding", "findings")
                       : text_plural(arena, warnings, "warning", "warnings"),
                 options->fail_on == FAIL_ON_NOTE ? "note" : "warning");
    return false;
}

// A compiler's complaint may quote its flags. Our own words are the first line.
static const char *without_secrets(Arena *arena, const Options *options, const char *problem)
{
    int own = (int)strcspn(problem, "\n");
    return arena_format(arena, "%.*s%s", own, problem,
                        secrets_hide(arena, &options->nvcc_flags, problem + own));
}

bool output_report(Arena *arena, const Options *options, Report *report, const Error *failure,
                   Error *error)
{
    filter_rules(report, &options->select, &options->ignore);
    if (!apply_baseline(arena, options, report, error))
        return false;

    // A reader at the terminal is told of the failure last, and once.
    bool is_read =
        stream_of(options) && (options->format == FORMAT_TEXT || options->format == FORMAT_LINES);
    RenderStyle style = {
        options->all || options->fail_on == FAIL_ON_NOTE, output_has_colour(options),
        is_read && failure ? without_secrets(arena, options, failure->message) : NULL};
    bool adds_nothing = style.said && !report->kernels.count && !report->findings.count &&
                        !report->remarks.count && report->problems.count <= 1;
    if (!adds_nothing && stream_of(options) == stderr && isatty(STDERR_FILENO))
        fputc('\n', stderr); // parts the report from the program's own output
    if (!adds_nothing &&
        !output_text(options, render_report(arena, report, options->format, &style), error))
        return false;
    if (!stream_of(options) && !failure)
        fprintf(stderr, "warplint: %s; the report is in %s\n", report_tally(arena, report),
                terminal_line(arena, options->output));
    if (failure)
        *error = *failure;
    return !failure && pass_gate(arena, options, report, error);
}

static const char *subject_file(const Options *options)
{
    if (options->inputs.count)
        return options->inputs.items[0];
    const char *program = options->arguments.count ? options->arguments.items[0] : "";
    return strchr(program, '/') ? program : NULL;
}

bool output_analysis(Arena *arena, const Options *options, const Analysis *analysis, Error *error)
{
    Report *report = report_begin(arena, analysis->subject);
    report->device = path_name(options->devices.items[0]);
    report->subject_file = subject_file(options);
    report->gaps = analysis->gaps;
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
    return output_report(arena, options, report, has_failed ? &analysis->reason : NULL, error);
}
