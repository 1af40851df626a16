// Finds the loop in which the longest warp gains its lead, and prices that item as shared among 32
// times the threads, or else as no longer than the rest.
#include "rules/kernel/shared/long_item.h"

#include "rules/kernel/shared/carried.h"
#include "rules/kernel/shared/divergence.h"

enum {
    LEAST_LONG_TRIPS = 256, // fewer do not repay their sharing
    // An item this many times the mean is a runaway, such as a cycle that only a limit ends. One
    // that is less so is the nature of the data, and nothing shortens it.
    RUNAWAY_LEAD = 1000,
};

// The instructions of a loop in the longest warp's lead.
static double lead_in(const Sketch *sketch, const Trips *loop)
{
    double instructions = 0;
    for (uint32_t i = loop->first; i < loop->end; i++) {
        const ProfileSite *recorded = sketch->sites.items[i].recorded;
        if (trips_hold_directly(loop, &sketch->sites.items[i]))
            instructions += profile_long_warp_share(recorded) * (double)recorded->executed.warps;
    }
    return instructions;
}

// Keeps a part of the longest warp's lead. What it loaded must still be fetched, unless none stays:
// by the same warp, or else by others.
static void shorten_lead(Sketch *sketch, const Trips *loop, double kept, bool by_same_warp)
{
    double before = sketch->workload.cost.machine.warp_instructions;
    const bool *is_inside = trips_cover(sketch, &(TripsList){(Trips *)loop, 1});
    ARRAY_EACH (site, &sketch->sites) {
        double share = profile_long_warp_share(site->recorded);
        if (share <= 0 || (kept > 0 && !is_inside[site - sketch->sites.items]))
            continue;
        Cost shorter = {0}, better = *site->cost, lead = sketch->workload.long_warp.cost;
        cost_add(&shorter, site->cost, kept > 0 ? share : 0);
        cost_drop_repeats(&shorter, kept);
        cost_add(&better, site->cost, -share);
        cost_add(&better, &shorter, 1);
        cost_add(&lead, site->cost, -share);
        cost_add(&lead, by_same_warp ? &shorter : site->cost, by_same_warp ? 1 : share * kept);
        sketch_replace(sketch, site, &better);
        sketch->workload.long_warp.cost = lead;
    }
    // What went was also most of what made the mean block uneven.
    Imbalance *imbalance = &sketch->workload.imbalance;
    double left = sketch->workload.cost.machine.warp_instructions / before;
    imbalance->in_block *= left;
    imbalance->at_barrier *= left;
    imbalance->by_exit *= left;
    imbalance->spread *= kept;
    sketch->workload.long_warp.lead = imbalance_lead(imbalance);
}

static double lead_over_others(const Workload *workload)
{
    double lead = workload->long_warp.cost.machine.warp_instructions,
           warps = workload_warps(workload);
    double others = workload->cost.machine.warp_instructions - lead * workload_long_warps(workload);
    return 1 + lead / workload->launches / MAX(others / warps, 1);
}

bool long_item_split(Sketch *sketch, const TripsList *loops, double share_of_time)
{
    Trips *loop = NULL;
    double most = 0;
    ARRAY_EACH (each, loops) {
        double inside = each->is_unrolled ? 0 : lead_in(sketch, each);
        loop = inside > most ? each : loop;
        most = MAX(most, inside);
    }
    if (!loop)
        return false;
    const SketchSite *head = trips_head(sketch, loop);
    const ExecCount *ran = &head->recorded->executed;
    double unrolling = loop->count * loop->entries.lanes / (double)ran->lanes;
    double trips = unrolling * profile_long_warp_share(head->recorded) * (double)ran->warps /
                   sketch->workload.launches;
    double lead = lead_over_others(&sketch->group->workload);
    if (trips < LEAST_LONG_TRIPS)
        return false;
    bool is_one_thread = site_fullness(head) < WARP_SIZE / 2.0;
    bool can_share = carried_allows_sharing(sketch, loop);
    shorten_lead(sketch, loop, can_share ? 1.0 / WARP_SIZE : 0, is_one_thread);
    trips_line_site(sketch, loop)->blame = most;

    Finding *finding = &sketch->finding;
    finding->message =
        SAY("one %s goes round this loop about %s times, which is %s of the kernel's time",
            is_one_thread ? "thread" : "warp", ROUGH(trips),
            share_of_time > 0.9 ? "nearly all" : "most");
    finding->counted = SAY(
        "the longest warp runs %s times the instructions of the others, on average", ROUGH(lead));
    if (can_share) {
        finding->help =
            is_one_thread
                ? "leave each long item to the whole warp, whose lanes take every 32nd trip"
                : "cut each long item into 32 pieces for other blocks";
        if (trips_reductions(loop))
            finding->help = SAY("%s, and combine their results with %s", finding->help,
                                is_one_thread ? "`__shfl_down_sync`" : "atomics");
        return true;
    }
    sketch->standing = lead >= RUNAWAY_LEAD ? STANDING_TRADE_OFF : STANDING_REMARK;
    finding->help =
        "more threads cannot share these trips as they are; shorten the longest item, with a lower "
        "limit on its trips, a test for cycles, or a method that takes fewer";
    finding->caveat = "the estimate is for that item made as short as the rest";
    return true;
}
