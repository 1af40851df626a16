// portability: compares one program's findings on several devices. A choice is unportable if it
// draws a warning on one device, and on another costs next to nothing or wants another value.
#include "rules/rules.h"

#include "device/device.h"
#include "support/text.h"

static const Finding *counterpart(const Findings *findings, const Finding *finding)
{
    ARRAY_EACH (other, findings)
        if (other->rule == finding->rule && text_equal(other->kernel, finding->kernel))
            return other;
    return NULL;
}

static bool same_repair(const Repair *a, const Repair *b)
{
    return a->block.x == b->block.x && a->block.y == b->block.y && a->threads == b->threads &&
           (a->kind != REPAIR_LAUNCH_BOUNDS || a->blocks == b->blocks);
}

static void compare(Arena *arena, const Finding *finding, const Device *const *devices,
                    Findings *const *each, size_t count, Findings *added)
{
    Strings gains = {0}, advice = {0};
    bool differs = false;
    for (size_t i = 0; i < count; i++) {
        const Finding *other = counterpart(each[i], finding);
        bool warned = other && other->level == LEVEL_WARNING;
        double speedup = other ? finding_speedup(other) : 1;
        // A gain that only just misses the threshold is no disagreement.
        differs |= warned ? !same_repair(&other->repair, &finding->repair)
                          : 4 * (speedup - 1) < finding_speedup(finding) - 1;
        ARRAY_PUSH(arena, &gains, arena_format(arena, "%.2fx on %s", speedup, devices[i]->name));
        ARRAY_PUSH(arena, &advice,
                   arena_format(arena, "on %s, %s", devices[i]->name,
                                warned ? other->help : "keep it as it is"));
    }
    if (!differs)
        return;
    Finding result = *finding;
    result.rule = RULE_PORTABILITY;
    result.kernel = result.kernel_name = NULL;
    result.message = arena_format(arena, "`%s` suits another device better than %s: %s",
                                  finding->kernel_name, finding->device, finding->message);
    result.caveat = arena_format(arena, "repairing its `%s` gains %s", rules[finding->rule].name,
                                 text_join(arena, &gains, ", "));
    result.help = text_join(arena, &advice, "; ");
    result.repair = (Repair){0};
    ARRAY_PUSH(arena, added, result);
}

void rules_compare(Arena *arena, const Device *const *devices, Findings *const *each, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Findings added = {0};
        ARRAY_EACH (finding, each[i])
            if (finding->kernel && finding->level == LEVEL_WARNING)
                compare(arena, finding, devices, each, count, &added);
        ARRAY_EACH (finding, &added)
            ARRAY_PUSH(arena, each[i], *finding);
        findings_sort(each[i]);
    }
}
