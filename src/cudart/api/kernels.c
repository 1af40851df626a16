// A kernel's attributes and occupancy, from its real machine code. A cudaKernel_t or a
// cudaFunction_t is the address of the kernel's host function, so any of the three will do.
#include "cudart/module.h"

#define KERNEL(variable, function) \
    Kernel *variable;              \
    TRY(module_kernel(function, caller.gpu, &variable))

EXPORT cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    ENTER();
    KERNEL(kernel, func);
    const KernelResources *resources = &kernel->loaded->resources;
    ANSWER(attr, (struct cudaFuncAttributes){
                     .sharedSizeBytes = resources->shared_bytes,
                     .localSizeBytes = resources->local_bytes,
                     .maxThreadsPerBlock = (int)module_most_threads(kernel),
                     .numRegs = (int)resources->registers,
                     .ptxVersion = (int)kernel->ptx_architecture,
                     .binaryVersion = (int)runtime.device->architecture,
                     .maxDynamicSharedSizeBytes = (int)kernel->most_dynamic_shared,
                     .preferredShmemCarveout = kernel->carve_out,
                 });
}

EXPORT cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    ENTER();
    KERNEL(kernel, func);
    if (attr == cudaFuncAttributeMaxDynamicSharedMemorySize) {
        VALID(value >= 0 && (uint32_t)value + kernel->loaded->resources.shared_bytes <=
                                runtime.device->shared_bytes_per_block_opt_in);
        kernel->most_dynamic_shared = (uint32_t)value;
    } else if (attr == cudaFuncAttributePreferredSharedMemoryCarveout) {
        VALID(value >= cudaSharedmemCarveoutDefault && value <= cudaSharedmemCarveoutMaxShared);
        kernel->carve_out = value;
    } else {
        VALID(attr > cudaFuncAttributePreferredSharedMemoryCarveout && attr < cudaFuncAttributeMax);
        runtime_unsupported("clusters");
    }
    return cudaSuccess;
}

EXPORT cudaError_t cudaFuncSetCacheConfig(const void *func, enum cudaFuncCache cacheConfig)
{
    ENTER();
    KERNEL(kernel, func);
    VALID((unsigned)cacheConfig <= cudaFuncCachePreferEqual);
    return cudaSuccess;
}

EXPORT cudaError_t cudaFuncSetSharedMemConfig(const void *func, enum cudaSharedMemConfig config)
{
    ENTER();
    KERNEL(kernel, func);
    VALID((unsigned)config <= cudaSharedMemBankSizeEightByte);
    return cudaSuccess;
}

EXPORT cudaError_t cudaFuncGetName(const char **name, const void *func)
{
    ENTER();
    KERNEL(kernel, func);
    ANSWER(name, kernel->loaded->function->name);
}

EXPORT cudaError_t cudaFuncGetParamInfo(const void *func, size_t paramIndex, size_t *paramOffset,
                                        size_t *paramSize)
{
    ENTER();
    KERNEL(kernel, func);
    const PtxFunction *function = kernel->loaded->function;
    VALID(paramIndex < function->parameters.count);
    if (paramSize)
        *paramSize = function->parameters.items[paramIndex]->size;
    ANSWER(paramOffset, function->parameters.items[paramIndex]->offset);
}

EXPORT cudaError_t __cudaGetKernel(struct CUkern_st **kernel, const void *function)
{
    ANSWER(kernel, (struct CUkern_st *)function);
}

EXPORT cudaError_t cudaGetKernel(struct CUkern_st **kernelPtr, const void *entryFuncAddr)
{
    ENTER();
    KERNEL(kernel, entryFuncAddr);
    return __cudaGetKernel(kernelPtr, entryFuncAddr);
}

EXPORT cudaError_t cudaGetFuncBySymbol(cudaFunction_t *functionPtr, const void *symbolPtr)
{
    ENTER();
    KERNEL(kernel, symbolPtr);
    ANSWER(functionPtr, (cudaFunction_t)symbolPtr);
}

EXPORT cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                                 int blockSize,
                                                                 size_t dynamicSMemSize)
{
    ENTER();
    KERNEL(kernel, func);
    VALID(blockSize > 0);
    ANSWER(numBlocks, (int)module_resident_blocks(kernel, (uint64_t)blockSize, dynamicSMemSize));
}

EXPORT cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *numBlocks, const void *func, int blockSize, size_t dynamicSMemSize, unsigned flags)
{
    VALID(flags <= cudaOccupancyDisableCachingOverride);
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize,
                                                         dynamicSMemSize);
}

EXPORT cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *dynamicSmemSize,
                                                             const void *func, int numBlocks,
                                                             int blockSize)
{
    ENTER();
    KERNEL(kernel, func);
    VALID(numBlocks > 0 && blockSize > 0);
    uint64_t threads = (uint64_t)blockSize;
    VALID(module_resident_blocks(kernel, threads, 0) >= (uint32_t)numBlocks);
    size_t fits = 0;
    for (size_t step = 1 << 20; step; step /= 2)
        if (module_resident_blocks(kernel, threads, fits + step) >= (uint32_t)numBlocks)
            fits += step;
    ANSWER(dynamicSmemSize, fits);
}
