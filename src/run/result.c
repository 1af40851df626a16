// Builds an Analysis: applies the rules, keeps the remarks and gaps, and marks the findings in the
// source. Marking findings needs libclang, which is slow, so a file is parsed only while some
// finding still lacks its range.
#include "run/result.h"

#include "process/interrupt.h"
#include "process/watchdog.h"
#include "rules/marking.h"
#include "rules/rules.h"
#include "support/file.h"
#include "support/file_kind.h"
#include "support/text.h"
#include "toolchain/tools.h"

#include <assert.h>
#include <malloc.h>

// A large project has findings in many files, and each parse takes about a second.
enum { PARSED_FILES_LIMIT = 8 };

DeviceAnalysis *analysis_add(Arena *arena, Analysis *analysis, const Device *device,
                             const struct Profile *profile)
{
    assert(device && profile);
    Findings findings = rules_apply(arena, device, profile);
    Error late;
    if (!watchdog_check(&late))
        analysis_cut_short(analysis, &late);
    return ARRAY_PUSH(arena, &analysis->devices, (DeviceAnalysis){device, profile, findings});
}

void analysis_cut_short(Analysis *analysis, const Error *reason)
{
    if (!analysis->incomplete || (analysis->reason.code == EXIT_DONE && reason->code != EXIT_DONE))
        analysis->reason = *reason;
    analysis->incomplete = true;
}

static void add_once(Arena *arena, Strings *strings, const char *string)
{
    ARRAY_EACH (each, strings)
        if (text_equal(*each, string))
            return;
    ARRAY_PUSH(arena, strings, string);
}

void analysis_remark(Arena *arena, Analysis *analysis, const char *remark)
{
    add_once(arena, &analysis->remarks, remark);
}

void analysis_gap(Arena *arena, Analysis *analysis, const char *gap)
{
    add_once(arena, &analysis->gaps, gap);
    analysis_remark(arena, analysis, gap);
}

static void compare_devices(Arena *arena, Analysis *analysis)
{
    size_t count = analysis->devices.count;
    const Device **devices = ARENA_ARRAY(arena, const Device *, count);
    Findings **findings = ARENA_ARRAY(arena, Findings *, count);
    for (size_t i = 0; i < count; i++) {
        devices[i] = analysis->devices.items[i].device;
        findings[i] = &analysis->devices.items[i].findings;
    }
    rules_compare(arena, devices, findings, count);
}

// The files of the findings that have something to underline, and no range for it yet.
static Strings unmarked_files(Arena *arena, const Analysis *analysis)
{
    Strings files = {0};
    ARRAY_EACH (each, &analysis->devices)
        ARRAY_EACH (finding, &each->findings)
            if (finding->has_subject && !finding->mark.file && finding->at.file &&
                file_exists(finding->at.file))
                add_once(arena, &files, finding->at.file);
    return files;
}

// Among several sources, only CUDA's can hold a kernel.
static bool is_worth_parsing(const Strings *sources, const char *file)
{
    return sources->count <= 1 || file_kind(file) == FILE_CUDA;
}

void analysis_parse_ahead(Arena *arena, Analysis *analysis, const Strings *sources,
                          const Strings *flags)
{
    Error ignored;
    ARRAY_EACH (file, sources) {
        if (analysis->early_file || !is_worth_parsing(sources, *file))
            continue;
        analysis->early_file = *file;
        SourceRequest request = {*file, *flags, tool_cuda_root(arena, &ignored)};
        if (request.toolkit)
            analysis->early_unit = source_parse(arena, &request, &ignored);
        malloc_trim(0); // or libclang's hundred megabytes would stay ours while the program runs
    }
}

static void mark_findings(Arena *arena, Analysis *analysis, const Strings *sources,
                          const Strings *flags)
{
    Error ignored; // without a parse, a finding marks its whole statement
    Strings wanted = unmarked_files(arena, analysis);
    const char *toolkit = wanted.count ? tool_cuda_root(arena, &ignored) : NULL;
    const Strings *files = sources->count ? sources : &wanted;
    size_t parsed = 0;
    ARRAY_EACH (file, files) {
        if (!toolkit || parsed == PARSED_FILES_LIMIT || interrupt_has_come() ||
            watchdog_is_overdue() || !unmarked_files(arena, analysis).count)
            break;
        if (!is_worth_parsing(sources, *file))
            continue;
        parsed++;
        watchdog_begin_step();
        const SourceUnit *unit =
            text_equal(*file, analysis->early_file)
                ? analysis->early_unit
                : source_parse(arena, &(SourceRequest){*file, *flags, toolkit}, &ignored);
        if (unit)
            ARRAY_EACH (each, &analysis->devices)
                findings_mark(arena, &each->findings, unit);
    }
}

void analysis_finish(Arena *arena, Analysis *analysis, const Strings *sources, const Strings *flags)
{
    if (analysis->devices.count > 1)
        compare_devices(arena, analysis);
    mark_findings(arena, analysis, sources, flags);
}
