// Writes a report as SARIF. Paths start from the top of the repository, which is given as the base
// SRCROOT. GitHub refuses a whole file if one result has no file and line, so each is given some.
#include "report/sarif.h"

#include "report/paths.h"
#include "report/prospect_words.h"
#include "rules/registry.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/json.h"

#include <ctype.h>
#include <string.h>

#define SARIF_SCHEMA \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

static const char *uri_of(Arena *arena, const char *path)
{
    Text uri = {arena};
    text_add(&uri, *path == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        text_addf(&uri, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return text_string(&uri);
}

// Square brackets would make links, and braces are placeholders.
static json_t *message_of(Arena *arena, const char *words)
{
    Text text = {arena};
    for (const char *at = words; *at; at++) {
        bool opens_link = *at == ']' && at[1] == '(';
        if (opens_link || *at == '{' || *at == '}')
            text_add_bytes(&text, opens_link ? "\\" : at, 1);
        text_add_bytes(&text, at, 1);
    }
    return json_pack("{so}", "text", json_from_text(text_string(&text)));
}

static json_t *physical_location(Arena *arena, const Report *report, Location at)
{
    const char *path = report_project_path(arena, report, at.file);
    json_t *location = json_pack("{s{ss ss*}}", "artifactLocation", "uri", uri_of(arena, path),
                                 "uriBaseId", *path == '/' ? NULL : "SRCROOT");
    json_object_set_new(location, "region",
                        json_pack("{sI}", "startLine", (json_int_t)MAX(at.line, 1)));
    return location;
}

// The nearest place that is known. With no line tables at all, that is the program itself.
static Location place_of(const Report *report, const ReportFinding *finding)
{
    if (finding->at.file)
        return finding->at;
    ARRAY_EACH (kernel, &report->kernels)
        if (kernel->at.file && text_equal(kernel->symbol, finding->kernel))
            return kernel->at;
    if (finding->launched_at.file)
        return finding->launched_at;
    if (report->subject_file)
        return (Location){report->subject_file};
    const char *program = report->timelines.count ? report->timelines.items[0].program : NULL;
    return (Location){program && *program ? program : report->subject};
}

static json_t *main_location(Arena *arena, const Report *report, const ReportFinding *finding)
{
    json_t *physical = physical_location(arena, report, place_of(report, finding));
    if (finding->source && finding->at.column && finding->end_column > finding->at.column)
        json_object_update_new(json_object_get(physical, "region"),
                               json_pack("{sI sI}", "startColumn",
                                         (json_int_t)render_column(finding, finding->at.column),
                                         "endColumn",
                                         (json_int_t)render_column(finding, finding->end_column)));
    json_t *location = json_pack("{so}", "physicalLocation", physical);
    if (finding->kernel && finding->kernel_name)
        json_object_set_new(location, "logicalLocations",
                            json_pack("[{so so ss}]", "name", json_from_text(finding->kernel_name),
                                      "decoratedName", json_from_text(finding->kernel), "kind",
                                      "function"));
    return location;
}

static json_t *result_of(Arena *arena, const Report *report, const ReportFinding *finding)
{
    json_t *related = json_array();
    ARRAY_EACH (also, &finding->also)
        if (also->file)
            json_array_append_new(
                related, json_pack("{si so so}", "id", (int)json_array_size(related) + 1,
                                   "physicalLocation", physical_location(arena, report, *also),
                                   "message", message_of(arena, "the same cause")));
    json_t *result =
        json_pack("{so ss so s[o] so s{so* so* so* sb}}", "ruleId", json_from_text(finding->rule),
                  "level", report_level_names[finding->gain.level], "message",
                  message_of(arena, render_paragraph(arena, finding)), "locations",
                  main_location(arena, report, finding), "relatedLocations", related, "properties",
                  "kernel_speedup", json_real(finding->gain.speedup), "saving_us",
                  json_real(finding->gain.saving_us), "step_share",
                  json_real(finding->gain.step_share), "outside_step", finding->gain.outside_step);
    if (finding->fingerprints.count)
        json_object_set_new(
            result, "partialFingerprints",
            json_pack("{so}", "warplint/v1", json_from_text(finding->fingerprints.items[0])));
    return result;
}

static json_t *rule_of(Arena *arena, const char *name)
{
    const Rule *known = rules_find(name, &(Error){0});
    json_t *rule = json_pack("{so}", "id", json_from_text(name));
    if (!known)
        return rule;
    const char *page = rule_page(known);
    json_object_update_new(rule, json_pack("{so so s{so so} s{s[ss]}}", "shortDescription",
                                           message_of(arena, known->summary), "fullDescription",
                                           message_of(arena, known->summary), "help", "text",
                                           json_from_text(page), "markdown", json_from_text(page),
                                           "properties", "tags", "performance", "cuda"));
    return rule;
}

static json_t *invocation_of(Arena *arena, const Report *report)
{
    json_t *notices = json_array();
    Strings caveats = report_caveats(arena, report);
    if (!report->kernels.count)
        ARRAY_PUSH(arena, &caveats, report_emptiness(arena, report));
    ARRAY_EACH (problem, &report->problems)
        json_array_append_new(notices, json_pack("{ss so}", "level",
                                                 report_has_failed(report) ? "error" : "note",
                                                 "message", message_of(arena, *problem)));
    ARRAY_EACH (caveat, &caveats)
        json_array_append_new(
            notices, json_pack("{ss so}", "level", "note", "message", message_of(arena, *caveat)));
    return json_pack("{sb so}", "executionSuccessful", !report_has_failed(report),
                     "toolExecutionNotifications", notices);
}

void render_sarif(Text *text, const Report *report, const RenderStyle *style)
{
    (void)style;
    Arena *arena = text->arena;
    json_t *results = json_array(), *described = json_array();
    Map seen = {0};
    ARRAY_EACH (finding, &report->findings) {
        if (!map_get(&seen, finding->rule))
            json_array_append_new(described, rule_of(arena, finding->rule));
        map_put(arena, &seen, finding->rule, finding);
        json_array_append_new(results, result_of(arena, report, finding));
    }
    const char *root = uri_of(arena, path_join(arena, report->root, ""));
    json_t *run =
        json_pack("{s{s{ss ss so}} s[o] s{s{ss}} ss so}", "tool", "driver", "name", "warplint",
                  "version", WARPLINT_VERSION, "rules", described, "invocations",
                  invocation_of(arena, report), "originalUriBaseIds", "SRCROOT", "uri", root,
                  "columnKind", "unicodeCodePoints", "results", results);
    Strings summary = prospect_summary(arena, report);
    if (summary.count)
        json_object_set_new(
            run, "properties",
            json_pack("{so}", "summary", json_from_text(text_join(arena, &summary, "\n"))));
    json_t *log =
        json_pack("{ss ss s[o]}", "$schema", SARIF_SCHEMA, "version", "2.1.0", "runs", run);
    json_print(text, log, true);
    json_decref(log);
}
