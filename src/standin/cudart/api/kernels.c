// A kernel's attributes and occupancy. A cudaKernel_t or a cudaFunction_t is the address of the
// kernel's host function, so any of the three will do.
#include "standin/core/module.h"
#include "standin/cudart/symbols.h"

// CUDA 13.0 names neither the attribute of the shared mode, nor its place in cudaFuncAttributes.
enum { ATTRIBUTE_SHARED_MODE = 16, MOST_CLUSTER_POLICY = 3 };
#define SHARED_MODE_AT \
    (offsetof(struct cudaFuncAttributes, nonPortableClusterSizeAllowed) + 2 * sizeof(int))

SAME_VALUE(DEFAULT_CARVE_OUT, cudaSharedmemCarveoutDefault);

EXPORT cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    ENTER();
    KERNEL(kernel, func);
    VALID(attr);
    const KernelResources *resources = &kernel->loaded->resources;
    *attr = (struct cudaFuncAttributes){
        .sharedSizeBytes = resources->shared_bytes,
        .constSizeBytes = standin_module_constant_bytes(kernel->module, kernel->gpu),
        .localSizeBytes = resources->local_bytes,
        .maxThreadsPerBlock = (int)standin_kernel_most_threads(kernel),
        .numRegs = (int)resources->registers,
        .ptxVersion = (int)kernel->ptx_architecture,
        .binaryVersion = (int)standin_device()->architecture,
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
        VALID((uint32_t)value <= standin_kernel_most_shared(kernel, SHARED_OPT_IN));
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
    case cudaFuncAttributeRequiredClusterDepth: standin_unsupported("clusters");
    default: return fail(cudaErrorInvalidValue);
    }
}

static uint32_t resident_blocks(const GpuKernel *kernel, int threads, size_t dynamic_shared)
{
    return standin_kernel_resident_blocks(kernel, (uint64_t)threads, dynamic_shared, SHARED_AS_SET);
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
    ANSWER(dynamicSmemSize,
           standin_kernel_shared_for(kernel, (uint64_t)blockSize, (uint32_t)numBlocks));
}
