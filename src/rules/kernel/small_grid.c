// small-grid: a grid that leaves SMs idle, or ends with a nearly empty wave. Priced with each
// repair that the kernel allows: more blocks for a loop that strides over the grid, a loop split
// among blocks, smaller blocks, and whole waves. The finding is whichever is fastest.
#include "rules/kernel/shared/carried.h"
#include "rules/kernel/shared/generators.h"
#include "rules/kernel/shared/parallelism.h"
#include "rules/kernel/shared/reshape.h"

#include <math.h>

enum { FEWEST_SPLIT_TRIPS = 8 }; // that are left to a thread when its loop is split

// A last wave that is less full than this is a tail.
static const double tail_share = 0.15;
// A block for about each SM is a common choice, and may have its reasons. So a grid that covers
// this share of them is a trade-off.
static const double common_sm_share = 0.9;
// Below this, the gain lies within what the model misses of a launch with few blocks.
static const double sure_speedup = 1.25;
// Each further block has costs elsewhere, such as a partial result, so more must gain this much.
static const double more_blocks_speedup = 1.1;

// Loops whose trips more blocks would share.
typedef struct Divisible {
    TripsList loops;
    const Trips *heaviest;
    double most; // blocks that could share the work of one
} Divisible;

static void add_loop(const Sketch *sketch, Divisible *work, const Trips *trips)
{
    ARRAY_PUSH(sketch->arena, &work->loops, *trips);
    if (!work->heaviest || trips->instructions > work->heaviest->instructions)
        work->heaviest = trips;
}

static Divisible find_strides(const Sketch *sketch, const TripsList *all)
{
    Divisible work = {0};
    ARRAY_EACH (trips, all) {
        if (!trips->is_unrolled &&
            parallelism_divides_by_grid(sketch, trips_line_site(sketch, trips)))
            add_loop(sketch, &work, trips);
    }
    if (work.heaviest) {
        const SketchSite *head = trips_head(sketch, work.heaviest);
        double rounds = (double)head->recorded->executed.warps / work.heaviest->entries.warps;
        work.most = fmin(work.heaviest->count, rounds * USUAL_UNROLLING);
    }
    return work;
}

static bool writes_shared(const Sketch *sketch, const Trips *trips)
{
    for (uint32_t i = trips->first; i < trips->end; i++) {
        const ProfileSite *site = sketch->sites.items[i].recorded;
        if (site->bytes && site->space == PTX_SHARED && site->kind != ACCESS_LOAD)
            return true;
    }
    return false;
}

// The loop that holds nearly all of the kernel's work, if its trips are independent.
static Divisible find_independent(const Sketch *sketch, const TripsList *all)
{
    const double least_share = 0.8, fewest_lanes = WARP_SIZE / 4.0;
    Trips *heaviest = NULL;
    ARRAY_EACH (trips, all)
        if (!trips->head->start && (!heaviest || trips->instructions > heaviest->instructions))
            heaviest = trips;
    double instructions = 0;
    ARRAY_EACH (site, &sketch->sites)
        instructions += site->step->start ? 0 : (double)site->recorded->executed.warps;
    Divisible work = {0};
    if (!heaviest || heaviest->is_unrolled || heaviest->instructions < least_share * instructions ||
        heaviest->entries.lanes < fewest_lanes * heaviest->entries.warps ||
        writes_shared(sketch, heaviest) || !carried_allows_sharing(sketch, heaviest))
        return work;
    add_loop(sketch, &work, heaviest);
    work.most = heaviest->count / FEWEST_SPLIT_TRIPS;
    return work;
}

