// The block that a launch asks for: block-shape and block-size. Each global access's strides in x
// and y give the addresses that a warp of another shape would have.
#include "rules/kernel_rules.h"

#include "device/access.h"

enum {
    USUAL_THREADS = 256, // enough on every device; a kernel that wants more has too little to do
    FAR_BYTES = 1 << 20, // for a stride that the samples could not show
};

// False if the access is irregular, so that no shape can be told from another.
static bool strides_of(const Site *site, int64_t *across, int64_t *down)
{
    const Geometry *geometry = site->geometry;
    uint32_t traits = site->step->address.traits;
    int64_t bytes = site->recorded->bytes;
    if (!geometry->worst || (geometry->across.seen && !geometry->across.regular) ||
        (geometry->down.seen && !geometry->down.regular))
        return false;
    *down = traits & (TRAIT_THREAD_Y | TRAIT_BLOCK_Y) ? FAR_BYTES : 0;
    if (geometry->down.seen)
        *down = geometry->down.bytes;
    // In blocks one thread wide, x is taken to run along a row unless y does.
    *across = !(traits & (TRAIT_THREAD_X | TRAIT_BLOCK_X)) ? 0
              : llabs(*down) == bytes                      ? FAR_BYTES
                                                           : bytes;
    if (geometry->across.seen)
        *across = geometry->across.bytes;
    return true;
}

static GlobalAccess first_warp(const Site *site, Dim3 block, int64_t across, int64_t down)
{
    uint64_t addresses[WARP_SIZE], lanes = MIN(dim3_volume(block), WARP_SIZE);
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        addresses[lane] = (UINT64_C(1) << 40) + lane % block.x * across + lane / block.x * down;
    GlobalAccess access;
    access_global(addresses, UINT32_MAX >> (WARP_SIZE - lanes), MIN(site->recorded->bytes, 16),
                  &access);
    return access;
}

static void reshape_access(Trial *trial, Site *site, Dim3 from, Dim3 to)
{
    int64_t across, down;
    if (!site_is_global(site) || !strides_of(site, &across, &down))
        return;
    GlobalAccess was = first_warp(site, from, across, down),
                 now = first_warp(site, to, across, down);
    double requests = site_requests(site), sectors = site_sectors(site);
    // Fuller warps mean fewer requests, which workload_reshape sees to.
    double fuller = (double)MIN(dim3_volume(to), WARP_SIZE) / MIN(dim3_volume(from), WARP_SIZE);
    Cost better = *site->cost;
    if (now.sectors != was.sectors || now.line_count != was.line_count)
        cost_respread(&better, sectors / requests * now.sectors / was.sectors / fuller,
                      better.counters.l1_lines / requests * now.line_count / was.line_count /
                          fuller);
    // What a row or a column of threads shares, a block fetches once.
    double sharers = !down && across   ? (double)(to.y * to.z) / (from.y * from.z)
                     : !across && down ? (double)to.x / from.x
                                       : 1;
    if (site_is_global_load(site) && sharers != 1) {
        double most = better.counters.global_load_sectors;
        double fetched = MIN(better.counters.l2_read_sectors / sharers, most);
        double scale = fetched / MAX(better.counters.l2_read_sectors, 1);
        better.counters.l2_read_sectors *= scale;
        better.counters.l2_read_lines *= scale;
    }
    site->blame =
        MAX(0, (double)was.sectors + was.line_count - now.sectors - now.line_count) * requests;
    trial_replace(trial, site, &better);
}

// Shared memory is taken to grow with the block.
static bool reshape(Trial *trial, Dim3 block)
{
    Workload *workload = &trial->workload;
    Dim3 was = workload->block;
    double growth = (double)dim3_volume(block) / (double)dim3_volume(was);
    if (was.y * was.z > 1 || block.y > 1)
        ARRAY_EACH (site, &trial->sites)
            reshape_access(trial, site, was, block);
    workload_reshape(workload, block);
    workload->resources.shared_bytes = (uint32_t)(workload->resources.shared_bytes * growth);
    workload->dynamic_shared_bytes = (uint32_t)(workload->dynamic_shared_bytes * growth);
    trial->finding.repair = (Repair){.kind = REPAIR_BLOCK, .block = block};
    return workload->blocks >= workload->launches &&
           occupancy_of(trial->device, workload_request(&trial->workload)).blocks > 0;
}

static void try_block(Trial *best, const Trial *before, Dim3 block)
{
    // A row of threads is no use beyond the data's width.
    Dim3 grid = before->group->grid, was = before->group->workload.block;
    if (block.x > round_up((uint64_t)grid.x * was.x, WARP_SIZE) ||
        block.y > (uint64_t)grid.y * was.y * grid.z * was.z)
        return;
    Trial attempt = trial_copy(before);
    if (reshape(&attempt, block))
        trial_keep_faster(best, &attempt);
}

static bool has_fixed_block(const Trial *trial)
{
    return trial->code && trial->code->listing->kernel->required_threads.x;
}

