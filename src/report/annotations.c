// Prints a report as compiler-style lines, or as GitHub's workflow commands. GitHub shows only a
// few annotations for a step, so that form gives them to the worst findings.
#include "report/annotations.h"

#include "report/paths.h"
#include "report/prospect_words.h"
#include "report/terminal.h"

#include <string.h>

enum { GITHUB_LIMIT = 10 }; // annotations of each level that it shows for a step

void render_lines(Text *text, const Report *report, const RenderStyle *style)
{
    Arena *arena = text->arena;
    ARRAY_EACH (finding, &report->findings)
        if (render_shows(style, finding))
            text_addf(text, "%s\n", render_line(arena, finding));
    Strings observations = report_observations(arena, report);
    ARRAY_EACH (observation, &observations)
        text_addf(text, "warplint: note: %s\n", terminal_line(arena, *observation));
    for (size_t i = 0; report->skimmed && i < report->remarks.count; i++)
        text_addf(text, "warplint: note: %s\n", terminal_line(arena, report->remarks.items[i]));
    ARRAY_EACH (problem, &report->problems)
        if (render_tells(style, *problem))
            text_addf(text, "warplint: incomplete: %s\n", terminal_line(arena, *problem));
    if (!report->kernels.count)
        text_addf(text, "warplint: %s\n", report_emptiness(arena, report));
}

// A raw newline would let a name in the user's code start a command of its own.
static void add_escaped(Text *text, const char *string, const char *special)
{
    for (const char *at = terminal_safe(text->arena, string); *at; at++)
        if (*at == '%' || *at == '\n' || strchr(special, *at))
            text_addf(text, "%%%02X", *at);
        else
            text_add_bytes(text, at, 1);
}

static void add_command(Text *text, const char *command, const char *properties, const char *title,
                        const char *message)
{
    text_addf(text, "::%s %stitle=", command, properties);
    add_escaped(text, title, ":,");
    text_add(text, "::");
    add_escaped(text, message, "");
    text_add(text, "\n");
}

static void add_finding(Text *text, const Report *report, const ReportFinding *finding)
{
    Arena *arena = text->arena;
    Text place = {arena};
    if (finding->at.file && finding->at.line) {
        text_add(&place, "file=");
        add_escaped(&place, report_project_path(arena, report, finding->at.file), ":,");
        text_addf(&place, ",line=%u,", finding->at.line);
        if (finding->at.column && finding->end_column > finding->at.column)
            text_addf(&place, "col=%u,endColumn=%u,", render_column(finding, finding->at.column),
                      render_column(finding, finding->end_column) - 1);
    }
    add_command(text, finding->gain.level == LEVEL_WARNING ? "warning" : "notice",
                text_string(&place), arena_format(arena, "warplint %s", finding->rule),
                render_paragraph(arena, finding));
}

// Two notices are held back: one lists the findings that got no annotation, and one has all that is
// said about the report itself.
void render_github(Text *text, const Report *report, const RenderStyle *style)
{
    Arena *arena = text->arena;
    size_t room[] = {[LEVEL_WARNING] = GITHUB_LIMIT, [LEVEL_NOTE] = GITHUB_LIMIT - 2};
    Strings rest = {0}, notices = report_caveats(arena, report);
    ARRAY_EACH (finding, &report->findings) {
        if (!render_shows(style, finding))
            continue;
        if (room[finding->gain.level]) {
            room[finding->gain.level]--;
            add_finding(text, report, finding);
        } else {
            ARRAY_PUSH(arena, &rest, render_line(arena, finding));
        }
    }
    if (rest.count)
        add_command(
            text, "notice", "",
            arena_format(arena, "warplint has %s",
                         text_plural(arena, rest.count, "lesser finding", "lesser findings")),
            text_join(arena, &rest, "\n"));
    ARRAY_EACH (problem, &report->problems)
        if (report_has_failed(report))
            add_command(text, "error", "", "warplint is incomplete", *problem);
        else
            ARRAY_PUSH(arena, &notices, arena_format(arena, "incomplete: %s", *problem));
    Strings summary = prospect_summary(arena, report);
    ARRAY_EACH (sentence, &summary)
        ARRAY_PUSH(arena, &notices, *sentence);
    if (notices.count)
        add_command(text, "notice", "", "warplint", text_join(arena, &notices, "\n"));
    if (!report->kernels.count)
        add_command(text, "warning", "", "warplint", report_emptiness(arena, report));
}
