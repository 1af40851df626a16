// Lanes that sit idle: uneven-loop and divergent-branch. Both are priced as the same work in warps
// that are as full as they were before the lanes parted.
#include "rules/kernel_rules.h"

static double fullness(const Site *site)
{
    const ExecCount *executed = &site->recorded->executed;
    return (double)executed->lanes / (double)MAX(executed->warps, 1);
}

static const PtxBlock *block_of(const Site *site)
{
    return &site->step->flow->blocks.items[site->step->block];
}

// The first site of a block in the same function as `site`; null if it never ran.
static Site *block_start(const Trial *trial, const Site *site, uint32_t block)
{
    return trial_site(trial, site->step->start + site->step->flow->blocks.items[block].first);
}

static bool diverges(const Site *site)
{
    return site->recorded->executed.divergent > 0 && block_of(site)->successors.count > 1 &&
           !site->step->in_library;
}

static bool leaves_loop(const Site *site)
{
    uint32_t loop = code_loop(site->step);
    ARRAY_EACH (successor, &block_of(site)->successors)
        if (loop != PTX_NO_BLOCK && !ptx_loop_holds(site->step->flow, loop, *successor))
            return true;
    return false;
}

// Returns the instructions saved. Global accesses scatter as much in the fuller warps.
static double pack(Trial *trial, Site *site, double factor, bool keep_waits)
{
    Cost better = *site->cost;
    double saved = better.machine.warp_instructions * (1 - factor);
    edit_scale_instructions(&better, factor);
    better.machine.global_load_bytes = site->cost->machine.global_load_bytes;
    if (keep_waits)
        better.machine.waits[PIPE_GLOBAL] = site->cost->machine.waits[PIPE_GLOBAL];
    better.counters.shared_wavefronts_ideal *= factor;
    better.counters.shared_wavefronts -=
        site->cost->counters.shared_wavefronts_ideal * (1 - factor);
    trial_replace(trial, site, &better);
    return saved;
}

// Loops

static bool ends_varying_loop(const Site *site)
{
    return ptx_class(site->step->instruction) == PTX_CLASS_CONTROL && leaves_loop(site) &&
           !site->step->in_library && (site->step->inputs.traits & TRAIT_THREAD || diverges(site));
}

// Unrolling puts tests of the trip count in front of a loop, on the loop's own line. Lanes with few
// trips part there, and never reach its end.
static bool guards_loop(const Site *branch, const Site *exit)
{
    return branch < exit && branch->recorded->at.line == exit->recorded->at.line &&
           !code_in_loop(branch->step, exit->step->flow, code_loop(exit->step));
}

// How full the warps are that come to a loop: since the last branch that is not its own, and within
// the loop around it.
static double fullness_before(const Trial *trial, const Site *first, const Site *exit)
{
    const PtxFlow *flow = exit->step->flow;
    uint32_t outer = flow->blocks.items[code_loop(exit->step)].outer_loop;
    double fullest = fullness(first);
    for (const Site *site = first; site > trial->sites.items && site[-1].step->flow == flow;) {
        site--;
        if (outer != PTX_NO_BLOCK && !code_in_loop(site->step, flow, outer))
            break;
        if (code_loop(site->step) != outer)
            continue;
        if (diverges(site) && !guards_loop(site, exit))
            break;
        fullest = MAX(fullest, fullness(site));
    }
    return fullest;
}