static const char *say_change(const Trial *trial)
{
    return SAY("launch blocks of %s threads, with a grid to match; `warplint fix --unsafe` can do "
               "that",
               text_dim3(trial->arena, trial->finding.repair.block));
}

// The finding is about the launch, though the accesses show the cost.
static void point_at_launch(Trial *trial)
{
    trial->finding.at = location_of(trial->group->launched_at);
}

bool rule_block_shape(Trial *trial)
{
    Dim3 block = trial->workload.block, grid = trial->group->grid;
    uint32_t threads = (uint32_t)dim3_volume(block);
    // A tile in shared memory ties the kernel to its shape.
    if (!trial->code || has_fixed_block(trial) || trial->has_barriers ||
        (block.y * block.z == 1 && grid.y * grid.z == 1))
        return false;
    Trial before = *trial;
    // Narrow blocks would only hide an access that runs down a column.
    bool is_strided = false;
    ARRAY_EACH (site, &trial->sites)
        is_strided |= coalescing_classify(trial, site) == SPREAD_STRIDED;
    static const uint32_t widths[] = {32, 16, 64, 128, 256};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        if (widths[i] != block.x && threads % widths[i] == 0 &&
            (widths[i] > block.x || !is_strided))
            try_block(trial, &before, (Dim3){widths[i], threads / widths[i], 1});
    Finding *finding = &trial->finding;
    if (!finding->repair.kind)
        return false;

    const Site *site = trial_culprit(trial);
    Counters was = before.workload.cost.counters, now = trial->workload.cost.counters;
    double sectors = was.global_load_sectors + was.global_store_sectors;
    double fewer = now.global_load_sectors + now.global_store_sectors;
    if (site) {
        finding->picture = geometry_picture(site->recorded, site->geometry->worst, grid);
        finding->message =
            SAY("blocks of %s split each warp over %u rows", text_dim3(trial->arena, block),
                (unsigned)divide_up(MIN(threads, WARP_SIZE), block.x));
        finding->counted =
            SAY("%s sectors in %s lines; in the better shape, %s in %s", COUNT(sectors),
                COUNT(was.l1_lines), COUNT(fewer), COUNT(now.l1_lines));
    } else {
        finding->message =
            SAY("blocks of %s share little of what they load", text_dim3(trial->arena, block));
        finding->counted =
            SAY("%s sectors; by the cache model about %s miss in L1, and %s would", COUNT(sectors),
                ROUGH(was.l2_read_sectors), ROUGH(now.l2_read_sectors));
    }
    // The familiar 16x16 wastes no sector.
    if (block.x >= WARP_SIZE / 2 && site)
        trial->standing = STANDING_TRADE_OFF;
    finding->help = say_change(trial);
    point_at_launch(trial);
    return true;
}

static const char *say_size_fault(const Trial *trial, const Trial *before)
{
    uint64_t threads = dim3_volume(before->workload.block);
    Occupancy occupancy = occupancy_of(trial->device, workload_request(&before->workload));
    const char *blocks =
        SAY("blocks of %s", text_plural(trial->arena, threads, "thread", "threads"));
    if (trial_bound(before) == BOUND_BLOCK_START)
        return SAY("%s end faster than the device can start them", blocks);
    if (threads % WARP_SIZE)
        return SAY("%s leave %u lanes of their last warp unused", blocks,
                   (unsigned)(WARP_SIZE - threads % WARP_SIZE));
    if (occupancy.limiter == LIMITER_BLOCKS)
        return SAY("%s fill only %.0f%% of an SM", blocks, occupancy.percent);
    return SAY("%s are too small to keep an SM busy", blocks);
}

bool rule_block_size(Trial *trial)
{
    Dim3 block = trial->workload.block;
    uint32_t threads = (uint32_t)dim3_volume(block);
    if (has_fixed_block(trial))
        return false;
    Trial before = *trial;
    uint32_t sizes[] = {USUAL_THREADS, USUAL_THREADS / 2, round_up(threads, WARP_SIZE)};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (sizes[i] <= threads && !(i == 0 && threads % WARP_SIZE))
            continue;
        if (block.y * block.z > 1)
            try_block(trial, &before, (Dim3){WARP_SIZE, sizes[i] / WARP_SIZE, 1});
        else
            try_block(trial, &before, (Dim3){sizes[i], 1, 1});
    }
    Finding *finding = &trial->finding;
    if (!finding->repair.kind)
        return false;
    ARRAY_EACH (site, &trial->sites)
        site->blame = 0;
    Occupancy occupancy = occupancy_of(trial->device, workload_request(&before.workload));
    finding->message = say_size_fault(trial, &before);
    finding->counted =
        SAY("%s blocks a launch; an SM holds %u of them, which is %u of its %u warps",
            EXACT(trial_blocks(&before)), occupancy.blocks, occupancy.warps,
            trial->device->max_warps_per_sm);
    finding->help = say_change(trial);
    point_at_launch(trial);
    return true;
}