// What a thread does outside the loops, such as a block's last atomic, every new thread does too.
// Blocks that split a loop use the same data there, and add their results to each other's.
static Sketch with_more_blocks(const Sketch *before, const Divisible *work, double factor,
                               bool is_split)
{
    Sketch attempt = sketch_copy(before);
    attempt.workload.blocks *= factor;
    const bool *is_divided = trips_cover(before, &work->loops);
    ARRAY_EACH (site, &attempt.sites) {
        if (is_divided[site - attempt.sites.items])
            continue;
        Cost better = *site->cost;
        Counters *counters = &better.counters;
        cost_scale(&better, factor);
        if (is_split || !(site->step->address->traits & PTX_FROM_BLOCK)) {
            counters_scale_dram(counters, 1 / factor);
            counters->footprint_bytes /= factor;
        }
        if (is_split && counters->global_store_requests > 0) {
            counters->global_red_sectors = counters->global_store_sectors;
            counters->atomic_delay = factor * attempt.workload.launches;
        }
        sketch_replace(&attempt, site, &better);
    }
    cost_scale(&attempt.workload.long_warp.cost, 1 / factor);
    return attempt;
}

// Returns the factor by which the grid has grown; 1 if more blocks gain nothing.
static double grow_grid(Sketch *sketch, const Divisible *work, bool is_split)
{
    Sketch before = *sketch;
    double blocks = sketch_blocks(sketch), sms = sketch->device->sm_count, chosen = 1;
    double wave =
        sms * MAX(1, occupancy_of(sketch->device, workload_request(&sketch->workload)).blocks);
    const double counts[] = {sms, 2 * sms, wave / 2, wave, 4 * wave};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        double factor = floor(MIN(counts[i], blocks * work->most)) / blocks;
        factor = is_split ? floor(factor) : factor;
        if (factor <= chosen)
            continue;
        Sketch attempt = with_more_blocks(&before, work, factor, is_split);
        if (sketch_us(&attempt) * more_blocks_speedup < sketch_us(sketch)) {
            *sketch = attempt;
            chosen = factor;
        }
    }
    return chosen;
}

static bool strides_in_x(const Sketch *sketch, const Divisible *strides)
{
    uint32_t traits = trips_line_site(sketch, strides->heaviest)->step->inputs->traits;
    return traits & PTX_FROM_BLOCK_X || !(traits & PTX_FROM_BLOCK_Y);
}

// Whether it uses an array with an entry for each block or thread, such as of partial results.
static bool has_entries(const Sketch *sketch, const Divisible *strides)
{
    const bool *is_divided = trips_cover(sketch, &strides->loops);
    ARRAY_EACH (site, &sketch->sites)
        if (site_is_global(site) && !is_divided[site - sketch->sites.items] &&
            site->step->address->traits & PTX_FROM_BLOCK)
            return true;
    return false;
}

static const char *say_blocks(const Sketch *sketch, const Divisible *strides)
{
    Dim3 grid = sketch->group->grid;
    uint32_t *axis = strides_in_x(sketch, strides) ? &grid.x
                     : grid.y > 1 || grid.z == 1   ? &grid.y
                                                   : &grid.z;
    *axis = (uint32_t)llround(*axis * sketch_blocks(sketch) / (double)dim3_volume(grid));
    return SAY(
        "launch %s blocks%s", grid.y * grid.z > 1 ? text_dim3(sketch->arena, grid) : EXACT(grid.x),
        has_entries(sketch, strides) ? ", and enlarge what has an entry for each block or thread"
                                     : "");
}

// Why more blocks would have more to do than can be counted here; null if they would not.
static const char *hidden_work(const Sketch *sketch, const Divisible *strides)
{
    const bool *is_divided = trips_cover(sketch, &strides->loops);
    ARRAY_EACH (site, &sketch->sites) {
        if (site->recorded->space == PTX_GLOBAL && ptx_has(site->step->instruction, PTX_MOD_CAS))
            return "more threads would also meet more often at the kernel's locks";
        if (!is_divided[site - sketch->sites.items] && code_loop(site->step) != PTX_NO_BLOCK &&
            site->step->instruction->opcode == PTX_OP_BRA &&
            site->step->inputs->traits & PTX_FROM_GRID_SIZE)
            return "leaves out that another of the kernel's loops may grow with the grid";
    }
    return NULL;
}

