// Applies the ignore comments in the user's files to a report, and gives findings their
// fingerprints. It copies in the lines that the report shows, so that it needs the files no more.
#include "report/quote.h"

#include "report/fold.h"
#include "report/ignore.h"
#include "report/paths.h"
#include "report/settle.h"
#include "rules/registry.h"
#include "support/bits.h"
#include "support/file.h"
#include "toolchain/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { SOURCE_LIMIT = 64 << 20, CONTEXT_LINES = 4, LONGEST_LINE = 2000 };

typedef struct QuotedFile {
    const char *path;
    Strings lines; // none if it cannot be read
    bool *shown;   // by line
    IgnoreComments comments;
    bool is_input;
} QuotedFile;

typedef struct QuotedFiles {
    Arena *arena;
    Map by_path;
    ARRAY(QuotedFile *) files;
} QuotedFiles;

static QuotedFile *source_of(QuotedFiles *sources, const char *path)
{
    Arena *arena = sources->arena;
    path = path ? path : "";
    QuotedFile *file = map_get(&sources->by_path, path);
    if (file)
        return file;
    file = *ARRAY_PUSH(arena, &sources->files, ARENA_NEW(arena, QuotedFile));
    map_put(arena, &sources->by_path, path, file);
    file->path = path;

    struct stat status; // a line table may name anything, and reading a pipe would never end
    bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    const char *text = is_regular ? file_read_text(arena, path, SOURCE_LIMIT, &(Error){0}) : NULL;
    if (!text)
        return file;
    file->comments = ignore_scan(arena, text);
    file->lines = text_split(arena, text, '\n');
    file->lines.count -= !*file->lines.items[file->lines.count - 1];
    ARRAY_EACH (line, &file->lines) {
        char *bytes = (char *)*line;
        bytes[MIN(strcspn(bytes, "\r"), LONGEST_LINE)] = '\0';
    }
    file->shown = ARENA_ARRAY(arena, bool, file->lines.count + 1);
    return file;
}

static const char *line_at(QuotedFiles *sources, Location at)
{
    const QuotedFile *file = source_of(sources, at.file);
    return at.line && at.line <= file->lines.count ? file->lines.items[at.line - 1] : NULL;
}

// ---- Ignore comments

static bool covers(const QuotedFile *file, const IgnoreComment *comment, Location at)
{
    return at.line >= comment->first_line && at.line <= comment->last_line &&
           text_equal(at.file, file->path);
}

// Whether a comment covers a line of the kernel with this symbol; with no symbol, of any kernel.
static bool covers_kernel(const Report *report, const QuotedFile *file,
                          const IgnoreComment *comment, const char *symbol)
{
    ARRAY_EACH (kernel, &report->kernels) {
        if (symbol && !text_equal(kernel->symbol, symbol))
            continue;
        if (covers(file, comment, kernel->at))
            return true;
        ARRAY_EACH (line, &kernel->lines)
            if (covers(file, comment, line->at))
                return true;
    }
    return false;
}

static bool hides(const Report *report, const QuotedFile *file, const IgnoreComment *comment,
                  const ReportFinding *finding)
{
    if (comment->rule && !text_equal(comment->rule, finding->rule))
        return false;
    ARRAY_EACH (also, &finding->also)
        if (covers(file, comment, *also))
            return true;
    ARRAY_EACH (line, &finding->written)
        if (covers(file, comment, *line))
            return true;
    return covers(file, comment, finding->at) || covers(file, comment, finding->launched_at) ||
           (comment->is_on_kernel && finding->kernel &&
            covers_kernel(report, file, comment, finding->kernel));
}

static void hide_ignored(QuotedFiles *sources, Report *report)
{
    size_t kept = 0;
    ARRAY_EACH (finding, &report->findings) {
        ReportIgnore ignore = {finding->rule};
        ARRAY_EACH (file, &sources->files)
            ARRAY_EACH (comment, &(*file)->comments)
                if (hides(report, *file, comment, finding)) {
                    comment->used = true;
                    ignore.at = (Location){(*file)->path, comment->line};
                }
        report->hidden_warnings += ignore.at.file && finding->gain.level == LEVEL_WARNING;
        if (ignore.at.file)
            ARRAY_PUSH(sources->arena, &report->ignored, ignore);
        else
            report->findings.items[kept++] = *finding;
    }
    report->findings.count = kept;
}

// Whether this kind of run can draw the rule at all.
static bool could_draw(const Report *report, const Rule *rule)
{
    if (rule->across_devices)
        return report->devices.count > 1;
    return rule->in_kernel || report->timelines.count;
}

// Adds a note for each comment that names no rule of ours, or that hid nothing. One in a header may
// serve another program, so it counts only if this one ran the lines that it covers.
static void report_unused(Arena *arena, Report *report, const QuotedFile *file, bool is_whole)
{
    ARRAY_EACH (comment, &file->comments) {
        ReportFinding finding = {
            REPORT_UNUSED_IGNORE, .at = {file->path, comment->line, comment->column},
            .help = "remove the comment, or move it to the line or kernel that it is meant for",
            .gain = {report->device, LEVEL_NOTE}};
        Error unknown;
        const Rule *rule = comment->rule ? rules_find(comment->rule, &unknown) : NULL;
        if (comment->rule && !rule) {
            finding.message = arena_format(arena, "unused ignore comment: %s", unknown.message);
            finding.help = "`warplint explain` lists the rules";
        } else if (!comment->used && is_whole && (!rule || could_draw(report, rule)) &&
                   (file->is_input || covers_kernel(report, file, comment, NULL))) {
            finding.message =
                arena_format(arena, "unused ignore comment: there is no %s%sfinding here",
                             comment->rule ? comment->rule : "", comment->rule ? " " : "");
        }
        if (finding.message)
            ARRAY_PUSH(arena, &report->findings, finding);
    }
}

