// Choosing, configuring, waiting for and resetting a device. All the GPUs are alike, and all can
// reach each other.
#include "standin/cudart/array.h"
#include "standin/cudart/printed.h"
#include "standin/cudart/runner.h"
#include "standin/cudart/stream.h"

EXPORT cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    ANSWER(runtimeVersion, module_toolkit_version());
}

EXPORT cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    return cudaRuntimeGetVersion(driverVersion);
}

EXPORT cudaError_t cudaGetDeviceCount(int *count)
{
    HOLD(__func__, NEED_SETTINGS);
    if (caller.in_host_function) // the one call that such a function may make
        caller.last_error = cudaSuccess;
    else
        TRY(entered);
    ANSWER(count, runtime.gpu_count);
}

EXPORT cudaError_t cudaGetDevice(int *device)
{
    ENTER_QUERY();
    ANSWER(device, caller.gpu);
}

EXPORT cudaError_t cudaSetDevice(int device)
{
    ENTER_QUERY();
    VALID_GPU(device);
    caller.gpu = device;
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
        runtime.gpus[device].flags = deviceFlags;
    return cudaSuccess;
}

EXPORT cudaError_t cudaSetDeviceFlags(unsigned flags)
{
    ENTER();
    unsigned schedule = flags & cudaDeviceScheduleMask;
    VALID(!(flags & ~0xffU) && !(schedule & (schedule - 1)));
    runtime_gpu()->flags = flags;
    return cudaSuccess;
}

EXPORT cudaError_t cudaGetDeviceFlags(unsigned *flags)
{
    ENTER();
    ANSWER(flags, runtime_gpu()->flags | cudaDeviceMapHost);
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
    TRY(stream_forbid_captures(false));
    return stream_wait_for_device(caller.gpu);
}

EXPORT cudaError_t cudaDeviceReset(void)
{
    ENTER_QUERY();
    TRY(stream_forbid_captures(false));
    runner_wait_for_line((Line){{.device = (uint32_t)caller.gpu}});
    printed_flush();
    array_destroy_all(caller.gpu);
    allocation_free_all(caller.gpu);
    object_free_all(OBJECT_STREAM, caller.gpu);
    object_free_all(OBJECT_MARK, caller.gpu);
    object_free_all(OBJECT_POOL, caller.gpu);
    Gpu *gpu = runtime_gpu();
    // Only a new process recovers from a fault.
    *gpu = (Gpu){gpu->fault, gpu->used_bytes, .resets = gpu->resets + 1};
    return cudaSuccess;
}

EXPORT cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache cacheConfig)
{
    ENTER();
    VALID((unsigned)cacheConfig <= cudaFuncCachePreferEqual);
    runtime_gpu()->cache_preference = cacheConfig;
    return cudaSuccess;
}

EXPORT cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *pCacheConfig)
{
    ENTER();
    ANSWER(pCacheConfig, runtime_gpu()->cache_preference);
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

static cudaError_t set_peer(int peer, bool enabled, cudaError_t if_unchanged)
{
    VALID_GPU(peer);
    REQUIRE(peer != caller.gpu || !enabled, cudaErrorPeerAccessUnsupported);
    REQUIRE((runtime_gpu()->peers >> peer & 1) != enabled, if_unchanged);
    runtime_gpu()->peers ^= 1U << peer;
    return cudaSuccess;
}

EXPORT cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags)
{
    ENTER();
    VALID(!flags);
    return set_peer(peerDevice, true, cudaErrorPeerAccessAlreadyEnabled);
}

EXPORT cudaError_t cudaDeviceDisablePeerAccess(int peerDevice)
{
    ENTER();
    return set_peer(peerDevice, false, cudaErrorPeerAccessNotEnabled);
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
