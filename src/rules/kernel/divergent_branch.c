// divergent-branch: the lanes of a warp take different arms of a branch, so it runs them all.
// Priced as each arm's work in warps as full as those that came to the branch.
#include "rules/kernel/shared/arms.h"
#include "rules/kernel/shared/conditions.h"
#include "rules/kernel/shared/divergence.h"
#include "rules/kernel/shared/parallelism.h"

#include "ptx/divisions.h"

// An arm is worth packing if that leaves less than this share of its warps.
static const double most_warps_left = 0.98;
// Sorting the items scatters their accesses, which can take back a smaller gain than this.
static const double sorting_speedup = 1.3;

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

// Packs the blocks that only one successor leads to. Returns whether the branch is a guard: lanes
// that skip its one arm have nothing else to do.
static bool pack_arms(Sketch *sketch, SketchSite *branch, Condition condition, Arms *arms)
{
    enum { MOST_IDLE_INSTRUCTIONS = 3 }; // such as a default value, and a jump
    const PtxIndices *successors = &site_block(branch)->successors;
    const PtxFlow *flow = branch->step->flow;
    double *factors = ARENA_ARRAY(sketch->arena, double, successors->count);
    bool *ran = ARENA_ARRAY(sketch->arena, bool, successors->count);
    PtxIndices *blocks = ARENA_ARRAY(sketch->arena, PtxIndices, successors->count);
    for (size_t arm = 0; arm < successors->count; arm++) {
        const SketchSite *first = divergence_block_start(sketch, branch, successors->items[arm]);
        factors[arm] = first ? packing_factor(sketch, branch, first) : 1;
        ran[arm] = first;
    }
    if (arms->flow != flow)
        *arms = arms_begin(sketch->arena, flow);
    arms_find(sketch->arena, arms, branch->step->block, ran, blocks);
    size_t working_arms = 0;
    for (size_t arm = 0; arm < successors->count; arm++) {
        uint32_t instructions = 0;
        ARRAY_EACH (block, &blocks[arm])
            instructions += flow->blocks.items[*block].end - flow->blocks.items[*block].first;
        working_arms += instructions > MOST_IDLE_INSTRUCTIONS;
    }
    // The threads within a limit are neighbours already. Too many beyond it are idle-threads.
    if (working_arms < 2 && condition == CONDITION_RANGE)
        return true;
    for (size_t arm = 0; arm < successors->count; arm++)
        if (factors[arm] < most_warps_left)
            ARRAY_EACH (block, &blocks[arm])
                pack_block(sketch, branch, *block, factors[arm]);
    if (branch->blame > 0)
        drop_remainder(sketch, branch);
    return working_arms < 2;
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

// Whether some order of the items would send a warp's lanes the same way. None would if a thread
// decides many times for one item, or by what it has worked out.
static bool suits_an_order(const SketchSite *branch, Condition condition, bool strides)
{
    uint32_t loops_over_items = strides ? 1 : 0;
    return condition == CONDITION_DATA ? site_block(branch)->loop_depth <= loops_over_items
                                       : condition != CONDITION_COMPUTED;
}

static void say_repair(Sketch *sketch, const SketchSite *branch, bool is_guard, bool has_order)
{
    Finding *finding = &sketch->finding;
    if (!has_order) {
        sketch->standing = STANDING_REMARK;
        finding->caveat = "this is the most that any grouping of the work could gain";
        finding->help = "queue the work of each path, and run each queue in full warps";
    } else if (condition_of(sketch, branch) == CONDITION_DATA) {
        finding->caveat = "assumes that the items are put in order once, beforehand";
        finding->help = "sort or partition the items, so that a warp's lanes take the same path";
    } else if (is_guard) {
        finding->help = "give the work to neighbouring threads: test `i < count`, and work out the "
                        "item from `i`";
    } else {
        finding->help = "number the work so that whole warps take each path, as `i / 32 % 2` does "
                        "and `i % 2` does not";
    }
}

// By listing index, the branches with which nvcc picks the short way of a 64-bit division. The
// source has no such branch, and the cost is integer-division's.
static const bool *find_width_tests(const Sketch *sketch)
{
    bool *is_test = ARENA_ARRAY(sketch->arena, bool, sketch->code ? sketch->code->steps.count : 1);
    ARRAY_EACH (site, &sketch->sites) {
        PtxWidthTest test;
        if (ptx_width_test(sketch->code->values, site->step->index, &test))
            is_test[test.branch] = true;
    }
    return is_test;
}

// Packs the branches that an order of the items would mend, or else the others.
static bool pack_branches(Sketch *sketch, bool with_order)
{
    double before = sketch->workload.cost.machine.warp_instructions;
    double us = sketch_us(sketch);
    Map exits = varying_exits(sketch);
    Arms arms = {0};
    bool strides = parallelism_strides_over_grid(sketch);
    bool *is_guard = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1);
    const bool *is_width_test = find_width_tests(sketch);
    ARRAY_EACH (site, &sketch->sites) {
        if (!site_diverges(site) || is_width_test[site->step->index] || counts_trips(&exits, site))
            continue;
        Condition condition = condition_of(sketch, site);
        if (suits_an_order(site, condition, strides) == with_order)
            is_guard[site - sketch->sites.items] = pack_arms(sketch, site, condition, &arms);
    }
    const SketchSite *branch = sketch_culprit(sketch);
    if (!branch)
        return false;
    const ExecCount *executed = &branch->recorded->executed;
    Finding *finding = &sketch->finding;
    finding->message =
        SAY("lanes part at this branch in %.0f%% of warps, which then run %s",
            100.0 * (double)executed->divergent / (double)executed->warps,
            is_guard[branch - sketch->sites.items] ? "it with some lanes idle" : "both paths");
    finding->counted = SAY("%s divergent branches and %s instructions; in full warps the same work "
                           "is %s",
                           COUNT(executed->divergent), COUNT(before),
                           COUNT(sketch->workload.cost.machine.warp_instructions));
    if (with_order && condition_of(sketch, branch) == CONDITION_DATA &&
        us < sorting_speedup * sketch_us(sketch))
        sketch->standing = STANDING_TRADE_OFF;
    say_repair(sketch, branch, is_guard[branch - sketch->sites.items], with_order);
    finding->has_subject = true;
    finding->subject = SOURCE_CONDITION;
    return true;
}

static bool find_divergent_branch(Sketch *sketch)
{
    Sketch others = sketch_copy(sketch);
    double us = sketch_us(sketch);
    bool is_found = pack_branches(sketch, true);
    if (is_found && finding_level(us / sketch_us(sketch), false) == LEVEL_WARNING)
        return true;
    if (!pack_branches(&others, false) || (is_found && sketch_us(&others) >= sketch_us(sketch)))
        return is_found;
    *sketch = others;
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
