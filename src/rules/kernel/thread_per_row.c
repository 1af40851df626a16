// thread-per-row: each thread walks along a row of its own, so the lanes of a warp are a row apart.
// Priced as a warp for each row, or a part of one where rows are short.
#include "rules/kernel/shared/sharing.h"
#include "rules/kernel/shared/spread.h"

#include <math.h>

enum {
    SHORTEST_ROW = 8,         // elements
    SHORTEST_PLAIN_ROW = 32,  // below this, elements that are not combined are a record's fields
    MOST_PASSES = 8,          // over the rows; what is read more often wants a tile
    MENDED_FOR_EACH_LEFT = 4, // needless sectors
    FEWEST_LANES = 4,
    BLOCK_THREADS = 128,
};

// A part of a warp takes more thought than a whole one, so it must gain this much more.
static const double part_speedup = 1.15;

typedef struct Rows {
    TripsList loops;
    const Trips *longest;
    double mended, left; // needless sectors that a warp for each row removes, and that it does not
    double bytes, fresh; // that the lanes move along their rows, and that are new to the launch
} Rows;

static double needless_sectors(const SketchSite *site)
{
    bool is_apart = site_is_global(site) && site_sectors(site) >= 2 * site_ideal_sectors(site);
    return is_apart ? site_sectors(site) - site_ideal_sectors(site) : 0;
}

// Whether lanes are apart in this loop's own accesses, and not in those of a loop within it.
static bool may_walk_rows(const Sketch *sketch, const Trips *trips)
{
    bool is_apart = false;
    for (uint32_t i = trips->first; i < trips->end; i++) {
        const SketchSite *site = &sketch->sites.items[i];
        if (needless_sectors(site) <= 0 || !trips_hold(trips, site))
            continue;
        if (!trips_hold_directly(trips, site))
            return false;
        is_apart |= !trips->is_unrolled || stride_size(site->geometry->across) > LARGEST_RECORD;
    }
    return is_apart;
}

// Blames the accesses that walk rows. Returns whether there are any.
static bool add_loop(Sketch *sketch, const Trips *trips, Rows *rows)
{
    double mended = 0, gathered = 0, spoiled = 0;
    for (uint32_t i = trips->first; i < trips->end; i++) {
        SketchSite *site = &sketch->sites.items[i];
        if (!trips_hold(trips, site) || !site_is_global(site))
            continue;
        Motion motion = trips_motion(sketch, trips, site);
        double lanes = (double)site->recorded->executed.enabled_lanes;
        gathered += motion == MOTION_GATHERED ? needless_sectors(site) : 0;
        spoiled += motion == MOTION_LEAPS ? lanes - site_sectors(site) : 0;
        if (motion != MOTION_WALKS || needless_sectors(site) <= 0)
            continue;
        mended += site->blame = needless_sectors(site);
        rows->bytes += lanes * site->recorded->bytes;
        rows->fresh += site->cost->counters.footprint_bytes;
    }
    rows->mended += mended;
    rows->left += mended > 0 ? fmax(spoiled, 0) - mended - gathered : 0;
    return mended > 0;
}

static bool find_rows(Sketch *sketch, Rows *rows)
{
    ARRAY_EACH (site, &sketch->sites) {
        // Threads that work together afterwards are tied to their places in the warp.
        if (ptx_class(site->step->instruction) == PTX_CLASS_WARP)
            return false;
        rows->left += needless_sectors(site);
    }
    TripsList all = rows->left > 0 ? trips_list(sketch) : (TripsList){0};
    bool combines = false;
    ARRAY_EACH (trips, &all) {
        if (!may_walk_rows(sketch, trips) || !carried_allows_sharing(sketch, trips) ||
            !add_loop(sketch, trips, rows))
            continue;
        ARRAY_PUSH(sketch->arena, &rows->loops, *trips);
        combines |= trips_reductions(trips) > 0;
        if (!rows->longest || trips->count > rows->longest->count)
            rows->longest = trips;
    }
    return rows->longest &&
           rows->longest->count >= (combines ? SHORTEST_ROW : SHORTEST_PLAIN_ROW) &&
           rows->mended > MENDED_FOR_EACH_LEFT * rows->left &&
           rows->bytes <= MOST_PASSES * rows->fresh;
}

