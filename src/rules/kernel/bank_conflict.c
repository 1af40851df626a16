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

// The smallest padding that removes the most conflicts; none unless that is most of them.
static RowPadding best_padding(const Sketch *sketch, const SketchSite *culprit, uint64_t start)
{
    const PtxVariable *variable = culprit->step->address->variable;
    uint64_t stride = stride_size(culprit->geometry->across), element = BANK_BYTES;
    double now = 0, ideal = 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (!same_array(site, culprit))
            continue;
        now += site->recorded->cost.counters.shared_wavefronts;
        ideal += site->recorded->cost.counters.shared_wavefronts_ideal;
        element = MAX(element, site->recorded->bytes);
    }
    bool rows = culprit->geometry->across.regular && stride >= SECTOR_BYTES &&
                (!variable || variable->size % stride == 0);
    RowPadding best = {0}, tried = {rows ? stride : LINE_BYTES};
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

static void advise(Sketch *sketch, const SketchSite *site, RowPadding padding, const char *array)
{
    Finding *finding = &sketch->finding;
    if (!padding.bytes) {
        finding->help = "no padding removes them: let neighbouring lanes use neighbouring words, "
                        "or swizzle the index, as in `column ^ row`";
        return;
    }
    finding->repair =
        (Repair){REPAIR_PAD_SHARED, finding->subject_name, padding.row_bytes, padding.bytes};
    if (stride_size(site->geometry->across) == padding.row_bytes)
        finding->help_phrases = PHRASES(
            {SAY("pad each %u-byte row of %s by %u bytes", padding.row_bytes, array, padding.bytes),
             "declare it `{padded_array}` at line {array_line}; `warplint fix` can do that"});
    else
        finding->help = SAY("let neighbouring lanes use neighbouring words, or leave %u bytes free "
                            "after every %u, as `i + i / 32` does",
                            padding.bytes, padding.row_bytes);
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
    uint64_t start = array_start(sketch, culprit);
    RowPadding padding = best_padding(sketch, culprit, start);
    ARRAY_EACH (site, &sketch->sites) {
        Cost better = *site->cost;
        if (padding.bytes && same_array(site, culprit))
            better.counters.shared_wavefronts = padded_wavefronts(site, start, padding);
        else if (site->blame > 0)
            better.counters.shared_wavefronts = better.counters.shared_wavefronts_ideal;
        else
            continue;
        sketch_replace(sketch, site, &better);
    }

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
    advise(sketch, culprit, padding, array);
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
