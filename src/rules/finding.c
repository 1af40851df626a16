// What is done with findings once the rules have made them: wording the estimate, ordering them,
// and finding their exact place in the source.
#include "rules/finding.h"

#include "support/bits.h"
#include "support/text.h"

#include <math.h>
#include <string.h>

const char *finding_count(Arena *arena, double count, bool is_rough)
{
    enum { ROUGH_LIMIT = 1000 };
    uint64_t whole = count > 0 ? (uint64_t)fmin(round(count), 0x1p63) : 0, unit = 1;
    while (is_rough && whole / unit >= ROUGH_LIMIT)
        unit *= 10;
    return text_count(arena, (whole + unit / 2) / unit * unit);
}

const char *finding_estimate(Arena *arena, const Finding *finding)
{
    double speedup = finding_speedup(finding), percent = 100 * finding->program_share;
    Text text = {arena};
    text_addf(&text, "%.*fx faster%s on %s (%s%s -> %s)", speedup < 1.1 ? 2 : speedup < 10, speedup,
              finding->kernel ? " kernel" : "", finding->device,
              finding->measured ? "measured " : "", text_time(arena, finding->before_us),
              text_time(arena, finding->after_us));
    if (percent >= 1)
        text_addf(&text, ", %.0f%% of the program's GPU time", percent);
    else if (percent > 0)
        text_add(&text, ", under 1% of the program's GPU time");
    return text_string(&text);
}

static int compare_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

int location_compare(Location a, Location b)
{
    int order = compare_text(a.file, b.file);
    return order ? order : (a.line > b.line) - (a.line < b.line);
}

bool location_same_line(Location a, Location b)
{
    return a.line == b.line && text_equal(a.file, b.file);
}

static int compare_findings(const void *first, const void *second)
{
    const Finding *a = first, *b = second;
    if (finding_saving_us(a) != finding_saving_us(b))
        return finding_saving_us(a) > finding_saving_us(b) ? -1 : 1;
    int order = location_compare(a->at, b->at);
    if (order)
        return order;
    return a->rule != b->rule ? (int)a->rule - (int)b->rule : compare_text(a->kernel, b->kernel);
}

void findings_sort(Findings *findings)
{
    ARRAY_SORT(findings, compare_findings);
}

static void quote_padding(Arena *arena, Finding *finding, const SourceDeclaration *declaration)
{
    uint32_t padding = finding->repair.padding_bytes, element = declaration->element_bytes;
    if (declaration->dimensions < 2 || !element || padding % element ||
        !text_starts_with(finding->help, "pad each"))
        return;
    finding->help =
        arena_format(arena, "declare it `%s` at line %u; `warplint fix` can do that",
                     source_padded(arena, declaration, padding / element), declaration->range.line);
}

static const char *replaced(Arena *arena, const char *text, const char *old, const char *new)
{
    const char *found = strstr(text, old);
    return found ? arena_format(arena, "%.*s%s%s", (int)(found - text), text, new,
                                found + strlen(old))
                 : text;
}

// The PTX has no names for pointers and arguments, so rules word their findings without.
static void name_array(Arena *arena, Finding *finding, const char *name)
{
    static const char *const phrases[][2] = {{"each read", " touches"},
                                             {"each write", " touches"},
                                             {"this read", " over"},
                                             {"this write", " over"}};
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        finding->message = replaced(
            arena, finding->message, arena_format(arena, "%s%s", phrases[i][0], phrases[i][1]),
            arena_format(arena, "%s of `%s`%s", phrases[i][0], name, phrases[i][1]));
}

static void name_arguments(Arena *arena, Finding *finding, const SourceUnit *unit)
{
    SourceKernels kernels = source_kernels(arena, unit);
    ARRAY_EACH (kernel, &kernels) {
        if (!text_equal(kernel->symbol, finding->kernel))
            continue;
        ARRAY_EACH (argument, &finding->repair.arguments) {
            uint32_t number = argument->parameter;
            if (number < kernel->parameters.count && *kernel->parameters.items[number].name)
                finding->message = replaced(
                    arena, finding->message, arena_format(arena, "argument %u is", number + 1),
                    arena_format(arena, "`%s` is", kernel->parameters.items[number].name));
        }
    }
}

void findings_mark(Arena *arena, Findings *findings, const SourceUnit *unit)
{
    ARRAY_EACH (finding, findings) {
        if (finding->repair.kind == REPAIR_SPECIALISE)
            name_arguments(arena, finding, unit);
        SourceMark mark;
        if (!finding->has_subject || !finding->at.file || finding->mark.file ||
            !source_mark(arena, unit, finding->at.file, finding->at.line, finding->at.column,
                         finding->subject, finding->subject_name, &mark))
            continue;
        finding->mark = mark.range;
        if (mark.declaration.name)
            name_array(arena, finding, mark.declaration.name);
        if (finding->repair.kind == REPAIR_PAD_SHARED)
            quote_padding(arena, finding, &mark.declaration);
    }
}
