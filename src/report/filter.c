// Hides findings by rule or by baseline, and reads and writes baseline files. A baseline knows a
// line by its fingerprint (quote.c), which holds no line number. Equal lines have equal
// fingerprints, so they are counted: a second copy of a known flaw is a new flaw.
#include "report/filter.h"

#include "report/paths.h"
#include "support/file.h"
#include "support/json.h"

#include <string.h>

static bool holds(const Strings *names, const char *name)
{
    ARRAY_EACH (one, names)
        if (text_equal(*one, name))
            return true;
    return false;
}

bool filter_allows(const Strings *select, const Strings *ignore, const char *rule)
{
    return (!select->count || holds(select, rule)) && !holds(ignore, rule);
}

void filter_rules(Report *report, const Strings *select, const Strings *ignore)
{
    size_t kept = 0;
    ARRAY_EACH (finding, &report->findings)
        if (filter_allows(select, ignore, finding->rule))
            report->findings.items[kept++] = *finding;
        else
            report->hidden_warnings += finding->gain.level == LEVEL_WARNING;
    report->deselected += report->findings.count - kept;
    report->findings.count = kept;
}

static const JsonField entry_fields[] = {
    JSON_FIELD(BaselineEntry, rule, .required = true),
    JSON_FIELD(BaselineEntry, level, JSON_NAMES(report_level_names), .required = true),
    JSON_FIELD(BaselineEntry, kernel_name),
    JSON_FIELD(BaselineEntry, file),
    JSON_FIELD(BaselineEntry, source),
    JSON_LIST(BaselineEntry, fingerprints, .required = true),
    {0}};

static const JsonField baseline_fields[] = {
    JSON_VERSION("schema", REPORT_SCHEMA),
    JSON_LIST(Baseline, findings, .fields = entry_fields, .required = true),
    {0}};

bool filter_load_baseline(Arena *arena, const char *path, Baseline *baseline, Error *error)
{
    *baseline = (Baseline){0};
    if (!file_exists(path))
        return error_set(error, "there is no baseline %s; make one with --write-baseline", path);
    return json_read_record(arena, path, REPORT_LIMIT, baseline_fields, baseline, error);
}

// The order does not depend on gains, so that the file changes only when the findings do.
static int compare_entries(const void *first, const void *second)
{
    const BaselineEntry *a = first, *b = second;
    int order = strcmp(a->rule, b->rule);
    return order ? order : strcmp(a->fingerprints.items[0], b->fingerprints.items[0]);
}

bool filter_save_baseline(const char *path, const Baseline *baseline, Error *error)
{
    return json_write_record(path, baseline_fields, baseline, error);
}

Baseline filter_baseline_of(Arena *arena, const Report *report)
{
    Baseline baseline = {0};
    ARRAY_EACH (finding, &report->findings)
        if (finding->fingerprints.count)
            ARRAY_PUSH(arena, &baseline.findings,
                       (BaselineEntry){finding->rule, finding->kernel_name,
                                       report_project_path(arena, report, finding->at.file),
                                       finding->source, finding->gain.level,
                                       finding->fingerprints});
    ARRAY_SORT(&baseline.findings, compare_entries);
    return baseline;
}

// How many more lines with this fingerprint are known at this level or above.
static long *stock_of(Arena *arena, Map *stocks, const char *fingerprint, Level level)
{
    if (!map_get(stocks, fingerprint))
        map_put(arena, stocks, fingerprint, ARENA_ARRAY(arena, long, LEVEL_WARNING + 1));
    return (long *)map_get(stocks, fingerprint) + level;
}

static bool take_known(Arena *arena, Map *stocks, const ReportFinding *finding)
{
    bool is_known = finding->fingerprints.count > 0;
    ARRAY_EACH (fingerprint, &finding->fingerprints)
        is_known &= --*stock_of(arena, stocks, *fingerprint, finding->gain.level) >= 0;
    return is_known;
}

void filter_baseline(Arena *arena, Report *report, const Baseline *baseline)
{
    Map stocks = {0};
    ARRAY_EACH (entry, &baseline->findings)
        ARRAY_EACH (fingerprint, &entry->fingerprints)
            for (Level level = LEVEL_NOTE; level <= entry->level; level++)
                ++*stock_of(arena, &stocks, *fingerprint, level);
    size_t kept = 0;
    ARRAY_EACH (finding, &report->findings)
        if (!take_known(arena, &stocks, finding))
            report->findings.items[kept++] = *finding;
        else
            report->hidden_warnings += finding->gain.level == LEVEL_WARNING;
    report->known += report->findings.count - kept;
    report->findings.count = kept;
}