// The longest row takes fewer trips, but none of them finds its data already fetched. And it stands
// out more, since most warps no longer hold any long row.
static void keep_longest_row(Workload *workload, const Workload *before, uint32_t lanes)
{
    workload->long_warp = before->long_warp;
    Counters *longest = &workload->long_warp.cost.counters, was = *longest;
    cost_scale(&workload->long_warp.cost, 1.0 / lanes);
    longest->l2_trips = fmin(was.l2_trips, longest->global_load_requests);
    longest->dram_trips = fmin(was.dram_trips, longest->global_load_requests);
    double rise =
        sharing_instructions_a_warp(before) / lanes / sharing_instructions_a_warp(workload);
    workload->imbalance.longest = (1 + workload->imbalance.longest) * fmax(rise, 1) - 1;
}

static Sketch with_teams(const Sketch *before, const Rows *rows, uint32_t lanes)
{
    Sketch attempt = sketch_copy(before);
    const bool *is_shared = trips_cover(before, &rows->loops);
    ARRAY_EACH (trips, &rows->loops)
        sharing_spread(&attempt, trips, lanes);
    Workload *workload = &attempt.workload;
    double old_warps = workload_warps(workload);
    double threads = workload->blocks * (double)dim3_volume(workload->block) * lanes;
    workload->block = (Dim3){BLOCK_THREADS, 1, 1};
    workload->blocks = fmax(threads / BLOCK_THREADS, workload->launches);
    for (size_t i = 0; i < attempt.sites.count; i++) {
        if (!is_shared[i])
            sharing_repeat(&attempt, &attempt.sites.items[i], workload_warps(workload) / old_warps);
        attempt.sites.items[i].blame = before->sites.items[i].blame;
    }
    keep_longest_row(workload, &before->workload, lanes);
    return attempt;
}

static bool find_thread_per_row(Sketch *sketch)
{
    Rows rows = {0};
    if (!sketch->code || sketch->has_barriers || !find_rows(sketch, &rows))
        return false;
    Sketch best = with_teams(sketch, &rows, WARP_SIZE);
    uint32_t lanes = WARP_SIZE;
    for (uint32_t fewer = WARP_SIZE / 2; fewer >= FEWEST_LANES; fewer /= 2) {
        Sketch attempt = with_teams(sketch, &rows, fewer);
        if (sketch_us(&attempt) * part_speedup < sketch_us(&best)) {
            best = attempt;
            lanes = fewer;
        }
    }
    SectorCount all = spread_blamed_sectors(sketch);
    bool swaps = spread_suits_swapping(sketch);
    *sketch = best;
    sketch_show(sketch, sketch_culprit(sketch));
    Finding *finding = &sketch->finding;
    finding->message_phrases = PHRASES({"each thread walks its own row"}, {"", " of `{array}`"},
                                       {", so a warp's lanes are a row apart"});
    finding->counted =
        SAY("%s sectors, %s needed, in rows of about %s elements", COUNT(all.touched),
            COUNT(all.needed), ROUGH(round(rows.longest->count)));
    finding->help =
        SAY("give a row to %s: launch %u threads for each row, in blocks of %d; let them start at "
            "element `threadIdx.x %% %u` and step by %u%s",
            lanes == WARP_SIZE ? "a warp" : "a part of a warp", lanes, BLOCK_THREADS, lanes, lanes,
            sharing_say_combining(&rows.loops, lanes));
    if (swaps) {
        finding->repair.kind = REPAIR_SWAP_INDICES;
        finding->help =
            SAY("%s; `warplint fix --unsafe` can swap x and y instead, which gains less",
                finding->help);
    }
    return true;
}

const Rule rule_thread_per_row = {
    .name = "thread-per-row",
    .summary = "a thread walks a row that a warp should share",
    .group = GROUP_MEMORY,
    .in_kernel = find_thread_per_row,
    .threshold = THRESHOLD_ADVICE,
};
