// uneven-loop: lanes leave a loop at different trips, so each warp runs as long as its slowest.
// Priced as the same work in warps that stay as full as they came to the loop. One item that the
// whole launch waits for is in shared/long_item.c.
#include "rules/kernel/shared/divergence.h"
#include "rules/kernel/shared/long_item.h"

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

static bool is_fixed(const Sketch *sketch, const Trips *loop, uint32_t value)
{
    if (value != PTX_NO_VALUE)
        PTX_EACH (writer, ptx_writers(sketch->code->values, value))
            if (sketch_site(sketch, *writer) && trips_hold(loop, sketch_site(sketch, *writer)))
                return false;
    return true;
}

static bool only_counts(const PtxInstruction *instruction)
{
    switch (instruction->opcode) {
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_SETP: return true;
    default: return false;
    }
}

// Whether the trips are known before the loop starts: all that its exits test is whole numbers that
// are added up and compared.
static bool is_counted(const Sketch *sketch, const Trips *loop)
{
    const Code *code = sketch->code;
    PtxIndices tested = {0};
    for (uint32_t i = loop->first; i < loop->end; i++) {
        const SketchSite *site = &sketch->sites.items[i];
        if (trips_hold_directly(loop, site) && site_ends_varying_loop(site))
            code_add_reads(sketch->arena, code, site->step, &tested);
    }
    bool *is_seen = ARENA_ARRAY(sketch->arena, bool, code->values->value_count);
    while (tested.count) {
        uint32_t value = tested.items[--tested.count];
        if (is_seen[value])
            continue;
        is_seen[value] = true;
        PTX_EACH (writer, ptx_writers(code->values, value)) {
            const SketchSite *site = sketch_site(sketch, *writer);
            if (!site || !trips_hold(loop, site))
                continue;
            const PtxInstruction *instruction = site->step->instruction;
            // A bound that the compiler could not keep is loaded again in every trip.
            if (instruction->opcode == PTX_OP_LD &&
                is_fixed(sketch, loop, ptx_base(code->values, *writer)))
                continue;
            if (!only_counts(instruction) ||
                (ptx_is_float(instruction->types[0]) && ptx_reads(code->values, *writer).count))
                return false;
            code_add_reads(sketch->arena, code, site->step, &tested);
        }
    }
    return true;
}

// Sorted items bring lanes together whose data lie apart, which costs what the fuller warps gain.
static bool walks_own_data(const Sketch *sketch, const Trips *loop)
{
    for (uint32_t i = loop->first; i < loop->end; i++) {
        const SketchSite *site = &sketch->sites.items[i];
        if (trips_hold(loop, site) && site_is_global(site) &&
            site->step->address->traits & PTX_FROM_THREAD &&
            !is_fixed(sketch, loop, ptx_base(sketch->code->values, site->step->index)))
            return true;
    }
    return false;
}

// Fills the warps of each loop that lanes leave early, and blames its exit.
static void pack_loops(Sketch *sketch)
{
    Workload *workload = &sketch->workload;
    Cost before = workload->cost;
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
    // That shortens no thread, so the longest warp stays as long while the mean falls.
    double shrinkage =
        before.machine.warp_instructions / MAX(workload->cost.machine.warp_instructions, 1);
    workload->imbalance.longest = (workload->imbalance.longest + 1) * shrinkage - 1;
    cost_add(&before, &workload->cost, -1);
    cost_add(&workload->long_warp.cost, &before, workload->launches / workload_warps(workload));
}

static bool sort_items(Sketch *sketch, const TripsList *loops)
{
    double before = sketch->workload.cost.machine.warp_instructions;
    pack_loops(sketch);
    const SketchSite *exit = sketch_culprit(sketch);
    const Trips *loop = NULL;
    ARRAY_EACH (each, loops)
        if (exit && !each->is_unrolled && trips_hold_directly(each, exit))
            loop = each;
    if (!loop)
        return false;
    // Where a block's threads stride over its items, a lane misses the last round at most.
    const SketchSite *head = trips_head(sketch, loop);
    double rounds = (double)head->recorded->executed.warps / loop->entries.warps;
    if (rounds * (1 - site_fullness(head) / fullness_before(sketch, head, exit)) < 1 &&
        !(exit->step->inputs->traits & PTX_FROM_LOAD))
        return false;

    Finding *finding = &sketch->finding;
    finding->message =
        SAY("each warp loops as long as its slowest lane, with %.2g of 32 lanes at work",
            site_fullness(head));
    finding->counted = SAY("%s instructions; in full warps the same work is %s", COUNT(before),
                           COUNT(sketch->workload.cost.machine.warp_instructions));
    finding->help = "sort the items by their trips, so that a warp's lanes loop equally often";
    finding->caveat = "the estimate leaves out the sorting";
    if (!is_counted(sketch, loop)) {
        sketch->standing = STANDING_REMARK;
        finding->help = "if the trips can be foreseen, put items with like trips in one warp";
        finding->caveat = "the loop finds out its trips as it goes, so this is the most to gain";
    } else if (walks_own_data(sketch, loop)) {
        sketch->standing = STANDING_REMARK;
        finding->help = "sort the items by their trips, and store each warp's data interleaved";
        finding->caveat = "sorting alone scatters this loop's accesses, and can be slower";
    }
    return true;
}

static bool find_uneven_loop(Sketch *sketch)
{
    if (sketch->shares_trips || !sketch->code)
        return false;
    sketch->finding.has_subject = true;
    sketch->finding.subject = SOURCE_CONDITION;
    TripsList loops = trips_list(sketch);
    Estimate now = estimate(sketch->device, &sketch->workload);
    double share = now.limit_us[BOUND_LONG_WARP] / now.us;
    return share > 0.5 ? long_item_split(sketch, &loops, share) : sort_items(sketch, &loops);
}

const Rule rule_uneven_loop = {
    .name = "uneven-loop",
    .summary = "a warp loops as long as its slowest lane",
    .group = GROUP_CONTROL,
    .place = 7,
    .in_kernel = find_uneven_loop,
    .threshold = THRESHOLD_ADVICE,
};
