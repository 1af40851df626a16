// Lanes that sit idle: uneven-loop and divergent-branch. Both are priced as the same work in warps
// that are as full as they were before the lanes parted.
#include "rules/arms.h"
#include "rules/kernel_rules.h"

// Sites further before a loop say nothing new about how full its warps come to it.
enum { LONGEST_LOOK_BACK = 2048 };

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
    for (const Site *site = first; site > trial->sites.items && first - site < LONGEST_LOOK_BACK &&
                                   site[-1].step->flow == flow;) {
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
        LoopSites loop = trial_loop(trial, exit, header);
        for (uint32_t i = loop.first; factor < 0.95 && i < loop.end; i++)
            if (code_in_loop(trial->sites.items[i].step, exit->step->flow, header))
                exit->blame += pack(trial, &trial->sites.items[i], factor, false);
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

// Only the warps that split can be merged, and one in each block may have to stay split.
static double packing_factor(const Trial *trial, const Site *branch, const Site *arm)
{
    const ExecCount *executed = &branch->recorded->executed;
    double block_warps = (double)divide_up(dim3_volume(trial->group->workload.block), WARP_SIZE);
    double mergeable = (double)executed->divergent;
    if (!(branch->step->inputs.traits & TRAIT_GATHERED))
        mergeable -= (double)executed->warps / (trial->has_barriers ? block_warps : WARP_SIZE);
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

static void pack_block(Trial *trial, Site *branch, uint32_t number, double factor)
{
    const PtxBlock *block = &branch->step->flow->blocks.items[number];
    for (uint32_t i = block->first; i < block->end; i++) {
        Site *site = trial_site(trial, branch->step->start + i);
        if (site)
            branch->blame += pack(trial, site, factor, true);
    }
}

// Packs the blocks that only one successor leads to.
static void pack_arms(Trial *trial, Site *branch, Arms *arms)
{
    const PtxIndices *successors = &block_of(branch)->successors;
    double *factors = ARENA_ARRAY(trial->arena, double, successors->count);
    bool *gains = ARENA_ARRAY(trial->arena, bool, successors->count);
    PtxIndices *blocks = ARENA_ARRAY(trial->arena, PtxIndices, successors->count);
    for (size_t arm = 0; arm < successors->count; arm++) {
        const Site *first = block_start(trial, branch, successors->items[arm]);
        factors[arm] = first ? packing_factor(trial, branch, first) : 1;
        gains[arm] = factors[arm] < 0.98;
    }
    if (arms->flow != branch->step->flow)
        *arms = arms_begin(trial->arena, branch->step->flow);
    arms_find(trial->arena, arms, branch->step->block, gains, blocks);
    for (size_t arm = 0; arm < successors->count; arm++)
        ARRAY_EACH (block, &blocks[arm])
            pack_block(trial, branch, *block, factors[arm]);
    if (branch->blame > 0)
        drop_remainder(trial, branch);
}

typedef ARRAY(const Site *) Exits;

// By line number: the last exit on that line of each loop whose trips vary, the latest first.
static Map varying_exits(const Trial *trial)
{
    Map lines = {0}, seen = {0};
    for (size_t i = trial->sites.count; i--;) {
        const Site *exit = &trial->sites.items[i];
        const uint32_t key[] = {exit->recorded->at.line, exit->step->start, code_loop(exit->step)};
        if (!ends_varying_loop(exit) || map_find(&seen, key, sizeof key))
            continue;
        *map_slot(trial->arena, &seen, key, sizeof key) = &seen;
        void **exits = map_slot(trial->arena, &lines, key, sizeof *key);
        *exits = *exits ? *exits : ARENA_NEW(trial->arena, Exits);
        ARRAY_PUSH(trial->arena, (Exits *)*exits, exit);
    }
    return lines;
}

static bool counts_trips(const Map *lines, const Site *branch)
{
    const Exits *exits = map_find(lines, &branch->recorded->at.line, sizeof(uint32_t));
    for (size_t i = 0; exits && i < exits->count && exits->items[i] > branch; i++)
        if (guards_loop(branch, exits->items[i]))
            return true;
    return leaves_loop(branch);
}

bool rule_divergent_branch(Trial *trial)
{
    double before = trial->workload.cost.machine.warp_instructions;
    Map exits = varying_exits(trial);
    Arms arms = {0};
    ARRAY_EACH (site, &trial->sites)
        if (diverges(site) && !counts_trips(&exits, site))
            pack_arms(trial, site, &arms);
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
