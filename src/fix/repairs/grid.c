// Launches more blocks of a kernel whose loops step by the size of the grid.
#include "fix/repairs/shape.h"

#include "fix/repairs/threads.h"

bool repair_grid(RepairSite *site, Error *error)
{
    Nodes launches;
    if (!site_launches(site, &launches, error) || !threads_stride(site, 0, error) ||
        !site_blocks_are_free(site, site->kernel, error))
        return false;
    uint32_t blocks = site->finding->repair.blocks;
    Proposal *proposal = site_propose(site, "launch %u blocks", blocks);
    ARRAY_EACH (launch, &launches) {
        if (!shape_can_rewrite(site, *launch, &launches, error))
            return false;
        Shape grid = shape_of(site->codebase, *launch, LAUNCH_GRID);
        const char *sizes[] = {arena_format(site->arena, "%u", blocks),
                               shape_axis(site->arena, &grid, 1),
                               shape_axis(site->arena, &grid, 2)};
        edit_replace(proposal, grid.spelling, "%s", shape_text(site->arena, sizes));
    }
    return true;
}
