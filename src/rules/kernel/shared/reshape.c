// Prices another block. Each global access's strides in x and y give the addresses that a warp of
// that block would have.
#include "rules/kernel/shared/reshape.h"

#include "device/access.h"

enum { FAR_BYTES = 1 << 20 }; // for a stride that the samples could not show

// An access's strides in x and y. False if it is irregular, so that no shape can be told from
// another.
static bool strides_of(const SketchSite *site, int64_t *across, int64_t *down)
{
    const Geometry *geometry = site->geometry;
    uint32_t traits = site->step->address->traits;
    int64_t bytes = site->recorded->bytes;
    if (!geometry->worst || (geometry->across.seen && !geometry->across.regular) ||
        (geometry->down.seen && !geometry->down.regular))
        return false;
    *down = traits & (PTX_FROM_THREAD_Y | PTX_FROM_BLOCK_Y) ? FAR_BYTES : 0;
    if (geometry->down.seen)
        *down = geometry->down.bytes;
    // In blocks one thread wide, x is taken to run along a row unless y does.
    *across = !(traits & (PTX_FROM_THREAD_X | PTX_FROM_BLOCK_X)) ? 0
              : llabs(*down) == bytes                            ? FAR_BYTES
                                                                 : bytes;
    if (geometry->across.seen)
        *across = geometry->across.bytes;
    return true;
}

static GlobalAccess first_warp(const SketchSite *site, Dim3 block, int64_t across, int64_t down)
{
    uint64_t addresses[WARP_SIZE], lanes = MIN(dim3_volume(block), WARP_SIZE);
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        addresses[lane] = (UINT64_C(1) << 40) + lane % block.x * across + lane / block.x * down;
    GlobalAccess access;
    access_global(addresses, UINT32_MAX >> (WARP_SIZE - lanes),
                  MIN(site->recorded->bytes, WIDEST_ACCESS_BYTES), &access);
    return access;
}

static void reshape_access(Sketch *sketch, SketchSite *site, Dim3 from, Dim3 to)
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
    sketch_replace(sketch, site, &better);
}

// Returns whether the result can be launched. Shared memory is taken to grow with the block.
static bool reshape(Sketch *sketch, Dim3 block)
{
    Workload *workload = &sketch->workload;
    Dim3 was = workload->block;
    double growth = (double)dim3_volume(block) / (double)dim3_volume(was);
    if (was.y * was.z > 1 || block.y > 1)
        ARRAY_EACH (site, &sketch->sites)
            reshape_access(sketch, site, was, block);
    workload_reshape(workload, block);
    workload->resources.shared_bytes = (uint32_t)(workload->resources.shared_bytes * growth);
    workload->dynamic_shared_bytes = (uint32_t)(workload->dynamic_shared_bytes * growth);
    sketch->finding.repair = (Repair){.kind = REPAIR_BLOCK, .block = block};
    return workload->blocks >= workload->launches &&
           occupancy_of(sketch->device, workload_request(&sketch->workload)).blocks > 0;
}

bool reshape_is_forbidden(const Sketch *sketch)
{
    return sketch->code && sketch->code->listing->kernel->required_threads.x;
}

void reshape_try(Sketch *best, const Sketch *before, Dim3 block)
{
    // A row of threads is no use beyond the data's width.
    Dim3 grid = before->group->grid, was = before->group->workload.block;
    if (block.x > round_up((uint64_t)grid.x * was.x, WARP_SIZE) ||
        block.y > (uint64_t)grid.y * was.y * grid.z * was.z)
        return;
    Sketch attempt = sketch_copy(before);
    if (reshape(&attempt, block))
        sketch_keep_faster(best, &attempt);
}
