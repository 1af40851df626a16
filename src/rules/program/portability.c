// portability: compares one program's findings on several devices. A choice is unportable if it
// draws a warning on one device, and on another costs next to nothing or wants another value. The
// finding has the price of that warning.
#include "device/device.h"
#include "rules/rule.h"
#include "support/text.h"

// A gain that only just misses a warning is no disagreement: it must be this many times smaller.
static const double disagreement = 4;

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

// Says `lead`, then the other finding's message, whose names the source may still supply.
static Phrases lead_into(Arena *arena, const char *lead, const Finding *finding)
{
    Phrases phrases = {0};
    ARRAY_PUSH(arena, &phrases, (Phrase){lead});
    if (finding->message)
        ARRAY_PUSH(arena, &phrases, (Phrase){finding->message});
    ARRAY_EACH (phrase, &finding->message_phrases)
        ARRAY_PUSH(arena, &phrases, *phrase);
    return phrases;
}

static void compare(Arena *arena, const Finding *finding, const FindingsByDevice *all,
                    Findings *added)
{
    Strings gains = {0}, advice = {0};
    bool differs = false;
    for (size_t i = 0; i < all->count; i++) {
        const char *device = all->devices[i]->name;
        const Finding *other = counterpart(all->findings[i], finding);
        bool warned = other && other->level == LEVEL_WARNING;
        double speedup = other ? finding_speedup(other) : 1;
        differs |= warned ? !same_repair(&other->repair, &finding->repair)
                          : disagreement * (speedup - 1) < finding_speedup(finding) - 1;
        ARRAY_PUSH(arena, &gains, arena_format(arena, "%.2fx on %s", speedup, device));
        ARRAY_PUSH(arena, &advice,
                   arena_format(arena, "on %s, %s", device,
                                warned ? finding_help(arena, other) : "keep it as it is"));
    }
    if (!differs)
        return;
    Finding result = *finding;
    result.kernel = result.kernel_name = NULL;
    result.message = NULL;
    result.message_phrases = lead_into(
        arena,
        arena_format(arena, "`%s` suits another device better than %s: ", finding->kernel_name,
                     finding->device),
        finding);
    result.caveat = arena_format(arena, "repairing its `%s` gains %s", finding->rule->name,
                                 text_join(arena, &gains, ", "));
    result.help = text_join(arena, &advice, "; ");
    result.help_phrases = (Phrases){0};
    result.repair = (Repair){0};
    ARRAY_PUSH(arena, added, result);
}

static Findings find_unportable(Arena *arena, const FindingsByDevice *all, size_t number)
{
    Findings added = {0};
    ARRAY_EACH (finding, all->findings[number])
        if (finding->kernel && finding->level == LEVEL_WARNING)
            compare(arena, finding, all, &added);
    return added;
}

const Rule rule_portability = {
    .name = "portability",
    .summary = "good on one device and costly on another",
    .group = GROUP_PROGRAM,
    .place = 10,
    .across_devices = find_unportable,
};
