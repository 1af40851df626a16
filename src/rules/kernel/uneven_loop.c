// uneven-loop: lanes leave a loop at different trips, so each warp runs as long as its slowest.
// Priced as the same work in warps that stay as full as they came to the loop.
#include "rules/kernel/shared/divergence.h"

// A loop is uneven if its warps are less than this full, beside those that come to it.
static const double uneven_fullness = 0.95;

// Sites further before a loop say nothing new about how full its warps come to it.
enum { LONGEST_LOOK_BACK = 2048 };

// How full the warps are that come to a loop. It looks back as far as the last divergent branch
// that is not the loop's own, and stays within the loop around it.
static double fullness_before(const Sketch *sketch, const SketchSite *first, const SketchSite *exit)
{
    const PtxFlow *flow = exit->step->flow;
    uint32_t outer = flow->blocks.items[code_loop(exit->step)].outer_loop;
    double fullest = site_fullness(first);
    for (const SketchSite *site = first; site > sketch->sites.items &&
                                         first - site < LONGEST_LOOK_BACK &&
                                         site[-1].step->flow == flow;) {
        site--;
        if (outer != PTX_NO_BLOCK && !code_in_loop(site->step, flow, outer))
            break;
        if (code_loop(site->step) != outer)
            continue;
        if (site_diverges(site) && !site_guards_loop(site, exit))
            break;
        fullest = MAX(fullest, site_fullness(site));
    }
    return fullest;
}

static bool find_uneven_loop(Sketch *sketch)
{
    double before = sketch->workload.cost.machine.warp_instructions;
    bool *packed = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1);
    ARRAY_EACH (exit, &sketch->sites) {
        uint32_t header = code_loop(exit->step);
        const SketchSite *first =
            site_ends_varying_loop(exit) ? divergence_block_start(sketch, exit, header) : NULL;
        if (!first || packed[first - sketch->sites.items])
            continue;
        packed[first - sketch->sites.items] = true;
        double factor = site_fullness(first) / fullness_before(sketch, first, exit);
        LoopSites loop = sketch_loop(sketch, exit, header);
        for (uint32_t i = loop.first; factor < uneven_fullness && i < loop.end; i++)
            if (code_in_loop(sketch->sites.items[i].step, exit->step->flow, header))
                exit->blame += divergence_pack(sketch, &sketch->sites.items[i], factor, false);
    }
    const SketchSite *exit = sketch_culprit(sketch);
    if (!exit)
        return false;
    // Sorting the work shortens no thread, so the longest block stays as long while the mean falls.
    double after = sketch->workload.cost.machine.warp_instructions;
    Imbalance *imbalance = &sketch->workload.imbalance;
    imbalance->longest = (imbalance->longest + 1) * before / MAX(after, 1) - 1;
    double lanes = site_fullness(divergence_block_start(sketch, exit, code_loop(exit->step)));

    Finding *finding = &sketch->finding;
    finding->message =
        SAY("each warp loops as long as its slowest lane, with %.2g of 32 lanes at work", lanes);
    finding->counted =
        SAY("%s instructions; in full warps the same work is %s", COUNT(before), COUNT(after));
    finding->help = "sort the work so that a warp's lanes loop equally often, or share each long "
                    "item among the lanes of a warp";
    finding->has_subject = true;
    finding->subject = SOURCE_CONDITION;
    return true;
}

const Rule rule_uneven_loop = {
    .name = "uneven-loop",
    .summary = "a warp loops as long as its slowest lane",
    .group = GROUP_CONTROL,
    .place = 7,
    .in_kernel = find_uneven_loop,
    .threshold = THRESHOLD_ADVICE,
};