// ---- Quoting

// A hash of the rule, the kernel, and the line's text less spaces and comments. It leaves out where
// the line is. Users' baselines hold these, so the recipe must not change.
static const char *fingerprint(QuotedFiles *sources, const ReportFinding *finding, Location at)
{
    Text key = {sources->arena};
    const char *file = at.file ? path_name(at.file) : "";
    text_addf(&key, "%s\n%s\n", finding->rule,
              finding->kernel ? name_readable(sources->arena, finding->kernel) : file);
    const char *line = line_at(sources, at);
    bool is_about_comment = text_equal(finding->rule, REPORT_UNUSED_IGNORE);
    for (; line && *line && (is_about_comment || !text_starts_with(line, "//")); line++)
        if (!isspace((unsigned char)*line))
            text_add_bytes(&key, line, 1);
    return arena_format(sources->arena, "%016" PRIx64, bits_hash(key.bytes, key.size, 0));
}

// With no exact range, marks from where the statement starts to its semicolon or the line's end.
static void mark_statement(ReportFinding *finding)
{
    const char *line = finding->source;
    size_t size = strlen(line), start = strspn(line, " \t");
    if (finding->end_column > finding->at.column && finding->end_column <= size + 1)
        return;
    if (finding->at.column > start && finding->at.column <= size)
        start = finding->at.column - 1;
    size_t end = start;
    for (int depth = 0; line[end] && (end == start || !text_starts_with(line + end, "//")); end++) {
        depth += (line[end] == '(') - (line[end] == ')');
        if (depth <= 0 && end > start && (line[end] == ';' || line[end] == '{'))
            break;
    }
    while (end > start + 1 && isspace((unsigned char)line[end - 1]))
        end--;
    finding->at.column = (uint32_t)start + 1;
    finding->end_column = (uint32_t)MAX(end, start + 1) + 1;
}

static void quote_finding(QuotedFiles *sources, ReportFinding *finding)
{
    finding->source = line_at(sources, finding->at);
    if (finding->source)
        mark_statement(finding);
    ARRAY_EACH (line, &finding->written)
        ARRAY_PUSH(sources->arena, &finding->fingerprints, fingerprint(sources, finding, *line));
    if (finding->written.count)
        return;
    ARRAY_PUSH(sources->arena, &finding->fingerprints, fingerprint(sources, finding, finding->at));
    ARRAY_EACH (also, &finding->also)
        ARRAY_PUSH(sources->arena, &finding->fingerprints, fingerprint(sources, finding, *also));
}

static void show(QuotedFiles *sources, Location at)
{
    QuotedFile *file = source_of(sources, at.file);
    size_t last = at.line ? MIN((size_t)at.line + CONTEXT_LINES, file->lines.count) : 0;
    for (size_t line = at.line > CONTEXT_LINES ? at.line - CONTEXT_LINES : 1; line <= last; line++)
        file->shown[line - 1] = true;
}

// Reads every file that the report names, and marks the lines around each place as shown.
static void show_places(QuotedFiles *sources, const Report *report)
{
    ARRAY_EACH (kernel, &report->kernels) {
        show(sources, kernel->at);
        ARRAY_EACH (line, &kernel->lines)
            show(sources, line->at);
    }
    ARRAY_EACH (finding, &report->findings) {
        show(sources, finding->at);
        show(sources, finding->launched_at);
        ARRAY_EACH (also, &finding->also)
            show(sources, *also);
        ARRAY_EACH (line, &finding->written)
            show(sources, *line);
    }
}

static void add_excerpts(Arena *arena, Report *report, const QuotedFile *file)
{
    ReportExcerpt *excerpt = NULL;
    for (uint32_t i = 0; i < file->lines.count; i++) {
        if (!file->shown[i])
            excerpt = NULL;
        else if (!excerpt)
            excerpt = ARRAY_PUSH(arena, &report->excerpts, (ReportExcerpt){{file->path, i + 1}});
        if (excerpt)
            ARRAY_PUSH(arena, &excerpt->lines, file->lines.items[i]);
    }
}

void report_finish(Arena *arena, Report *report, const Strings *inputs)
{
    report_move(arena, report, report->directory);
    QuotedFiles sources = {arena};
    show_places(&sources, report);
    for (size_t i = 0; inputs && i < inputs->count; i++)
        source_of(&sources, report_local_path(arena, report, inputs->items[i]))->is_input = true;

    hide_ignored(&sources, report);
    bool is_whole = inputs && report->complete && report->kernels.count;
    ARRAY_EACH (file, &sources.files)
        report_unused(arena, report, *file, is_whole);
    ARRAY_EACH (finding, &report->findings) {
        show(&sources, finding->at);
        quote_finding(&sources, finding);
    }
    ARRAY_EACH (file, &sources.files)
        add_excerpts(arena, report, *file);
    report_settle(arena, report); // so that the costliest of several alike comes first
    report_fold(arena, report);
    report_settle(arena, report);
}

bool report_is_ignored(const Finding *finding)
{
    ReportKernel kernel = {finding->kernel, .at = finding->kernel_at};
    ReportFinding alone = {finding->rule->name,         finding->kernel,
                           .at = finding->at,           .also = finding->also,
                           .written = finding->written, .launched_at = finding->launched_at};
    Report report = {.kernels = {&kernel, 1}, .findings = {&alone, 1}};
    Arena scratch = {0};
    QuotedFiles sources = {&scratch};
    show_places(&sources, &report);
    hide_ignored(&sources, &report);
    arena_free(&scratch);
    return !report.findings.count;
}
