// The CUDA driver API, loaded only when needed, so that one binary serves machines with and without
// a GPU. Each function is bound to one fixed version of its symbol, which drivers keep for ever:
// the result is the same whether the headers are CUDA 12's or 13's.
#pragma once

#include "support/error.h"

#include <cuda.h>

// X(function, suffix of its symbol)
#define DRIVER_FUNCTIONS(X)             \
    X(cuInit, "")                       \
    X(cuGetErrorString, "")             \
    X(cuDriverGetVersion, "")           \
    X(cuDeviceGet, "")                  \
    X(cuDeviceGetName, "")              \
    X(cuDeviceGetPCIBusId, "")          \
    X(cuDeviceGetAttribute, "")         \
    X(cuDevicePrimaryCtxRetain, "")     \
    X(cuDevicePrimaryCtxRelease, "_v2") \
    X(cuCtxSetCurrent, "")              \
    X(cuCtxGetCurrent, "")              \
    X(cuCtxGetDevice, "")               \
    X(cuCtxSynchronize, "")             \
    X(cuModuleLoadData, "")             \
    X(cuModuleGetFunction, "")          \
    X(cuModuleGetGlobal, "_v2")         \
    X(cuFuncSetAttribute, "")           \
    X(cuFuncGetModule, "")              \
    X(cuKernelGetFunction, "")          \
    X(cuLaunchKernel, "")               \
    X(cuLaunchCooperativeKernel, "")    \
    X(cuMemGetInfo, "_v2")              \
    X(cuMemAlloc, "_v2")                \
    X(cuMemAllocManaged, "")            \
    X(cuMemHostAlloc, "")               \
    X(cuMemFreeHost, "")                \
    X(cuMemcpy, "")                     \
    X(cuMemGetAddressRange, "_v2")      \
    X(cuMemGetAccess, "")               \
    X(cuPointerGetAttribute, "")        \
    X(cuMemcpy3DAsync, "_v2")           \
    X(cuArray3DCreate, "_v2")           \
    X(cuArray3DGetDescriptor, "_v2")    \
    X(cuTexObjectGetResourceDesc, "")   \
    X(cuTexObjectGetTextureDesc, "")    \
    X(cuStreamIsCapturing, "")          \
    X(cuMemcpyAsync, "")                \
    X(cuMemsetD8Async, "")              \
    X(cuTexObjectCreate, "")            \
    X(cuStreamCreate, "")               \
    X(cuStreamDestroy, "_v2")           \
    X(cuStreamQuery, "")                \
    X(cuStreamSynchronize, "")          \
    X(cuStreamBeginCapture, "_v2")      \
    X(cuStreamEndCapture, "")           \
    X(cuGraphInstantiateWithFlags, "")  \
    X(cuGraphLaunch, "")                \
    X(cuEventCreate, "")                \
    X(cuEventRecord, "")                \
    X(cuEventSynchronize, "")           \
    X(cuEventElapsedTime, "")

typedef struct Driver {
#define X(name, suffix) __typeof__(name) *name;
    DRIVER_FUNCTIONS(X)
#undef X
    // cuMemPrefetchAsync in its first form. CUDA 13's header declares only a later one.
    CUresult (*prefetch)(CUdeviceptr address, size_t size, CUdevice device, CUstream stream);
} Driver;

extern Driver driver;

// Binds the functions. Does not call cuInit, so the process may still fork.
bool driver_load(Error *error);
// Whether `result` is success. If not, the error names the call and the driver's reason.
bool driver_check(CUresult result, const char *call, Error *error);
#define DRIVER_CALL(error, function, ...) \
    driver_check(driver.function(__VA_ARGS__), #function, error)
// 90 for compute capability 9.0; 0 if the driver does not say.
unsigned driver_architecture(CUdevice device);
