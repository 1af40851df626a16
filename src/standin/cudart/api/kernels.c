// A kernel's attributes and occupancy, from its real machine code. A cudaKernel_t or a
// cudaFunction_t is the address of the kernel's host function, so any of the three will do.
#include "standin/cudart/module.h"

// What CUDA 13.0 does not name: an attribute, and where cudaFuncAttributes holds it.
enum { ATTRIBUTE_SHARED_MODE = 16, MOST_CLUSTER_POLICY = 3 };
#define SHARED_MODE_AT \
    (offsetof(struct cudaFuncAttributes, nonPortableClusterSizeAllowed) + 2 * sizeof(int))

EXPORT cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    ENTER();
    KERNEL(kernel, func);
    VALID(attr);
    const KernelResources *resources = &kernel->loaded->resources;
    *attr = (struct cudaFuncAttributes){
        .sharedSizeBytes = resources->shared_bytes,
        .constSizeBytes = module_constant_bytes(kernel),
        .localSizeBytes = resources->local_bytes,
        .maxThreadsPerBlock = (int)module_most_threads(kernel),
        .numRegs = (int)resources->registers,
        .ptxVersion = (int)kernel->ptx_architecture,
        .binaryVersion = (int)runtime.device->architecture,
        .maxDynamicSharedSizeBytes = (int)kernel->most_dynamic_shared,
        .preferredShmemCarveout = kernel->carve_out,
        .clusterSchedulingPolicyPreference = kernel->cluster_policy,
        .nonPortableClusterSizeAllowed = kernel->allows_large_clusters,
    };
    memcpy((char *)attr + SHARED_MODE_AT, &kernel->shared_mode, sizeof(int));
    return cudaSuccess;
}

EXPORT cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    ENTER();
    KERNEL(kernel, func);
    switch ((int)attr) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
        VALID((uint32_t)value <= module_most_shared(kernel, SHARED_OPT_IN));
        ANSWER(&kernel->most_dynamic_shared, (uint32_t)value);
    case cudaFuncAttributePreferredSharedMemoryCarveout:
        VALID(value >= cudaSharedmemCarveoutDefault && value <= cudaSharedmemCarveoutMaxShared);
        ANSWER(&kernel->carve_out, value);
    case ATTRIBUTE_SHARED_MODE:
        VALID((unsigned)value < SHARED_MODE_COUNT);
        ANSWER(&kernel->shared_mode, (SharedMode)value);
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
        ANSWER(&kernel->allows_large_clusters, value != 0);
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
        VALID((unsigned)value <= MOST_CLUSTER_POLICY);
        ANSWER(&kernel->cluster_policy, value);
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth: runtime_unsupported("clusters");
    default: return runtime_fail(cudaErrorInvalidValue);
    }
}

static uint32_t resident_blocks(const Kernel *kernel, int threads, size_t dynamic_shared)
{
    bool may_launch = dynamic_shared <= module_most_shared(kernel, SHARED_AS_SET);
    return may_launch ? module_resident_blocks(kernel, (uint64_t)threads, dynamic_shared) : 0;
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
    ANSWER(numBlocks, (int)resident_blocks(kernel, blockSize, dynamicSMemSize));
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
    VALID(resident_blocks(kernel, blockSize, 0) >= (uint32_t)numBlocks);
    size_t fits = 0;
    for (size_t step = 1 << 20; step; step /= 2)
        if (resident_blocks(kernel, blockSize, fits + step) >= (uint32_t)numBlocks)
            fits += step;
    ANSWER(dynamicSmemSize, fits);
}
