// A kernel's limits and occupancy, from the resources of its real machine code.
#include "standin/core/kernel.h"

#include "device/occupancy.h"
#include "standin/core/state.h"

uint32_t standin_kernel_most_shared(const GpuKernel *kernel, SharedMode mode)
{
    mode = mode == SHARED_AS_SET ? kernel->shared_mode : mode;
    if (mode == SHARED_AS_SET)
        return kernel->most_dynamic_shared;
    uint32_t room = mode == SHARED_PORTABLE ? core.device->shared_bytes_per_block
                                            : core.device->shared_bytes_per_block_opt_in;
    return room - MIN(kernel->loaded->resources.shared_bytes, room);
}

uint32_t standin_kernel_resident_blocks(const GpuKernel *kernel, uint64_t threads,
                                        size_t dynamic_shared, SharedMode mode)
{
    const KernelResources *resources = &kernel->loaded->resources;
    if (threads > core.device->max_threads_per_block ||
        dynamic_shared > standin_kernel_most_shared(kernel, mode))
        return 0;
    OccupancyRequest request = {(uint32_t)threads, resources->registers,
                                resources->shared_bytes + (uint32_t)dynamic_shared,
                                resources->barriers};
    return occupancy_of(core.device, request).blocks;
}

uint32_t standin_kernel_most_threads(const GpuKernel *kernel)
{
    uint32_t bound = kernel->loaded->resources.max_threads;
    uint32_t threads = core.device->max_threads_per_block;
    while (threads > WARP_SIZE &&
           !standin_kernel_resident_blocks(kernel, threads, 0, SHARED_AS_SET))
        threads -= WARP_SIZE;
    return bound ? MIN(bound, threads) : threads;
}

size_t standin_kernel_shared_for(const GpuKernel *kernel, uint64_t threads, uint32_t blocks)
{
    size_t fits = 0;
    for (size_t step = 1 << 20; step; step /= 2)
        if (standin_kernel_resident_blocks(kernel, threads, fits + step, SHARED_AS_SET) >= blocks)
            fits += step;
    return fits;
}
