// The repair that launches more blocks of a kernel whose loops step by the size of the grid.
#include "fix/repairer.h"
#include "fix/safety/block_waits.h"
#include "fix/safety/launch_shape.h"
#include "fix/safety/thread_indices.h"

static bool repair_grid(RepairTask *task, Error *error)
{
    Nodes launches;
    if (!task_launches(task, &launches, error) || !threads_stride(task, 0, error) ||
        !blocks_never_wait(task->codebase, task->kernel, error))
        return false;
    uint32_t blocks = task->finding->repair.blocks;
    Proposal *proposal = task_propose(task, "launch %u blocks", blocks);
    ARRAY_EACH (launch, &launches) {
        if (!shape_can_rewrite(task, *launch, &launches, error))
            return false;
        ShapeArgument grid = shape_of(task->codebase, *launch, LAUNCH_GRID);
        const char *sizes[] = {arena_format(task->arena, "%u", blocks),
                               shape_axis(task->arena, &grid, 1),
                               shape_axis(task->arena, &grid, 2)};
        edit_replace(proposal, grid.spelling, "%s", shape_text(task->arena, sizes));
    }
    return true;
}

const Repairer grid_repairer = {
    .summary = "launch more blocks",
    .propose = repair_grid,
    .least_gain = CLEAR_GAIN,
    .assumption = "the kernel's loop covers the same items with any grid",
    .by_hand = "launch more blocks, and enlarge whatever has an item for each",
};
