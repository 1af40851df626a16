// small-grid: a grid that leaves SMs idle, or ends with a nearly empty wave. Priced with more
// blocks, with smaller ones, and with whole waves; the finding is whichever is fastest.
#include "rules/kernel/shared/parallelism.h"

#include <math.h>

// A last wave that is less full than this is a tail.
static const double tail_share = 0.15;
// A block for about each SM is a common choice, and may have its reasons. So a grid that covers
// this share of them is a trade-off.
static const double common_sm_share = 0.9;

// The trips that a thread makes of its busiest loop. One that neither strides over the grid nor
// reads a buffer may still have independent trips, as in a Monte Carlo run.
static double most_trips(const Sketch *sketch)
{
    double most = 0;
    ARRAY_EACH (site, &sketch->sites)
        if (code_loop(site->step) != PTX_NO_BLOCK && !site->step->in_library)
            most = MAX(most, (double)site->recorded->executed.warps);
    return most / workload_warps(&sketch->group->workload);
}

// What a thread does outside its loops, such as a block's final atomic, every new thread does too.
static void multiply_blocks(Sketch *sketch, double factor)
{
    sketch->workload.blocks *= factor;
    ARRAY_EACH (site, &sketch->sites) {
        if (code_loop(site->step) != PTX_NO_BLOCK || site_is_global(site) ||
            (double)site->recorded->executed.warps > workload_warps(&sketch->group->workload))
            continue;
        sketch_scale(sketch, site, factor);
    }
}

// `split` is how many threads at most could share one thread's work.
static void try_more_blocks(Sketch *best, const Sketch *before, double split)
{
    const Sketch *sketch = before; // for SAY
    double blocks = sketch_blocks(before), most = blocks * split;
    double sms = before->device->sm_count;
    double wave =
        sms * MAX(1, occupancy_of(before->device, workload_request(&before->workload)).blocks);
    const double counts[] = {sms, 2 * sms, wave / 2, wave, 4 * wave, 32 * wave};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        double count = floor(MIN(counts[i], most));
        if (count <= blocks)
            continue;
        Sketch attempt = sketch_copy(before);
        multiply_blocks(&attempt, count / blocks);
        attempt.finding.help = SAY("launch %s blocks", EXACT(count));
        if (parallelism_strides_over_grid(before)) {
            attempt.finding.repair = (Repair){.kind = REPAIR_GRID, .blocks = (uint32_t)count};
        } else {
            // Partial results may need a second launch to combine them.
            attempt.added_launches += 1;
            attempt.finding.help =
                SAY("share each thread's work among several, and %s", attempt.finding.help);
        }
        sketch_keep_faster(best, &attempt);
    }
}

static void try_smaller_blocks(Sketch *best, const Sketch *before)
{
    const Sketch *sketch = before; // for SAY
    Dim3 block = before->workload.block;
    while (dim3_volume(block) % (2 * WARP_SIZE) == 0 && block.z == 1) {
        *(block.y % 2 ? &block.x : &block.y) /= 2;
        Sketch attempt = sketch_copy(before);
        workload_reshape(&attempt.workload, block);
        attempt.finding.repair = (Repair){.kind = REPAIR_BLOCK, .block = block};
        attempt.finding.help = SAY("launch the same threads as %s blocks of %u",
                                   EXACT(sketch_blocks(&attempt)), (unsigned)dim3_volume(block));
        sketch_keep_faster(best, &attempt);
    }
}

static bool try_whole_waves(Sketch *best, const Sketch *before, double waves)
{
    const Sketch *sketch = before; // for SAY
    Sketch attempt = sketch_copy(before);
    attempt.workload.blocks *= floor(waves) / waves;
    attempt.finding.help = SAY("spread the work over %s blocks, or over many small ones",
                               EXACT(sketch_blocks(&attempt)));
    return sketch_keep_faster(best, &attempt);
}

static bool find_small_grid(Sketch *sketch)
{
    Sketch before = *sketch;
    double waves = estimate(sketch->device, &sketch->workload).waves,
           blocks = sketch_blocks(sketch);
    uint32_t sms = sketch->device->sm_count;
    // Even within one wave there is a tail, if a few SMs get one block more than the rest.
    double rounds = waves > 1 ? waves : blocks / sms;
    bool has_tail = rounds > 1 && rounds - floor(rounds) < tail_share;
    if (waves < 1 && parallelism_can_split(sketch))
        try_more_blocks(sketch, &before, parallelism_most_split(sketch));
    else if (2 * blocks <= sms && !sketch->has_barriers)
        try_more_blocks(sketch, &before, most_trips(sketch));
    if (parallelism_leaves_sms_idle(&before) && !before.has_barriers && sketch->code)
        try_smaller_blocks(sketch, &before);
    has_tail = has_tail && try_whole_waves(sketch, &before, rounds);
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
    if (!has_tail && blocks >= common_sm_share * sms)
        sketch->standing = STANDING_TRADE_OFF;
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
