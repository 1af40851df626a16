// Findings are folded after the ignore comments and the fingerprints have seen each by itself.
#include "report/fold.h"

#include "support/text.h"
#include "toolchain/names.h"

#include <string.h>

static const double alike_speedups = 1.5;

// Whether two texts say the same, but for the code that they quote.
static bool same_words(const char *a, const char *b)
{
    if (!a || !b)
        return a == b;
    for (; *a && *a == *b; a++, b++)
        if (*a == '`' && strchr(a + 1, '`') && strchr(b + 1, '`')) {
            a = strchr(a + 1, '`');
            b = strchr(b + 1, '`');
        }
    return *a == *b;
}

static Location written_place(const ReportFinding *finding)
{
    return finding->written.count ? finding->written.items[0] : finding->at;
}

// "each<lambda in halo>" for all the lambdas of `halo`; for any other kernel, its template's name.
static const char *family_of(Arena *arena, const char *symbol)
{
    const char *name = name_readable(arena, symbol), *lambda = strstr(name, "lambda");
    const char *owner = lambda ? strstr(lambda, " in ") : NULL;
    return owner ? arena_format(arena, "%.*slambda%s", (int)(lambda - name), name, owner)
                 : arena_copy(arena, name, strcspn(name, "<"));
}

static bool are_alike(const ReportFinding *a, const ReportFinding *b, const char *family)
{
    double ratio = a->gain.speedup / b->gain.speedup;
    bool same_code = strchr(family, '<')
                         ? same_words(a->help, b->help)
                         : location_same_line(a->at, b->at) && text_equal(a->help, b->help) &&
                               location_same_line(written_place(a), written_place(b));
    return same_code && a->at.file && !text_equal(a->kernel, b->kernel) &&
           a->gain.level == b->gain.level && text_equal(a->gain.device, b->gain.device) &&
           a->fixable == b->fixable && ratio < alike_speedups && ratio > 1 / alike_speedups;
}

static void add_lines(Arena *arena, Locations *into, const ReportFinding *from)
{
    if (from->written.count) {
        ARRAY_EACH (line, &from->written)
            locations_add(arena, into, *line);
        return;
    }
    locations_add(arena, into, from->at);
    ARRAY_EACH (line, &from->also)
        locations_add(arena, into, *line);
}

static bool has_kernel(const ReportFinding *finding, const char *symbol)
{
    ARRAY_EACH (other, &finding->other_kernels)
        if (text_equal(other->symbol, symbol))
            return true;
    return text_equal(finding->kernel, symbol);
}

static bool overlap(const ReportFinding *a, const ReportFinding *b)
{
    bool shares_kernel = has_kernel(a, b->kernel);
    ARRAY_EACH (other, &b->other_kernels)
        shares_kernel |= has_kernel(a, other->symbol);
    return shares_kernel && text_equal(a->rule, b->rule);
}

static void add_instances(Arena *arena, ReportFinding *sum, const ReportFinding *part)
{
    // A baseline counts fingerprints, so those of a kernel that both have must come just once.
    Map known = {0};
    if (overlap(sum, part))
        ARRAY_EACH (fingerprint, &sum->fingerprints)
            map_put(arena, &known, *fingerprint, sum);
    ARRAY_EACH (fingerprint, &part->fingerprints)
        if (!map_get(&known, *fingerprint))
            ARRAY_PUSH(arena, &sum->fingerprints, *fingerprint);
    for (size_t i = 0; i <= part->other_kernels.count; i++) {
        ReportInstance instance = i ? part->other_kernels.items[i - 1]
                                    : (ReportInstance){part->kernel, part->kernel_name};
        if (!has_kernel(sum, instance.symbol))
            ARRAY_PUSH(arena, &sum->other_kernels, instance);
    }
}

static void join(Arena *arena, ReportFinding *sum, const ReportFinding *part)
{
    if (sum->written.count || part->written.count) {
        Locations written = {0};
        add_lines(arena, &written, sum);
        add_lines(arena, &written, part);
        sum->written = written;
    }
    for (size_t i = 0; i <= part->also.count; i++) {
        Location at = i ? part->also.items[i - 1] : part->at;
        if (!location_same_line(at, sum->at))
            locations_add(arena, &sum->also, at);
    }
    add_instances(arena, sum, part);
    sum->sampled |= part->sampled;
    report_add_gains(arena, sum, part);
}

void report_fold(Arena *arena, Report *report)
{
    typedef ARRAY(ReportFinding *) Kept;
    Arena scratch = {0};
    Map by_family = {0};
    size_t count = 0;
    ARRAY_EACH (finding, &report->findings) {
        if (!finding->kernel) {
            report->findings.items[count++] = *finding;
            continue;
        }
        const char *family = family_of(&scratch, finding->kernel);
        const char *key = arena_format(&scratch, "%s %s", finding->rule, family);
        if (!map_get(&by_family, key))
            map_put(&scratch, &by_family, key, ARENA_NEW(&scratch, Kept));
        Kept *kept = map_get(&by_family, key);
        size_t i = 0;
        while (i < kept->count && !are_alike(kept->items[i], finding, family))
            i++;
        if (i < kept->count) {
            join(arena, kept->items[i], finding);
            continue;
        }
        report->findings.items[count] = *finding;
        ARRAY_PUSH(&scratch, kept, &report->findings.items[count++]);
    }
    report->findings.count = count;
    arena_free(&scratch);
}

void report_fold_merged(Arena *arena, Report *report)
{
    ARRAY_EACH (folded, &report->findings)
        ARRAY_EACH (other, &report->findings) {
            if (!folded->other_kernels.count)
                break;
            if (other != folded && overlap(folded, other)) {
                join(arena, folded, other);
                *other = (ReportFinding){0};
                if (folded->counted && !folded->caveat)
                    folded->caveat = "the counts are of one run; the times are of all";
            }
        }
    size_t kept = 0;
    ARRAY_EACH (finding, &report->findings)
        if (finding->rule)
            report->findings.items[kept++] = *finding;
    report->findings.count = kept;
}
