// Judging and wording a finding: its level, its figures, and the rendering of its phrases.
#include "rules/finding.h"

#include "support/text.h"

#include <math.h>
#include <string.h>

static const double warning_speedup = 1.1, trade_off_speedup = 2;

Level finding_level(double speedup, bool trade_off)
{
    return speedup >= (trade_off ? trade_off_speedup : warning_speedup) ? LEVEL_WARNING
                                                                        : LEVEL_NOTE;
}

const char *finding_count(Arena *arena, double count, bool is_rough)
{
    enum { ROUGH_LIMIT = 1000 };
    uint64_t whole = count > 0 ? (uint64_t)fmin(round(count), 0x1p63) : 0, unit = 1;
    while (is_rough && whole / unit >= ROUGH_LIMIT)
        unit *= 10;
    return text_count(arena, (whole + unit / 2) / unit * unit);
}

const char *finding_factor(Arena *arena, double speedup)
{
    return arena_format(arena, "%.*fx", speedup < 1.1 ? 2 : speedup < 10, speedup);
}

const char *finding_estimate(Arena *arena, const Finding *finding)
{
    return arena_format(
        arena, "%s faster%s on %s (%s%s -> %s)", finding_factor(arena, finding_speedup(finding)),
        finding->kernel ? " kernel" : "", finding->device, finding->measured ? "measured " : "",
        text_time(arena, finding->before_us), text_time(arena, finding->after_us));
}

Phrases phrases_copy(Arena *arena, const Phrase *phrases, size_t count)
{
    Phrases copy = {0};
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(arena, &copy, phrases[i])->text = arena_string(arena, phrases[i].text);
    return copy;
}

static const char *join_phrases(Arena *arena, const Phrases *phrases)
{
    Text text = {arena};
    ARRAY_EACH (phrase, phrases)
        text_add(&text, phrase->text);
    return text_string(&text);
}

const char *finding_message(Arena *arena, const Finding *finding)
{
    return finding->message_phrases.count ? join_phrases(arena, &finding->message_phrases)
                                          : finding->message;
}

const char *finding_help(Arena *arena, const Finding *finding)
{
    return finding->help_phrases.count ? join_phrases(arena, &finding->help_phrases)
                                       : finding->help;
}

int location_compare(Location a, Location b)
{
    int order = strcmp(a.file ?: "", b.file ?: "");
    return order ? order : (a.line > b.line) - (a.line < b.line);
}

bool location_same_line(Location a, Location b)
{
    return a.line == b.line && text_equal(a.file, b.file);
}

bool locations_have(const Locations *lines, Location at)
{
    ARRAY_EACH (line, lines)
        if (location_same_line(*line, at))
            return true;
    return false;
}

void locations_add(Arena *arena, Locations *lines, Location at)
{
    if (!locations_have(lines, at))
        ARRAY_PUSH(arena, lines, at)->file = arena_string(arena, at.file);
}

Locations finding_lines(Arena *arena, const Finding *finding)
{
    Locations lines = {0};
    ARRAY_PUSH(arena, &lines, finding->at);
    ARRAY_EACH (also, &finding->also)
        ARRAY_PUSH(arena, &lines, *also);
    return lines;
}