static void try_more_blocks(Sketch *best, const Sketch *before, const Divisible *strides)
{
    Sketch attempt = sketch_copy(before);
    if (grow_grid(&attempt, strides, false) == 1)
        return;
    attempt.finding.help = before->code ? say_blocks(&attempt, strides) : "launch more blocks";
    if (has_entries(before, strides)) // whatever reads them then has more to do
        attempt.standing = STANDING_TRADE_OFF;
    attempt.finding.caveat = hidden_work(before, strides);
    if (attempt.finding.caveat)
        attempt.standing = STANDING_REMARK;
    double rows = (double)before->group->grid.y * before->group->grid.z;
    if (before->code && strides_in_x(before, strides))
        attempt.finding.repair = (Repair){
            .kind = REPAIR_GRID, .blocks = (uint32_t)llround(sketch_blocks(&attempt) / rows)};
    sketch_keep_faster(best, &attempt);
}

// Whether the block has rows of threads that the code never tells apart, and that so do the same.
static bool repeats_threads(const Sketch *sketch)
{
    uint32_t traits = 0;
    ARRAY_EACH (site, &sketch->sites)
        traits |= site->step->inputs->traits;
    Dim3 block = sketch->workload.block;
    return block.y * block.z > 1 && !(traits & PTX_FROM_THREAD_Y);
}

static void try_split_loop(Sketch *best, const Sketch *before, const TripsList *all)
{
    const Sketch *sketch = before; // for SAY
    Divisible work = find_independent(before, all);
    Dim3 grid = before->group->grid;
    Sketch attempt = sketch_copy(before);
    // Threads that do the same would each add their partial sum.
    if (!work.heaviest || grid.z > 1 ||
        (trips_reductions(work.heaviest) && repeats_threads(before)))
        return;
    double factor = grow_grid(&attempt, &work, true);
    if (factor == 1)
        return;
    const Trips *loop = work.heaviest;
    char axis = grid.y == 1 ? 'y' : 'z';
    const char *combining = "";
    if (trips_reductions(loop)) {
        attempt.added_launches += 1; // to clear the results, or to combine them
        combining = loop->other_reductions
                        ? "; combine the partial results in a second launch"
                        : "; add the partial sums to a cleared result with `atomicAdd`";
    }
    ProfileLine at = trips_line_site(before, loop)->recorded->at;
    attempt.finding.help =
        SAY("cut the %s into %.0f equal stretches, launch %.0f blocks in %c, and let "
            "`blockIdx.%c` choose the stretch%s",
            at.file ? SAY("loop at line %u", at.line) : "kernel's main loop", factor, factor, axis,
            axis, combining);
    // With less than an item for each thread that the device holds, the input is what is small.
    const Device *device = before->device;
    double items = before->workload.cost.counters.footprint_bytes / sizeof(float);
    if (items <
        before->workload.launches * device->sm_count * device->max_warps_per_sm * WARP_SIZE) {
        attempt.standing = STANDING_REMARK;
        attempt.finding.caveat = "this run's input is small, and a larger one may fill the device";
        if (best->finding.help && sketch_us(best) * more_blocks_speedup < sketch_us(before))
            return;
    }
    sketch_keep_faster(best, &attempt);
}

// Only a loop that strides lets fewer blocks do the same work.
static void try_whole_waves(Sketch *best, const Sketch *before, const Divisible *strides,
                            double waves)
{
    const Sketch *sketch = before; // for SAY
    Sketch attempt = sketch_copy(before);
    attempt.workload.blocks *= floor(waves) / waves;
    if (strides->heaviest && strides->most >= USUAL_UNROLLING) {
        attempt.finding.help = say_blocks(&attempt, strides);
    } else {
        attempt.standing = STANDING_REMARK;
        attempt.finding.help =
            SAY("spread the work evenly over %s blocks", EXACT(round(sketch_blocks(&attempt))));
        attempt.finding.caveat = "assumes that the work can be divided anew";
        if (best->finding.help)
            return;
    }
    sketch_keep_faster(best, &attempt);
}

