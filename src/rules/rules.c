// Applies every kind of rule in turn, and puts the findings in order.
#include "rules/rules.h"

#include "process/watchdog.h"
#include "rules/kernel_rules.h"
#include "rules/program_rules.h"
#include "rules/registry.h"
#include "rules/wrappers.h"

#include <assert.h>
#include <string.h>

// The most time saved first. Ties go by line, rule and kernel, so that the order is repeatable.
static int compare_findings(const void *first, const void *second)
{
    const Finding *a = first, *b = second;
    if (finding_saving_us(a) != finding_saving_us(b))
        return finding_saving_us(a) > finding_saving_us(b) ? -1 : 1;
    int order = location_compare(a->at, b->at);
    order = order ? order : rule_compare(a->rule, b->rule);
    return order ? order : strcmp(a->kernel ?: "", b->kernel ?: "");
}

static void add_findings(Arena *arena, Findings *findings, const Rule *rule, Findings added)
{
    ARRAY_EACH (finding, &added)
        ARRAY_PUSH(arena, findings, *finding)->rule = rule;
}

static void finish(Findings *findings)
{
    ARRAY_EACH (finding, findings) {
        assert(finding->rule && finding->device);
        assert(!finding->message != !finding->message_phrases.count);
        assert(!finding->help || !finding->help_phrases.count);
    }
    ARRAY_SORT(findings, compare_findings);
}

Findings rules_apply(Arena *arena, const Device *device, const Profile *profile)
{
    Findings findings = {0};
    kernel_rules_apply(arena, device, profile, &findings);
    if (!watchdog_is_overdue()) {
        program_rules_apply(arena, device, profile, &findings);
        ARRAY_EACH (rule, &all_rules)
            if ((*rule)->in_profile)
                add_findings(arena, &findings, *rule, (*rule)->in_profile(arena, device, profile));
    }
    wrappers_relocate(arena, profile, &findings);
    ARRAY_EACH (finding, &findings)
        finding->device = device->name;
    finish(&findings);
    return findings;
}

void rules_compare(Arena *arena, const Device *const *devices, Findings *const *each, size_t count)
{
    FindingsByDevice all = {devices, each, count};
    for (size_t i = 0; i < count; i++) {
        ARRAY_EACH (rule, &all_rules)
            if ((*rule)->across_devices)
                add_findings(arena, each[i], *rule, (*rule)->across_devices(arena, &all, i));
        finish(each[i]);
    }
}
