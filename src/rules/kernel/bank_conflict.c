// bank-conflict: lanes queue for one bank of shared memory. Priced with the best padding of the
// array or, if none helps, with no conflicts.
//
// Paddings are tried on the sampled warps of every access to the array, since one that mends the
// columns can spoil the rows, or stop ptxas from merging loads.
#include "device/access.h"
#include "rules/kernel/shared/sketch.h"

enum { LEAST_RELIEF = 3 }; // a padding must divide the conflicts by this
// A larger padding must leave less than this share of the wavefronts of a smaller one.
static const double larger_padding_share = 0.99;

typedef struct RowPadding {
    uint32_t row_bytes; // after every so many bytes,
    uint32_t bytes;     // this many are left free
} RowPadding;

static bool is_shared(const SketchSite *site)
{
    const ProfileSite *recorded = site->recorded;
    return recorded->bytes && recorded->space == PTX_SHARED && recorded->kind != ACCESS_ATOMIC;
}

// Where the data chooses the bank, no layout avoids conflicts.
static bool has_conflict(const SketchSite *site)
{
    const Counters *counters = &site->cost->counters;
    bool by_data = site->step->address->traits & PTX_FROM_GATHER && !site->geometry->across.regular;
    return is_shared(site) && !by_data &&
           counters->shared_wavefronts > counters->shared_wavefronts_ideal;
}

static bool same_array(const SketchSite *a, const SketchSite *b)
{
    return is_shared(a) && a->step->address->variable == b->step->address->variable;
}

// The lowest address that any sample of the array has, which is nearly always its start.
static uint64_t array_start(const Sketch *sketch, const SketchSite *culprit)
{
    uint64_t start = UINT64_MAX;
    ARRAY_EACH (site, &sketch->sites)
        if (same_array(site, culprit))
            ARRAY_EACH (sample, &site->recorded->samples)
                for (int lane = 0; lane < WARP_SIZE; lane++)
                    if (sample->mask >> lane & 1)
                        start = MIN(start, sample->addresses[lane]);
    return start;
}

static double sampled_wavefronts(const SketchSite *site, uint64_t start, RowPadding padding)
{
    const ProfileSite *recorded = site->recorded;
    uint32_t merged = MIN(geometry_machine_bytes(recorded), WIDEST_ACCESS_BYTES);
    uint32_t bytes = padding.bytes % merged ? MIN(recorded->bytes, merged) : merged;
    double total = 0;
    ARRAY_EACH (sample, &recorded->samples) {
        uint64_t addresses[WARP_SIZE];
        for (int lane = 0; lane < WARP_SIZE; lane++) {
            uint64_t address = sample->addresses[lane];
            address += (address - start) / padding.row_bytes * padding.bytes;
            addresses[lane] = address / bytes * bytes;
        }
        total +=
            access_shared(addresses, sample->mask, bytes, recorded->kind == ACCESS_LOAD).wavefronts;
    }
    return total * merged / bytes;
}

// The site's counted wavefronts, scaled as the padding changes those of its samples.
static double padded_wavefronts(const SketchSite *site, uint64_t start, RowPadding padding)
{
    const Counters *counters = &site->recorded->cost.counters;
    double unpadded = sampled_wavefronts(site, start, (RowPadding){padding.row_bytes, 0});
    double ratio = unpadded ? sampled_wavefronts(site, start, padding) / unpadded : 1;
    return MAX(counters->shared_wavefronts * ratio, counters->shared_wavefronts_ideal);
}

// The length of the array's rows, as the access shows it: lanes run down a column, or a warp holds
// pieces of several rows. 0 if it shows none.
static uint64_t row_bytes(const SketchSite *site)
{
    const PtxVariable *variable = site->step->address->variable;
    Stride across = site->geometry->across;
    Stride step = stride_size(across) <= site->recorded->bytes ? site->geometry->down : across;
    uint64_t bytes = stride_size(step);
    bool is_row = across.regular && step.regular && bytes >= SECTOR_BYTES &&
                  (!variable || variable->size % bytes == 0);
    return is_row ? bytes : 0;
}

// The smallest padding that removes the most conflicts; none unless that is most of them.
static RowPadding best_padding(const Sketch *sketch, const SketchSite *culprit, uint64_t start)
{
    uint64_t row = row_bytes(culprit), element = BANK_BYTES;
    double now = 0, ideal = 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (!same_array(site, culprit))
            continue;
        now += site->recorded->cost.counters.shared_wavefronts;
        ideal += site->recorded->cost.counters.shared_wavefronts_ideal;
        element = MAX(element, site->recorded->bytes);
    }
    RowPadding best = {0}, tried = {row ? row : LINE_BYTES};
    double fewest = ideal + (now - ideal) / LEAST_RELIEF;
    for (tried.bytes = element; tried.bytes <= LINE_BYTES / 2; tried.bytes += element) {
        double wavefronts = 0;
        ARRAY_EACH (site, &sketch->sites)
            if (same_array(site, culprit))
                wavefronts += padded_wavefronts(site, start, tried);
        if (wavefronts < larger_padding_share * fewest) {
            fewest = wavefronts;
            best = tried;
        }
    }
    return best;
}

