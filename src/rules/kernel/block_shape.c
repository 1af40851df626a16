// block-shape: a two-dimensional block so narrow that each warp is split over several rows, or so
// flat that its threads share little of what they load. Priced with the same number of threads in
// the fastest of the usual widths.
#include "rules/kernel/shared/reshape.h"
#include "rules/kernel/shared/spread.h"

static bool find_block_shape(Sketch *sketch)
{
    Dim3 block = sketch->workload.block, grid = sketch->group->grid;
    uint32_t threads = (uint32_t)dim3_volume(block);
    // A tile in shared memory ties the kernel to its shape.
    if (!sketch->code || reshape_is_forbidden(sketch) || sketch->has_barriers ||
        (block.y * block.z == 1 && grid.y * grid.z == 1))
        return false;
    Sketch before = *sketch;
    // Narrow blocks would only hide an access that runs down a column.
    bool is_strided = false;
    ARRAY_EACH (site, &sketch->sites)
        is_strided |= spread_classify(sketch, site) == SPREAD_STRIDED;
    static const uint32_t widths[] = {32, 16, 64, 128, 256};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        if (widths[i] != block.x && threads % widths[i] == 0 &&
            reshape_tie(&before, (Dim3){widths[i], threads / widths[i], 1}) != TIE_ITEM &&
            (widths[i] > block.x || !is_strided))
            reshape_try(sketch, &before, (Dim3){widths[i], threads / widths[i], 1});
    Finding *finding = &sketch->finding;
    if (!finding->repair.kind)
        return false;

    const SketchSite *site = sketch_culprit(sketch);
    Counters was = before.workload.cost.counters, now = sketch->workload.cost.counters;
    double sectors = was.global_load_sectors + was.global_store_sectors;
    double fewer = now.global_load_sectors + now.global_store_sectors;
    if (site) {
        finding->picture = geometry_picture(site->recorded, site->geometry->worst, grid);
        finding->message =
            SAY("blocks of %s split each warp over %u rows", text_dim3(sketch->arena, block),
                (unsigned)divide_up(MIN(threads, WARP_SIZE), block.x));
        finding->counted =
            SAY("%s sectors in %s lines; in the better shape, %s in %s", COUNT(sectors),
                COUNT(was.l1_lines), COUNT(fewer), COUNT(now.l1_lines));
    } else {
        finding->message =
            SAY("blocks of %s share little of what they load", text_dim3(sketch->arena, block));
        finding->counted =
            SAY("%s sectors; by the cache model about %s miss in L1, and %s would", COUNT(sectors),
                ROUGH(was.l2_read_sectors), ROUGH(now.l2_read_sectors));
    }
    // The familiar 16x16 wastes no sector, so widening it is a trade-off.
    if (block.x >= WARP_SIZE / 2 && site)
        sketch->standing = STANDING_TRADE_OFF;
    finding->help = reshape_say_help(sketch, finding->repair.block,
                                     reshape_tie(&before, finding->repair.block));
    finding->at = location_of(sketch->group->launched_at);
    return true;
}

const Rule rule_block_shape = {
    .name = "block-shape",
    .summary = "a block shape that splits rows",
    .group = GROUP_LAUNCH,
    .place = 2,
    .in_kernel = find_block_shape,
    .threshold = THRESHOLD_COUNTED,
    .judges_block = true,
};
