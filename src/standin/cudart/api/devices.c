// Choosing, configuring, waiting for and resetting a device.
#include "standin/core/limit.h"
#include "standin/core/reset.h"
#include "standin/core/wait.h"
#include "standin/cudart/symbols.h"

SAME_VALUE(LIMIT_STACK_BYTES, cudaLimitStackSize);
SAME_VALUE(LIMIT_PRINTED_BYTES, cudaLimitPrintfFifoSize);
SAME_VALUE(LIMIT_HEAP_BYTES, cudaLimitMallocHeapSize);
SAME_VALUE(LIMIT_SYNC_DEPTH, cudaLimitDevRuntimeSyncDepth);
SAME_VALUE(LIMIT_PENDING_LAUNCHES, cudaLimitDevRuntimePendingLaunchCount);
SAME_VALUE(LIMIT_L2_FETCH_BYTES, cudaLimitMaxL2FetchGranularity);
SAME_VALUE(LIMIT_PERSISTING_BYTES, cudaLimitPersistingL2CacheSize);

EXPORT cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    ANSWER(runtimeVersion, symbols_toolkit_version());
}

EXPORT cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    return cudaRuntimeGetVersion(driverVersion);
}

EXPORT cudaError_t cudaGetDeviceCount(int *count)
{
    HOLD(__func__, NEED_SETTINGS);
    if (standin_in_host_function()) // the one call that such a function may make
        last_error = cudaSuccess;
    else
        TRY(entered);
    ANSWER(count, standin_gpu_count());
}

EXPORT cudaError_t cudaGetDevice(int *device)
{
    ENTER_QUERY();
    ANSWER(device, current_gpu);
}

EXPORT cudaError_t cudaSetDevice(int device)
{
    ENTER_QUERY();
    VALID_GPU(device);
    current_gpu = device;
    return cudaSuccess;
}

EXPORT cudaError_t cudaSetValidDevices(int *device_arr, int len)
{
    ENTER_QUERY();
    VALID(len >= 0 && (device_arr || !len));
    for (int i = 0; i < len; i++)
        VALID_GPU(device_arr[i]);
    return len ? cudaSetDevice(device_arr[0]) : cudaSuccess;
}

EXPORT cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *prop)
{
    VALID(prop);
    ANSWER(device, 0);
}

EXPORT cudaError_t cudaInitDevice(int device, unsigned deviceFlags, unsigned flags)
{
    ENTER_QUERY();
    VALID_GPU(device);
    if (flags)
        standin_gpu(device)->flags = deviceFlags;
    return cudaSuccess;
}

EXPORT cudaError_t cudaSetDeviceFlags(unsigned flags)
{
    ENTER();
    unsigned schedule = flags & cudaDeviceScheduleMask;
    VALID(!(flags & ~0xffU) && !(schedule & (schedule - 1)));
    standin_gpu(current_gpu)->flags = flags;
    return cudaSuccess;
}

EXPORT cudaError_t cudaGetDeviceFlags(unsigned *flags)
{
    ENTER();
    ANSWER(flags, standin_gpu(current_gpu)->flags | cudaDeviceMapHost);
}

EXPORT cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    ENTER_QUERY();
    VALID_GPU(device);
    VALID(pciBusId && len > 0);
    VALID(snprintf(pciBusId, (size_t)len, "0000:%02X:00.0", device + 1) < len);
    return cudaSuccess;
}

EXPORT cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *pciBusId)
{
    ENTER_QUERY();
    VALID(pciBusId);
    const char *colon = strchr(pciBusId, ':');
    VALID(colon);
    const char *bus = strchr(colon + 1, ':') ? colon + 1 : pciBusId;
    long gpu = strtol(bus, NULL, 16) - 1;
    VALID_GPU(gpu);
    ANSWER(device, (int)gpu);
}

EXPORT cudaError_t cudaDeviceSynchronize(void)
{
    ENTER();
    return translate(standin_wait_for_gpu(current_gpu));
}

EXPORT cudaError_t cudaDeviceReset(void)
{
    ENTER_QUERY();
    return translate(standin_reset(current_gpu));
}

EXPORT cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
    ENTER();
    return translate(standin_limit_set(current_gpu, (GpuLimit)limit, value));
}

EXPORT cudaError_t cudaDeviceGetLimit(size_t *pValue, enum cudaLimit limit)
{
    enum { SHARED_BYTES = 7 }; // which only the driver's header names
    ENTER();
    if ((int)limit == SHARED_BYTES)
        ANSWER(pValue, standin_device()->shared_bytes_per_block_opt_in);
    return translate(standin_limit_get(current_gpu, (GpuLimit)limit, pValue));
}

EXPORT cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache cacheConfig)
{
    ENTER();
    VALID((unsigned)cacheConfig <= cudaFuncCachePreferEqual);
    standin_gpu(current_gpu)->cache_preference = cacheConfig;
    return cudaSuccess;
}

EXPORT cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *pCacheConfig)
{
    ENTER();
    ANSWER(pCacheConfig, standin_gpu(current_gpu)->cache_preference);
}

// Banks have been 4 bytes wide on every device since Maxwell, whatever is asked for.
EXPORT cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig config)
{
    VALID((unsigned)config <= cudaSharedMemBankSizeEightByte);
    return cudaSuccess;
}

EXPORT cudaError_t cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *pConfig)
{
    ANSWER(pConfig, cudaSharedMemBankSizeFourByte);
}

EXPORT cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    if (leastPriority)
        *leastPriority = 0;
    if (greatestPriority)
        *greatestPriority = GREATEST_PRIORITY;
    return cudaSuccess;
}

EXPORT cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice)
{
    ENTER_QUERY();
    VALID_GPU(device);
    VALID_GPU(peerDevice);
    ANSWER(canAccessPeer, device != peerDevice);
}

EXPORT cudaError_t cudaDeviceGetP2PAttribute(int *value, enum cudaDeviceP2PAttr attr, int srcDevice,
                                             int dstDevice)
{
    ENTER_QUERY();
    REQUIRE(srcDevice != dstDevice, cudaErrorInvalidDevice);
    TRY(cudaDeviceCanAccessPeer(value, srcDevice, dstDevice));
    ANSWER(value,
           attr > cudaDevP2PAttrPerformanceRank && attr <= cudaDevP2PAttrCudaArrayAccessSupported);
}

EXPORT cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags)
{
    ENTER();
    VALID(!flags);
    return translate(standin_gpu_set_peer(current_gpu, peerDevice, true));
}

EXPORT cudaError_t cudaDeviceDisablePeerAccess(int peerDevice)
{
    ENTER();
    return translate(standin_gpu_set_peer(current_gpu, peerDevice, false));
}

EXPORT cudaError_t cudaDeviceGraphMemTrim(int device)
{
    ENTER();
    VALID_GPU(device);
    return cudaSuccess;
}

// Requests that change no result, on a GPU or here.
#define HINT(name, ...)                  \
    EXPORT cudaError_t name(__VA_ARGS__) \
    {                                    \
        ENTER();                         \
        return cudaSuccess;              \
    }

HINT(cudaCtxResetPersistingL2Cache, void)
HINT(cudaProfilerStart, void)
HINT(cudaProfilerStop, void)
