// Builds an Analysis: applies the rules, and keeps the remarks and gaps.
#include "run/result.h"

#include "process/watchdog.h"
#include "profile/profile.h"
#include "rules/rules.h"
#include "run/marks.h"
#include "support/text.h"

#include <assert.h>

DeviceAnalysis *analysis_add(Arena *arena, Analysis *analysis, const Device *device,
                             struct Profile *profile)
{
    assert(device && profile);
    profile_name_kernels(arena, profile);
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

void analysis_finish(Arena *arena, Analysis *analysis, const Strings *sources, const Strings *flags)
{
    if (analysis->devices.count > 1)
        compare_devices(arena, analysis);
    marks_find(arena, analysis, sources, flags);
}
