// Sums a kernel's groups of launches by their blocks.
#include "report/sweep.h"

#include <string.h>

static const double least_shown_share = 0.02;

static int compare_blocks(const void *first, const void *second)
{
    Dim3 a = ((const ReportBlock *)first)->block, b = ((const ReportBlock *)second)->block;
    if (dim3_volume(a) != dim3_volume(b))
        return dim3_volume(a) < dim3_volume(b) ? -1 : 1;
    return a.x != b.x ? (a.x < b.x ? -1 : 1) : (a.y > b.y) - (a.y < b.y);
}

// The bound and the occupancy are those of the costlier part.
static void add_block(Arena *arena, ReportBlocks *blocks, ReportBlock part)
{
    ARRAY_EACH (sum, blocks) {
        if (compare_blocks(sum, &part))
            continue;
        if (part.estimated_us > sum->estimated_us) {
            sum->bound = part.bound;
            sum->occupancy_percent = part.occupancy_percent;
        }
        sum->launches += part.launches;
        sum->estimated_us += part.estimated_us;
        sum->measured_us += part.measured_us;
        return;
    }
    ARRAY_PUSH(arena, blocks, part);
}

static void keep_if_several(ReportKernel *kernel, ReportBlocks blocks)
{
    ARRAY_SORT(&blocks, compare_blocks);
    kernel->blocks = blocks.count > 1 ? blocks : (ReportBlocks){0};
}

void sweep_gather(Arena *arena, ReportKernel *kernel, const Device *device,
                  const ProfileKernel *from)
{
    ReportBlocks blocks = {0};
    ARRAY_EACH (group, &from->groups) {
        const Workload *workload = &group->workload;
        OccupancyRequest request = {(uint32_t)dim3_volume(workload->block), kernel->registers,
                                    from->resources.shared_bytes + workload->dynamic_shared_bytes,
                                    kernel->barriers};
        add_block(arena, &blocks,
                  (ReportBlock){workload->block, (uint64_t)workload->launches, group->estimated_us,
                                group->measured_us, occupancy_of(device, request).percent,
                                group->sites.count ? bound_names[estimate(device, workload).bound]
                                                   : NULL});
    }
    keep_if_several(kernel, blocks);
}

static void add_blocks(Arena *arena, ReportBlocks *blocks, const ReportKernel *kernel)
{
    ARRAY_EACH (block, &kernel->blocks)
        add_block(arena, blocks, *block);
    if (!kernel->blocks.count && kernel->launches)
        add_block(arena, blocks,
                  (ReportBlock){kernel->block, kernel->launches, kernel->timing.estimated_us,
                                kernel->measured_us, kernel->timing.occupancy_percent,
                                kernel->timing.bound});
}

void sweep_merge(Arena *arena, ReportKernel *sum, const ReportKernel *part)
{
    ReportBlocks blocks = {0};
    add_blocks(arena, &blocks, sum);
    add_blocks(arena, &blocks, part);
    keep_if_several(sum, blocks);
}

bool sweep_is_shown(const ReportKernel *kernel)
{
    size_t weighty = 0;
    ARRAY_EACH (block, &kernel->blocks)
        weighty += (block->measured_us > 0 ? block->measured_us : block->estimated_us) >=
                   least_shown_share * report_kernel_us(kernel);
    return weighty > 1;
}