bool rule_uneven_loop(Trial *trial)
{
    double before = trial->workload.cost.machine.warp_instructions;
    bool *packed = ARENA_ARRAY(trial->arena, bool, trial->sites.count + 1);
    ARRAY_EACH (exit, &trial->sites) {
        uint32_t header = code_loop(exit->step);
        const Site *first = ends_varying_loop(exit) ? block_start(trial, exit, header) : NULL;
        if (!first || packed[first - trial->sites.items])
            continue;
        packed[first - trial->sites.items] = true;
        double factor = fullness(first) / fullness_before(trial, first, exit);
        ARRAY_EACH (site, &trial->sites)
            if (factor < 0.95 && code_in_loop(site->step, exit->step->flow, header))
                exit->blame += pack(trial, site, factor, false);
    }
    const Site *exit = trial_culprit(trial);
    if (!exit)
        return false;
    // Sorting the work makes no thread's share shorter.
    double after = trial->workload.cost.machine.warp_instructions;
    Imbalance *imbalance = &trial->workload.imbalance;
    imbalance->longest = (imbalance->longest + 1) * before / MAX(after, 1) - 1;
    double lanes = fullness(block_start(trial, exit, code_loop(exit->step)));

    Finding *finding = &trial->finding;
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

// Branches

// Marks the blocks that follow `start` without going round a loop that holds `branch`.
static bool *reachable(Arena *arena, const Site *branch, uint32_t start)
{
    const PtxFlow *flow = branch->step->flow;
    bool *marks = ARENA_ARRAY(arena, bool, flow->blocks.count);
    PtxIndices pending = {0};
    ARRAY_PUSH(arena, &pending, start);
    while (pending.count) {
        uint32_t block = pending.items[--pending.count];
        bool goes_round = flow->blocks.items[block].loop == block &&
                          ptx_loop_holds(flow, block, branch->step->block);
        if (marks[block] || goes_round)
            continue;
        marks[block] = true;
        ARRAY_EACH (successor, &flow->blocks.items[block].successors)
            ARRAY_PUSH(arena, &pending, *successor);
    }
    return marks;
}

// Only the warps that split can be merged, and one in each block may have to stay split.
static double packing_factor(const Trial *trial, const Site *branch, const Site *arm)
{
    const ExecCount *executed = &branch->recorded->executed;
    double block_warps = (double)divide_up(dim3_volume(trial->group->workload.block), WARP_SIZE);
    double mergeable = (double)executed->divergent;
    if (!(branch->step->inputs.traits & TRAIT_GATHERED))
        mergeable -=
            (double)executed->warps / (trial_has_barriers(trial) ? block_warps : WARP_SIZE);
    return MAX(fullness(arm) / fullness(branch),
               1 - mergeable / (double)arm->recorded->executed.warps);
}

// A test such as `i % n == 0` goes, division and all, once the work is numbered anew.
static void drop_remainder(Trial *trial, const Site *branch)
{
    const Step *step = branch->step;
    for (int depth = 0; depth < 3 && step && step->reads.count; depth++) {
        step = code_source(trial->code, step->reads.items[0]);
        Site *site = step ? trial_site(trial, step - trial->code->steps.items) : NULL;
        if (site && step->instruction->opcode == PTX_OP_REM && !step->makes_data)
            trial_scale(trial, site, 0);
    }
}

// Packs the blocks that only one successor leads to.
static void pack_arms(Trial *trial, Site *branch)
{
    Arena scratch = {0};
    const PtxIndices *successors = &block_of(branch)->successors;
    bool **marks = ARENA_ARRAY(&scratch, bool *, successors->count);
    for (size_t arm = 0; arm < successors->count; arm++)
        marks[arm] = reachable(&scratch, branch, successors->items[arm]);
    for (size_t arm = 0; arm < successors->count; arm++) {
        const Site *first = block_start(trial, branch, successors->items[arm]);
        double factor = first ? packing_factor(trial, branch, first) : 1;
        for (Site *site = trial->sites.items;
             factor < 0.98 && site < trial->sites.items + trial->sites.count; site++) {
            size_t arms = 0;
            if (site->step->flow != branch->step->flow || !marks[arm][site->step->block])
                continue;
            for (size_t other = 0; other < successors->count; other++)
                arms += marks[other][site->step->block];
            if (arms == 1)
                branch->blame += pack(trial, site, factor, true);
        }
    }
    if (branch->blame > 0)
        drop_remainder(trial, branch);
    arena_free(&scratch);
}

static bool counts_trips(const Trial *trial, const Site *branch)
{
    ARRAY_EACH (site, &trial->sites)
        if (ends_varying_loop(site) && guards_loop(branch, site))
            return true;
    return leaves_loop(branch);
}

bool rule_divergent_branch(Trial *trial)
{
    double before = trial->workload.cost.machine.warp_instructions;
    ARRAY_EACH (site, &trial->sites)
        if (diverges(site) && !counts_trips(trial, site))
            pack_arms(trial, site);
    const Site *branch = trial_culprit(trial);
    if (!branch)
        return false;
    const ExecCount *executed = &branch->recorded->executed;
    Finding *finding = &trial->finding;
    finding->message =
        SAY("lanes part at this branch in %.0f%% of warps, which then run both paths",
            100.0 * (double)executed->divergent / (double)executed->warps);
    finding->counted = SAY("%s divergent branches and %s instructions; in full warps the same work "
                           "is %s",
                           COUNT(executed->divergent), COUNT(before),
                           COUNT(trial->workload.cost.machine.warp_instructions));
    finding->help = branch->step->inputs.traits & TRAIT_GATHERED
                        ? "sort or partition the items, so that a warp's lanes take the same path"
                        : "number the work so that whole warps take each path, as `i / 32 % 2` "
                          "does and `i % 2` does not";
    finding->has_subject = true;
    finding->subject = SOURCE_CONDITION;
    return true;
}
