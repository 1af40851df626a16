// uncoalesced-access: the lanes of a warp are far apart in global memory, as when they run down a
// column. Priced as the same accesses with neighbouring lanes on neighbouring elements.
#include "rules/kernel/shared/spread.h"

enum { MENDED_FOR_EACH_SPOILED = 4 }; // requests, for swapping the indices to be worth it

// Whether exchanging x and y would mend far more accesses than it spoils.
static bool suits_swapping(const Sketch *sketch)
{
    double mended = 0, spoiled = 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (!site_is_global(site) || !site->geometry->down.seen)
            continue;
        bool tight_down = site->geometry->down.regular &&
                          stride_size(site->geometry->down) <= site->recorded->bytes;
        if (tight_down && site->blame > 0)
            mended += site_requests(site);
        else if (!tight_down)
            spoiled += site_requests(site);
    }
    return mended > MENDED_FOR_EACH_SPOILED * spoiled;
}

static bool find_uncoalesced_access(Sketch *sketch)
{
    const SketchSite *site = spread_repair(sketch, SPREAD_STRIDED, cost_coalesce);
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
    if (suits_swapping(sketch)) {
        finding->repair.kind = REPAIR_SWAP_INDICES;
        finding->help = "swap the x and y indices, so that `threadIdx.x` runs along a row; "
                        "`warplint fix --unsafe` can do that";
    } else if (!site->geometry->down.regular && spread_walks_alone(site)) {
        finding->help = "each thread walks its own row: give a row to a warp, with neighbouring "
                        "lanes on neighbouring elements, or store the data transposed";
    } else {
        finding->help = "let neighbouring threads touch neighbouring elements: swap the indices, "
                        "or stage the data through a tile of shared memory";
    }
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