static void try_repairs(Sketch *sketch, double waves, double tail_rounds)
{
    Sketch before = *sketch;
    TripsList all = trips_list(sketch);
    Divisible strides = find_strides(sketch, &all);
    bool has_idle_sms = parallelism_leaves_sms_idle(sketch);
    if (!sketch->code)
        strides.most = ceil(sketch->device->sm_count / sketch_blocks(sketch));
    if (waves < 1 && strides.most >= 2)
        try_more_blocks(sketch, &before, &strides);
    if (sketch->code && (has_idle_sms || tail_rounds) && !reshape_is_forbidden(sketch))
        reshape_try_smaller(sketch, &before);
    if (has_idle_sms && !strides.heaviest && !before.shares_trips)
        try_split_loop(sketch, &before, &all);
    if (tail_rounds)
        try_whole_waves(sketch, &before, &strides, tail_rounds);
}

static bool find_small_grid(Sketch *sketch)
{
    if (generator_setup_is_heavy(sketch))
        return false;
    Sketch before = *sketch;
    double waves = estimate(sketch->device, &sketch->workload).waves,
           blocks = sketch_blocks(sketch);
    uint32_t sms = sketch->device->sm_count;
    // Even within one wave there is a tail, if a few SMs get one block more than the rest.
    double rounds = waves > 1 ? waves : blocks / sms;
    bool has_tail = rounds > 1 && rounds - floor(rounds) < tail_share;
    // Blocks that wait for each other must all fit on the device, and cost more as they multiply.
    if ((waves >= 1 && !has_tail) || sketch->workload.crossings.waits > 0)
        return false;
    double us = sketch_us(sketch);
    try_repairs(sketch, waves, has_tail ? rounds : 0);
    has_tail &= sketch_blocks(sketch) <= blocks || sketch->finding.repair.kind == REPAIR_BLOCK;
    Finding *finding = &sketch->finding;
    if (!finding->help)
        return false;
    const char *grid =
        SAY("a grid of %s", text_plural(sketch->arena, llround(blocks), "block", "blocks"));
    if (has_tail)
        finding->message =
            SAY("%s ends with a wave that is %.0f%% full", grid, 100 * (rounds - floor(rounds)));
    else if (parallelism_leaves_sms_idle(&before))
        finding->message = SAY("%s leaves %.0f of %u SMs idle", grid, sms - blocks, sms);
    else
        finding->message = SAY("%s fills %.0f%% of the device", grid, 100 * waves);
    finding->counted =
        SAY("%s a launch, where the device holds %s at once",
            text_plural(sketch->arena, llround(blocks), "block", "blocks"), EXACT(blocks / waves));
    finding->at = location_of(sketch->group->launched_at);
    double least_saving_us = 2 * sketch->device->kernel_us * sketch->workload.launches;
    if (!sketch->code) {
        sketch->standing = STANDING_REMARK;
    } else if (us - sketch_us(sketch) < least_saving_us) {
        sketch->standing = STANDING_REMARK;
        finding->caveat = "the launch has too little work for its grid to matter much";
    } else if (!sketch->standing && ((!has_tail && blocks >= common_sm_share * sms) ||
                                     us < sure_speedup * sketch_us(sketch))) {
        sketch->standing = STANDING_TRADE_OFF;
    }
    return true;
}

const Rule rule_small_grid = {
    .name = "small-grid",
    .summary = "idle SMs, or a nearly empty last wave",
    .group = GROUP_LAUNCH,
    .place = 3,
    .in_kernel = find_small_grid,
    .threshold = THRESHOLD_ADVICE,
    .judges_grid = true,
};
