// block-size: blocks that are too small to fill an SM, or are not whole warps. Priced with the
// fastest of a few usual sizes.
#include "rules/kernel/shared/reshape.h"

enum {
    USUAL_THREADS = 256
}; // enough on every device; a kernel that wants more has too little to do

static const char *say_size_fault(const Sketch *sketch, const Sketch *before)
{
    uint64_t threads = dim3_volume(before->workload.block);
    Occupancy occupancy = occupancy_of(sketch->device, workload_request(&before->workload));
    const char *blocks =
        SAY("blocks of %s", text_plural(sketch->arena, threads, "thread", "threads"));
    if (sketch_bound(before) == BOUND_BLOCK_START)
        return SAY("%s end faster than the device can start them", blocks);
    if (threads % WARP_SIZE)
        return SAY("%s leave %u lanes of their last warp unused", blocks,
                   (unsigned)(WARP_SIZE - threads % WARP_SIZE));
    if (occupancy.limiter == LIMITER_BLOCKS)
        return SAY("%s fill only %.0f%% of an SM", blocks, occupancy.percent);
    return SAY("%s are too small to keep an SM busy", blocks);
}

static bool tells_blocks_apart(const Sketch *sketch)
{
    ARRAY_EACH (site, &sketch->sites)
        if (site->step->inputs->traits & PTX_FROM_BLOCK)
            return true;
    return false;
}

static void try_size(Sketch *best, const Sketch *before, uint32_t size)
{
    Dim3 was = before->workload.block;
    Dim3 block = was.y * was.z > 1 ? (Dim3){WARP_SIZE, size / WARP_SIZE, 1} : (Dim3){size, 1, 1};
    BlockTie tie = reshape_tie(before, block);
    uint32_t items = size / (uint32_t)dim3_volume(was);
    if (tie != TIE_ITEM) {
        reshape_try(best, before, block);
        if (best->finding.repair.kind && !best->finding.help)
            best->finding.help = reshape_say_help(best, block, tie);
    } else if (items > 1 && was.z == 1 && tells_blocks_apart(before) &&
               reshape_barriers_are_even(before) && reshape_try_packing(best, before, items)) {
        best->finding.help = reshape_say_packing(best, was, items);
    }
}

static bool find_block_size(Sketch *sketch)
{
    uint32_t threads = (uint32_t)dim3_volume(sketch->workload.block);
    if (reshape_is_forbidden(sketch))
        return false;
    // Whole warps that all fit on the device at once gain nothing from larger blocks.
    if (threads % WARP_SIZE == 0 && sketch_bound(sketch) != BOUND_BLOCK_START &&
        estimate(sketch->device, &sketch->workload).waves < 1)
        return false;
    Sketch before = *sketch;
    uint32_t sizes[] = {USUAL_THREADS, USUAL_THREADS / 2, round_up(threads, WARP_SIZE)};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (sizes[i] > threads || (i == 0 && threads % WARP_SIZE))
            try_size(sketch, &before, sizes[i]);
    Finding *finding = &sketch->finding;
    if (!finding->help)
        return false;
    ARRAY_EACH (site, &sketch->sites)
        site->blame = 0;
    Occupancy occupancy = occupancy_of(sketch->device, workload_request(&before.workload));
    finding->message = say_size_fault(sketch, &before);
    finding->counted =
        SAY("%s blocks a launch; an SM holds %u of them, which is %u of its %u warps",
            EXACT(sketch_blocks(&before)), occupancy.blocks, occupancy.warps,
            sketch->device->max_warps_per_sm);
    finding->at = location_of(sketch->group->launched_at);
    return true;
}

const Rule rule_block_size = {
    .name = "block-size",
    .summary = "blocks too small, too large or not whole warps",
    .group = GROUP_LAUNCH,
    .place = 1,
    .in_kernel = find_block_size,
    .threshold = THRESHOLD_ADVICE,
    .judges_block = true,
};
