// What is done with findings once the rules have made them: wording the estimate, ordering them,
// and finding their exact place in the source.
#include "rules/finding.h"

#include "support/text.h"

#include <string.h>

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

static int compare_findings(const void *first, const void *second)
{
    const Finding *a = first, *b = second;
    if (finding_saving_us(a) != finding_saving_us(b))
        return finding_saving_us(a) > finding_saving_us(b) ? -1 : 1;
    int order = compare_text(a->at.file, b->at.file);
    if (order)
        return order;
    if (a->at.line != b->at.line)
        return a->at.line < b->at.line ? -1 : 1;
    return a->rule != b->rule ? (int)a->rule - (int)b->rule : compare_text(a->kernel, b->kernel);
}

void findings_sort(Findings *findings)
{
    ARRAY_SORT(findings, compare_findings);
}

static void quote_padding(Arena *arena, Finding *finding, const SourceDeclaration *declaration)
{
    uint32_t padding = finding->repair.padding_bytes, element = declaration->element_bytes;
    if (declaration->dimensions < 2 || !element || padding % element)
        return;
    finding->help =
        arena_format(arena, "declare it `%s` at line %u; `warplint fix` can do that",
                     source_padded(arena, declaration, padding / element), declaration->range.line);
}

void findings_mark(Arena *arena, Findings *findings, const SourceUnit *unit)
{
    ARRAY_EACH (finding, findings) {
        SourceMark mark;
        if (!finding->has_subject || !finding->at.file || finding->mark.file ||
            !source_mark(arena, unit, finding->at.file, finding->at.line, finding->at.column,
                         finding->subject, finding->subject_name, &mark))
            continue;
        finding->mark = mark.range;
        if (finding->repair.kind == REPAIR_PAD_SHARED)
            quote_padding(arena, finding, &mark.declaration);
    }
}
