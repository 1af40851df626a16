// The rules for a launch's grid, block and shared memory, and the packing of its arguments.
#include "standin/core/launch.h"

#include "standin/core/gpu.h"
#include "standin/core/require.h"
#include "standin/core/site.h"
#include "standin/core/state.h"

void standin_note_refused_launch(uint32_t site, const char *code)
{
    state_remark("%sa launch did not run, and returned %s", site_prefix(site), code);
}

static Status refuse(const LaunchWork *launch, Status status, const char *reason)
{
    const Dim3 grid = launch->grid, block = launch->block;
    state_remark("a launch of %s with grid %ux%ux%u and block %ux%ux%u did not run, and returned "
                 "%s: %s",
                 launch->kernel->loaded->name, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                 caller.name_status(status), reason);
    return status;
}

// An empty grid leaves no work unanalysed, so it is noted apart, and the report stays complete.
static Status refuse_empty(const LaunchWork *launch)
{
    const Dim3 grid = launch->grid;
    if (!*core.status->aside)
        snprintf(
            core.status->aside, sizeof core.status->aside,
            "a launch of %s with grid %ux%ux%u did not run, and returned %s: the grid is empty",
            launch->kernel->loaded->name, grid.x, grid.y, grid.z,
            caller.name_status(STATUS_BAD_GRID));
    return STATUS_BAD_GRID;
}

static Status check(const LaunchWork *launch)
{
    const GpuKernel *kernel = launch->kernel;
    const Dim3 grid = launch->grid, block = launch->block;
    uint32_t most = core.device->max_threads_per_block;
    uint32_t bound = kernel->loaded->resources.max_threads;
    if (!grid.x || !grid.y || !grid.z)
        return refuse_empty(launch);
    if (grid.x > LARGEST_GRID_X || grid.y > LARGEST_GRID_YZ || grid.z > LARGEST_GRID_YZ)
        return refuse(launch, STATUS_BAD_GRID, "the grid is too large");
    uint64_t threads = dim3_volume(block);
    if (block.x > most || block.y > most || block.z > MOST_BLOCK_DEPTH || !threads ||
        threads > most)
        return refuse(launch, STATUS_BAD_BLOCK, "the block is empty or too large");
    if (bound && threads > bound)
        return refuse(launch, STATUS_BLOCK_OVER_BOUND, "the block exceeds its __launch_bounds__");
    if (launch->dynamic_shared > standin_kernel_most_shared(kernel, launch->options.shared_mode))
        return refuse(launch, STATUS_TOO_MUCH_SHARED, "it asks for too much shared memory");
    uint64_t resident =
        standin_kernel_resident_blocks(kernel, threads, launch->dynamic_shared, SHARED_OPT_IN);
    if (!resident)
        return refuse(launch, STATUS_TOO_MANY_REGISTERS, "a block needs too many registers");
    if (launch->options.cooperative && dim3_volume(grid) > resident * core.device->sm_count)
        return refuse(launch, STATUS_TOO_MANY_BLOCKS, "its blocks do not all fit at once");
    return STATUS_OK;
}

Status standin_describe_launch(const LaunchWork *launch, void *const *arguments, uint32_t site,
                               Work *work)
{
    static ARRAY(char) packed;
    TRY(check(launch));
    const PtxFunction *function = launch->kernel->loaded->function;
    VALID(arguments || !function->parameters.count);
    ARRAY_RESERVE(&core.arena, &packed, function->parameter_size);
    memset(packed.items, 0, function->parameter_size);
    for (size_t i = 0; i < function->parameters.count; i++) {
        const PtxVariable *parameter = function->parameters.items[i];
        VALID(arguments[i]);
        memcpy(packed.items + parameter->offset, arguments[i], parameter->size);
    }
    *work = (Work){WORK_LAUNCH, site_past_wrappers(site, session_functor(launch->kernel->loaded)),
                   .launch = *launch};
    work->launch.parameters = packed.items;
    return STATUS_OK;
}
