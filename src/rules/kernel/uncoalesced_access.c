// uncoalesced-access: the lanes of a warp are far apart in global memory, as when they run down a
// column. Priced as the same accesses with neighbouring lanes on neighbouring elements. The repair
// depends on who wants the rest of each sector.
#include "rules/kernel/shared/reshape.h"
#include "rules/kernel/shared/spread.h"
#include "rules/kernel/shared/traffic.h"

// A buffer is used sparsely if its touched bytes are each wanted less often than this.
static const double sparse_uses = 0.6;

// Those that have a repair come first.
typedef enum StrideCause {
    STRIDE_MAPPING,   // other threads, or later trips, want the rest of each sector
    STRIDE_FIELD,     // the launch wants one field of each record, or every n-th element
    STRIDE_COLUMN,    // it wants a column of a matrix, such as a halo
    STRIDE_SCATTERED, // the index is worked out in a way that has no stride
} StrideCause;

static StrideCause cause_of(const Sketch *sketch, const SketchSite *site,
                            const ArrayTraffic *traffic)
{
    Stride across = site->geometry->across;
    bool is_sparse = traffic_uses(&traffic[sketch_buffer_place(sketch, site)]) < sparse_uses;
    if (!across.regular || (!is_sparse && site->step->address->traits & PTX_FROM_GATHER))
        return spread_walks_alone(site) ? STRIDE_MAPPING : STRIDE_SCATTERED;
    if (!is_sparse)
        return STRIDE_MAPPING;
    return stride_size(across) <= LARGEST_RECORD ? STRIDE_FIELD : STRIDE_COLUMN;
}

// Leaves the blame on the accesses that have a repair, if they waste enough to matter.
static void choose_accesses(Sketch *sketch, const ArrayTraffic *traffic)
{
    double all = 0, repairable = 0;
    ARRAY_EACH (site, &sketch->sites) {
        all += site->blame;
        if (site->blame > 0 && cause_of(sketch, site, traffic) <= STRIDE_FIELD)
            repairable += site->blame;
    }
    bool repairs = repairable > all / 4;
    ARRAY_EACH (site, &sketch->sites)
        if (site->blame > 0 && (cause_of(sketch, site, traffic) <= STRIDE_FIELD) != repairs)
            site->blame = 0;
}

static void advise(Sketch *sketch, const SketchSite *site, StrideCause cause)
{
    Finding *finding = &sketch->finding;
    if (cause != STRIDE_FIELD && spread_suits_swapping(sketch)) {
        finding->repair.kind = REPAIR_SWAP_INDICES;
        finding->help = "swap the x and y indices, so that `threadIdx.x` runs along a row; "
                        "`warplint fix --unsafe` can do that";
    } else if (cause == STRIDE_FIELD) {
        finding->help = SAY("the kernel wants only %u of every %s bytes: keep those elements in an "
                            "array of their own, side by side",
                            site->recorded->bytes, EXACT(stride_size(site->geometry->across)));
    } else if (cause == STRIDE_COLUMN) {
        finding->help = "keep the column in an array of its own, or do this in the kernel that "
                        "already has those rows";
        finding->caveat = "the kernel wants only a column, so no order of its threads helps";
        sketch->standing = STANDING_REMARK;
    } else if (cause == STRIDE_SCATTERED) {
        finding->help = "if the order is free, let neighbouring threads touch neighbouring "
                        "elements; or rearrange each block's part in shared memory";
        finding->caveat = "the algorithm may need this order";
        sketch->standing = STANDING_REMARK;
    } else if (!site->geometry->down.regular && spread_walks_alone(site)) {
        // Down a column, each load of a row that is updated in place would wait for the last store.
        const ProfileBuffer *buffer = sketch_buffer(sketch, site);
        finding->help =
            SAY("each thread walks its own row: %slet each warp move its rows through a 32x33 tile "
                "of shared memory, 32 columns at a time",
                buffer && buffer->read && buffer->written ? "" : "store the data transposed, or ");
    } else {
        finding->help = "let neighbouring threads touch neighbouring elements: swap the indices, "
                        "or stage the data through a tile of shared memory";
    }
}

// No order of threads mends a column, but a small grid can share its sectors among more SMs.
static bool spread_column(Sketch *sketch, const Sketch *before)
{
    const double few_sms = 0.125 * before->device->sm_count;
    Sketch spread = sketch_copy(before);
    if (sketch_blocks(before) < few_sms && !reshape_is_forbidden(before))
        reshape_try_smaller(&spread, before);
    if (finding_level(sketch_us(before) / sketch_us(&spread), false) == LEVEL_NOTE)
        return false;
    sketch->workload = spread.workload;
    ARRAY_EACH (site, &sketch->sites)
        site->cost = before->sites.items[site - sketch->sites.items].cost;
    sketch->finding.help =
        SAY("a column needs these sectors, so let more SMs share them: %s", spread.finding.help);
    return true;
}

static bool find_uncoalesced_access(Sketch *sketch)
{
    const ArrayTraffic *traffic = traffic_by_buffer(sketch);
    const Sketch before = sketch_copy(sketch);
    spread_blame(sketch, SPREAD_STRIDED);
    choose_accesses(sketch, traffic);
    const SketchSite *site = spread_repair_blamed(sketch, SPREAD_STRIDED, cost_coalesce);
    if (!site)
        return false;
    Finding *finding = &sketch->finding;
    Stride across = site->geometry->across;
    bool strided = across.regular && stride_size(across) > site->recorded->bytes;
    SectorCount each = spread_request_sectors(site), all = spread_blamed_sectors(sketch);
    finding->message_phrases =
        PHRASES({SAY("each %s", site_verb(site))}, {"", " of `{array}`"},
                {SAY(" touches %.2g sectors where %.2g would do", each.touched, each.needed)});
    finding->counted =
        SAY("%s sectors, %s needed; lanes are %s", COUNT(all.touched), COUNT(all.needed),
            strided ? SAY("%s bytes apart", EXACT(stride_size(across))) : "scattered");
    StrideCause cause = cause_of(sketch, site, traffic);
    if (cause == STRIDE_COLUMN && !spread_suits_swapping(sketch) && spread_column(sketch, &before))
        return true;
    sketch_require_gain(sketch, &before, SPREAD_LEAST_SPEEDUP, STANDING_REMARK);
    advise(sketch, site, cause);
    return true;
}

const Rule rule_uncoalesced_access = {
    .name = "uncoalesced-access",
    .summary = "lanes spread over needless sectors",
    .group = GROUP_MEMORY,
    .place = 1,
    .in_kernel = find_uncoalesced_access,
    .threshold = THRESHOLD_COUNTED,
};
