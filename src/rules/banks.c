// bank-conflict. Paddings are tried on the sampled warps of every access to the array, since one
// that mends the columns can spoil the rows, or stop ptxas from merging loads.
#include "rules/kernel_rules.h"

#include "device/access.h"

typedef struct Padding {
    uint32_t row_bytes, bytes; // every so many bytes are followed by so many more
} Padding;

static bool is_shared(const Site *site)
{
    const ProfileSite *recorded = site->recorded;
    return recorded->bytes && recorded->space == PTX_SHARED && recorded->kind != ACCESS_ATOMIC;
}

// Where the data chooses the bank, no layout avoids conflicts.
static bool has_conflict(const Site *site)
{
    const Counters *counters = &site->cost->counters;
    bool by_data = site->step->address.traits & TRAIT_GATHERED && !site->geometry->across.regular;
    return is_shared(site) && !by_data &&
           counters->shared_wavefronts > counters->shared_wavefronts_ideal;
}

static bool same_array(const Site *a, const Site *b)
{
    return is_shared(a) && a->step->address.variable == b->step->address.variable;
}

// The lowest address that any sample of the array has, which is nearly always its start.
static uint64_t array_start(const Trial *trial, const Site *culprit)
{
    uint64_t start = UINT64_MAX;
    ARRAY_EACH (site, &trial->sites)
        if (same_array(site, culprit))
            ARRAY_EACH (sample, &site->recorded->samples)
                for (int lane = 0; lane < WARP_SIZE; lane++)
                    if (sample->mask >> lane & 1)
                        start = MIN(start, sample->addresses[lane]);
    return start;
}

static double sampled_wavefronts(const Site *site, uint64_t start, Padding padding)
{
    const ProfileSite *recorded = site->recorded;
    uint32_t merged = MIN(geometry_machine_bytes(recorded), 16);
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

static double padded_wavefronts(const Site *site, uint64_t start, Padding padding)
{
    const Counters *counters = &site->recorded->cost.counters;
    double unpadded = sampled_wavefronts(site, start, (Padding){padding.row_bytes, 0});
    double ratio = unpadded ? sampled_wavefronts(site, start, padding) / unpadded : 1;
    return MAX(counters->shared_wavefronts * ratio, counters->shared_wavefronts_ideal);
}

// The smallest padding that removes the most conflicts; none unless that is most of them.
static Padding best_padding(const Trial *trial, const Site *culprit, uint64_t start)
{
    const PtxVariable *variable = culprit->step->address.variable;
    uint64_t stride = (uint64_t)llabs(culprit->geometry->across.bytes), element = BANK_BYTES;
    double now = 0, ideal = 0;
    ARRAY_EACH (site, &trial->sites) {
        if (!same_array(site, culprit))
            continue;
        now += site->recorded->cost.counters.shared_wavefronts;
        ideal += site->recorded->cost.counters.shared_wavefronts_ideal;
        element = MAX(element, site->recorded->bytes);
    }
    bool rows = culprit->geometry->across.regular && stride >= SECTOR_BYTES &&
                (!variable || variable->size % stride == 0);
    Padding best = {0}, tried = {rows ? stride : LINE_BYTES};
    double fewest = ideal + (now - ideal) / 3;
    for (tried.bytes = element; tried.bytes <= LINE_BYTES / 2; tried.bytes += element) {
        double wavefronts = 0;
        ARRAY_EACH (site, &trial->sites)
            if (same_array(site, culprit))
                wavefronts += padded_wavefronts(site, start, tried);
        if (wavefronts < 0.99 * fewest) {
            fewest = wavefronts;
            best = tried;
        }
    }
    return best;
}

static const char *say_lanes(const Trial *trial, const Site *site)
{
    Stride across = site->geometry->across;
    if (!across.regular || (uint64_t)llabs(across.bytes) <= site->recorded->bytes)
        return "";
    return SAY("; lanes are %s bytes apart%s", EXACT(llabs(across.bytes)),
               across.bytes % LINE_BYTES ? "" : ", all in one bank");
}

static void advise(Trial *trial, const Site *site, Padding padding, const char *array)
{
    Finding *finding = &trial->finding;
    if (!padding.bytes) {
        finding->help = "no padding removes them: let neighbouring lanes use neighbouring words, "
                        "or swizzle the index, as in `column ^ row`";
        return;
    }
    finding->repair =
        (Repair){REPAIR_PAD_SHARED, finding->subject_name, padding.row_bytes, padding.bytes};
    if (llabs(site->geometry->across.bytes) == padding.row_bytes)
        finding->help =
            SAY("pad each %u-byte row of %s by %u bytes", padding.row_bytes, array, padding.bytes);
    else
        finding->help = SAY("let neighbouring lanes use neighbouring words, or leave %u bytes free "
                            "after every %u, as `i + i / 32` does",
                            padding.bytes, padding.row_bytes);
}

bool rule_bank_conflict(Trial *trial)
{
    ARRAY_EACH (site, &trial->sites)
        if (has_conflict(site))
            site->blame = site->cost->counters.shared_wavefronts -
                          site->cost->counters.shared_wavefronts_ideal;
    const Site *culprit = trial_culprit(trial);
    if (!culprit)
        return false;
    uint64_t start = array_start(trial, culprit);
    Padding padding = best_padding(trial, culprit, start);
    ARRAY_EACH (site, &trial->sites) {
        Cost better = *site->cost;
        if (padding.bytes && same_array(site, culprit))
            better.counters.shared_wavefronts = padded_wavefronts(site, start, padding);
        else if (site->blame > 0)
            better.counters.shared_wavefronts = better.counters.shared_wavefronts_ideal;
        else
            continue;
        trial_replace(trial, site, &better);
    }

    trial_show(trial, culprit);
    const char *name = trial->finding.subject_name;
    const char *array = name ? SAY("`%s`", name) : "shared memory";
    Counters one = culprit->recorded->cost.counters, all = trial_blamed_cost(trial).counters;
    double accesses = MAX(one.shared_load_instructions + one.shared_store_instructions, 1);
    trial->finding.message =
        SAY("each %s of %s takes %.2g passes where %.2g would do", site_verb(culprit), array,
            one.shared_wavefronts / accesses, one.shared_wavefronts_ideal / accesses);
    trial->finding.counted = SAY("%s wavefronts, %s needed%s", COUNT(all.shared_wavefronts),
                                 COUNT(all.shared_wavefronts_ideal), say_lanes(trial, culprit));
    advise(trial, culprit, padding, array);
    return true;
}