static const char *say_lanes(const Sketch *sketch, const SketchSite *site)
{
    Stride across = site->geometry->across;
    if (!across.regular || stride_size(across) <= site->recorded->bytes)
        return "";
    return SAY("; lanes are %s bytes apart%s", EXACT(stride_size(across)),
               across.bytes % LINE_BYTES ? "" : ", all in one bank");
}

static void advise(Sketch *sketch, const SketchSite *site, RowPadding padding, const char *array,
                   const char *others)
{
    Finding *finding = &sketch->finding;
    if (!padding.bytes) {
        finding->help =
            SAY("no padding removes them: let neighbouring lanes use neighbouring words, "
                "or swizzle the index, as in `column ^ row`%s",
                others);
        return;
    }
    finding->repair =
        (Repair){REPAIR_PAD_SHARED, finding->subject_name, padding.row_bytes, padding.bytes};
    if (row_bytes(site) || stride_size(site->geometry->across) == padding.row_bytes)
        finding->help_phrases = PHRASES(
            {SAY("pad each %u-byte row of %s by %u bytes", padding.row_bytes, array, padding.bytes),
             "declare it `{padded_array}` at line {array_line}; `warplint fix` can do that"},
            {others});
    else
        finding->help = SAY("let neighbouring lanes use neighbouring words, or leave %u bytes free "
                            "after every %u, as `i + i / 32` does%s",
                            padding.bytes, padding.row_bytes, others);
}

// Repairs the array of one access, and returns its padding. Without one, it is priced as swizzled.
static RowPadding repair_array(Sketch *sketch, const SketchSite *culprit)
{
    uint64_t start = array_start(sketch, culprit);
    RowPadding padding = best_padding(sketch, culprit, start);
    ARRAY_EACH (site, &sketch->sites) {
        if (!same_array(site, culprit) || (!padding.bytes && site->blame <= 0))
            continue;
        Cost better = *site->cost;
        better.counters.shared_wavefronts = padding.bytes ? padded_wavefronts(site, start, padding)
                                                          : better.counters.shared_wavefronts_ideal;
        sketch_replace(sketch, site, &better);
    }
    return padding;
}

// Repairs the other arrays that have a fair share of the conflicts, and takes the blame off the
// rest. Returns what the help must add, or "".
static const char *repair_others(Sketch *sketch, const SketchSite *culprit)
{
    enum { MOST_ARRAYS = 4 };
    const double least_share = 0.1;
    const char *words = "";
    Sketch left = sketch_copy(sketch);
    double all = 0;
    ARRAY_EACH (site, &sketch->sites) {
        all += site->blame;
        left.sites.items[site - sketch->sites.items].blame =
            same_array(site, culprit) ? 0 : site->blame;
    }
    for (int arrays = 1; arrays < MOST_ARRAYS && sketch_culprit(&left); arrays++) {
        const SketchSite *next = sketch_culprit(&left);
        double blame = 0;
        ARRAY_EACH (site, &left.sites)
            blame += same_array(site, next) ? site->blame : 0;
        sketch_show(&left, next);
        if (blame < least_share * all || !left.finding.subject_name)
            break;
        RowPadding padding = repair_array(sketch, next);
        words = padding.bytes ? SAY("%s; pad `%s` too, by %u bytes after every %u", words,
                                    left.finding.subject_name, padding.bytes, padding.row_bytes)
                              : SAY("%s; swizzle `%s` too", words, left.finding.subject_name);
        ARRAY_EACH (site, &left.sites)
            site->blame = same_array(site, next) ? 0 : site->blame;
    }
    ARRAY_EACH (site, &sketch->sites)
        site->blame -= left.sites.items[site - sketch->sites.items].blame;
    return words;
}

static bool find_bank_conflict(Sketch *sketch)
{
    ARRAY_EACH (site, &sketch->sites)
        if (has_conflict(site))
            site->blame = site->cost->counters.shared_wavefronts -
                          site->cost->counters.shared_wavefronts_ideal;
    const SketchSite *culprit = sketch_culprit(sketch);
    if (!culprit)
        return false;
    RowPadding padding = repair_array(sketch, culprit);
    const char *others = repair_others(sketch, culprit);

    sketch_show(sketch, culprit);
    const char *name = sketch->finding.subject_name;
    const char *array = name ? SAY("`%s`", name) : "shared memory";
    Counters one = culprit->recorded->cost.counters, all = sketch_blamed_cost(sketch).counters;
    double accesses = MAX(one.shared_load_instructions + one.shared_store_instructions, 1);
    sketch->finding.message =
        SAY("each %s of %s takes %.2g passes where %.2g would do", site_verb(culprit), array,
            one.shared_wavefronts / accesses, one.shared_wavefronts_ideal / accesses);
    sketch->finding.counted = SAY("%s wavefronts, %s needed%s", COUNT(all.shared_wavefronts),
                                  COUNT(all.shared_wavefronts_ideal), say_lanes(sketch, culprit));
    advise(sketch, culprit, padding, array, others);
    return true;
}

const Rule rule_bank_conflict = {
    .name = "bank-conflict",
    .summary = "lanes queue for one bank of shared memory",
    .group = GROUP_MEMORY,
    .place = 6,
    .in_kernel = find_bank_conflict,
    .threshold = THRESHOLD_COUNTED,
};
