// divergent-branch: the lanes of a warp take different arms of a branch, so it runs them all.
// Priced as each arm's work in warps as full as those that came to the branch.
#include "rules/kernel/shared/arms.h"
#include "rules/kernel/shared/divergence.h"

// An arm is worth packing if that leaves less than this share of its warps.
static const double most_warps_left = 0.98;

// The share of an arm's warps that is left once they are packed. Only the warps that split can be
// merged, and one in each block may have to stay split.
static double packing_factor(const Sketch *sketch, const SketchSite *branch, const SketchSite *arm)
{
    const ExecCount *executed = &branch->recorded->executed;
    double block_warps = (double)divide_up(dim3_volume(sketch->group->workload.block), WARP_SIZE);
    double mergeable = (double)executed->divergent;
    if (!(branch->step->inputs->traits & PTX_FROM_GATHER))
        mergeable -= (double)executed->warps / (sketch->has_barriers ? block_warps : WARP_SIZE);
    return MAX(site_fullness(arm) / site_fullness(branch),
               1 - mergeable / (double)arm->recorded->executed.warps);
}

// A test such as `i % n == 0` goes, division and all, once the work is numbered anew.
static void drop_remainder(Sketch *sketch, const SketchSite *branch)
{
    enum { MOST_STEPS = 3 }; // from the remainder to the branch
    const CodeStep *step = branch->step;
    for (int depth = 0;
         depth < MOST_STEPS && step && ptx_reads(sketch->code->values, step->index).count;
         depth++) {
        step = code_source(sketch->code, ptx_reads(sketch->code->values, step->index).items[0]);
        SketchSite *site = step ? sketch_site(sketch, step->index) : NULL;
        if (site && step->instruction->opcode == PTX_OP_REM && !step->makes_data)
            sketch_scale(sketch, site, 0);
    }
}

static void pack_block(Sketch *sketch, SketchSite *branch, uint32_t number, double factor)
{
    const PtxBlock *block = &branch->step->flow->blocks.items[number];
    for (uint32_t i = block->first; i < block->end; i++) {
        SketchSite *site = sketch_site(sketch, branch->step->start + i);
        if (site)
            branch->blame += divergence_pack(sketch, site, factor, true);
    }
}

// Packs the blocks that only one successor leads to.
static void pack_arms(Sketch *sketch, SketchSite *branch, Arms *arms)
{
    const PtxIndices *successors = &site_block(branch)->successors;
    double *factors = ARENA_ARRAY(sketch->arena, double, successors->count);
    bool *gains = ARENA_ARRAY(sketch->arena, bool, successors->count);
    PtxIndices *blocks = ARENA_ARRAY(sketch->arena, PtxIndices, successors->count);
    for (size_t arm = 0; arm < successors->count; arm++) {
        const SketchSite *first = divergence_block_start(sketch, branch, successors->items[arm]);
        factors[arm] = first ? packing_factor(sketch, branch, first) : 1;
        gains[arm] = factors[arm] < most_warps_left;
    }
    if (arms->flow != branch->step->flow)
        *arms = arms_begin(sketch->arena, branch->step->flow);
    arms_find(sketch->arena, arms, branch->step->block, gains, blocks);
    for (size_t arm = 0; arm < successors->count; arm++)
        ARRAY_EACH (block, &blocks[arm])
            pack_block(sketch, branch, *block, factors[arm]);
    if (branch->blame > 0)
        drop_remainder(sketch, branch);
}

typedef ARRAY(const SketchSite *) Exits;

// Maps a line number to Exits: the last exit on that line of each loop whose trips vary, the latest
// first.
static Map varying_exits(const Sketch *sketch)
{
    Map lines = {0}, seen = {0};
    for (size_t i = sketch->sites.count; i--;) {
        const SketchSite *exit = &sketch->sites.items[i];
        const uint32_t key[] = {exit->recorded->at.line, exit->step->start, code_loop(exit->step)};
        if (!site_ends_varying_loop(exit) || map_find(&seen, key, sizeof key))
            continue;
        *map_slot(sketch->arena, &seen, key, sizeof key) = &seen;
        void **exits = map_slot(sketch->arena, &lines, key, sizeof *key);
        *exits = *exits ? *exits : ARENA_NEW(sketch->arena, Exits);
        ARRAY_PUSH(sketch->arena, (Exits *)*exits, exit);
    }
    return lines;
}

// Whether a branch only decides how often a loop runs, which is uneven-loop's business.
static bool counts_trips(const Map *lines, const SketchSite *branch)
{
    const Exits *exits = map_find(lines, &branch->recorded->at.line, sizeof(uint32_t));
    for (size_t i = 0; exits && i < exits->count && exits->items[i] > branch; i++)
        if (site_guards_loop(branch, exits->items[i]))
            return true;
    return site_leaves_loop(branch);
}

static bool find_divergent_branch(Sketch *sketch)
{
    double before = sketch->workload.cost.machine.warp_instructions;
    Map exits = varying_exits(sketch);
    Arms arms = {0};
    ARRAY_EACH (site, &sketch->sites)
        if (site_diverges(site) && !counts_trips(&exits, site))
            pack_arms(sketch, site, &arms);
    const SketchSite *branch = sketch_culprit(sketch);
    if (!branch)
        return false;
    const ExecCount *executed = &branch->recorded->executed;
    Finding *finding = &sketch->finding;
    finding->message =
        SAY("lanes part at this branch in %.0f%% of warps, which then run both paths",
            100.0 * (double)executed->divergent / (double)executed->warps);
    finding->counted = SAY("%s divergent branches and %s instructions; in full warps the same work "
                           "is %s",
                           COUNT(executed->divergent), COUNT(before),
                           COUNT(sketch->workload.cost.machine.warp_instructions));
    finding->help = branch->step->inputs->traits & PTX_FROM_GATHER
                        ? "sort or partition the items, so that a warp's lanes take the same path"
                        : "number the work so that whole warps take each path, as `i / 32 % 2` "
                          "does and `i % 2` does not";
    finding->has_subject = true;
    finding->subject = SOURCE_CONDITION;
    return true;
}

const Rule rule_divergent_branch = {
    .name = "divergent-branch",
    .summary = "lanes of a warp take different paths",
    .group = GROUP_CONTROL,
    .place = 6,
    .in_kernel = find_divergent_branch,
    .threshold = THRESHOLD_COUNTED,
};
