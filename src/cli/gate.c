// Applies a baseline and --fail-on to a report. To have found nothing means something only if
// everything was analysed, so a report with a blind spot neither passes a gate nor becomes a
// baseline.
#include "cli/gate.h"

#include "report/filter.h"
#include "toolchain/name_patterns.h"

// Why no gate may pass, or null. A misspelt pattern among several would leave a kernel unwatched.
static const char *blind_spot(Arena *arena, const Options *options, const Report *report)
{
    ARRAY_EACH (pattern, &options->kernels) {
        bool matches = false;
        ARRAY_EACH (kernel, &report->kernels)
            matches |= patterns_match_kernel(*pattern, kernel->symbol);
        if (!matches)
            return arena_format(arena, "no kernel matches `%s`", *pattern);
    }
    return report_blind_spot(arena, report);
}

bool gate_apply_baseline(Arena *arena, const Options *options, Report *report, Error *error)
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

bool gate_pass(Arena *arena, const Options *options, const Report *report, Error *error)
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
