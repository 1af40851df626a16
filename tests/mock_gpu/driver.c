// The driver: one device, one context, and streams on which everything happens at once.
#include "mock.h"

#include "analysis/session.h"
#include "device/device_file.h"
#include "support/text.h"

#include <dlfcn.h>
#include <string.h>

typedef struct Function {
    SessionKernel *kernel;
    SessionModule *module;
} Function;

static Arena arena;
static const Device *device;
static Memory *memory;
static Session *session;
static CUresult fault; // sticks, as on a real card

CUresult cuInit(unsigned flags)
{
    Error error;
    if (device)
        return CUDA_SUCCESS;
    if (flags || !getenv("MOCK_GPU") || !(device = device_load(&arena, getenv("MOCK_GPU"), &error)))
        return CUDA_ERROR_NO_DEVICE;
    memory = memory_create();
    session = session_create(&(SessionSettings){device, memory, .jobs = 1, .cold_caches = true});
    const char *injection = getenv("CUDA_INJECTION64_PATH");
    if (injection)
        ((int (*)(void))dlsym(dlopen(injection, RTLD_NOW), "InitializeInjection"))();
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_NO_DEVICE         ? "no CUDA-capable device is detected"
            : error == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
                                                  : "invalid argument";
    return CUDA_SUCCESS;
}

// Calls whose whole work is one statement.
#define SIMPLE(name, parameters, ...) \
    CUresult name parameters          \
    {                                 \
        __VA_ARGS__;                  \
        return fault;                 \
    }

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
// clang-format off
SIMPLE(cuDriverGetVersion, (int *version), *version = CUDA_VERSION)
SIMPLE(cuDeviceGet, (CUdevice *found, int ordinal), *found = 0)
SIMPLE(cuDeviceGetName, (char *name, int size, CUdevice of), snprintf(name, size, "%s", device->full_name))
SIMPLE(cuDeviceGetPCIBusId, (char *bus, int size, CUdevice of), snprintf(bus, size, "0000:00:00.0"))
SIMPLE(cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice of), *context = (CUcontext)session)
SIMPLE(cuDevicePrimaryCtxRelease, (CUdevice of), )
SIMPLE(cuCtxSetCurrent, (CUcontext context), )
SIMPLE(cuCtxGetCurrent, (CUcontext *context), *context = (CUcontext)session)
SIMPLE(cuCtxGetDevice, (CUdevice *found), *found = 0)
SIMPLE(cuStreamCreate, (CUstream *stream, unsigned flags), *stream = (CUstream)memory)
SIMPLE(cuStreamDestroy, (CUstream stream), )
SIMPLE(cuStreamQuery, (CUstream stream), )
SIMPLE(cuStreamSynchronize, (CUstream stream), )
SIMPLE(cuEventCreate, (CUevent *event, unsigned flags), *event = (CUevent)ARENA_NEW(&arena, double))
SIMPLE(cuEventRecord, (CUevent event, CUstream stream), *(double *)event = mock_now_us())
SIMPLE(cuEventSynchronize, (CUevent event), )
SIMPLE(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute attribute, int value), )
SIMPLE(cuFuncGetModule, (CUmodule *module, CUfunction function), *module = (CUmodule)((Function *)function)->module)
SIMPLE(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream), memmove((void *)to, (void *)from, size); fault = mock_may_read(from, size) ? fault : CUDA_ERROR_ILLEGAL_ADDRESS)
SIMPLE(cuMemsetD8Async, (CUdeviceptr to, unsigned char byte, size_t size, CUstream stream), memset((void *)to, byte, size))
SIMPLE(cuPointerGetAttribute, (void *value, CUpointer_attribute attribute, CUdeviceptr address), *(int *)value = 0)
// clang-format on

// By the symbols that warplint binds, whatever the header makes of their names.
EXPORTED CUresult elapsed_time(float *milliseconds, const double *start,
                               const double *end) __asm__("cuEventElapsedTime");

CUresult elapsed_time(float *milliseconds, const double *start, const double *end)
{
    *milliseconds = (float)((*end - *start) / 1000);
    return fault;
}

EXPORTED CUresult create_context(CUcontext *context) __asm__("cuCtxCreate_v2");

CUresult create_context(CUcontext *context)
{
    *context = (CUcontext)memory;
    return fault;
}

#define UNSUPPORTED(name)                               \
    EXPORTED CUresult mock_##name(void) __asm__(#name); \
    CUresult mock_##name(void)                          \
    {                                                   \
        return CUDA_ERROR_NOT_SUPPORTED;                \
    }

UNSUPPORTED(cuKernelGetFunction)
UNSUPPORTED(cuLaunchCooperativeKernel)
UNSUPPORTED(cuMemGetInfo_v2)
UNSUPPORTED(cuMemAllocManaged)
UNSUPPORTED(cuMemHostAlloc)
UNSUPPORTED(cuMemFreeHost)
UNSUPPORTED(cuMemcpy3DAsync_v2)
UNSUPPORTED(cuMemPrefetchAsync)
UNSUPPORTED(cuArray3DCreate_v2)
UNSUPPORTED(cuArray3DGetDescriptor_v2)
UNSUPPORTED(cuTexObjectCreate)
UNSUPPORTED(cuTexObjectGetResourceDesc)
UNSUPPORTED(cuTexObjectGetTextureDesc)
UNSUPPORTED(cuStreamIsCapturing)
UNSUPPORTED(cuStreamBeginCapture_v2)
UNSUPPORTED(cuStreamEndCapture)
UNSUPPORTED(cuGraphInstantiateWithFlags)
UNSUPPORTED(cuGraphLaunch)

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice of)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = device->architecture / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = device->architecture % 10; break;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: *value = device->l2_bytes; break;
    default: return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    mock_enter("cuCtxSynchronize", NULL);
    return mock_leave("cuCtxSynchronize", NULL, fault);
}

// A cubin with line tables carries its PTX, and that is what runs.
static CUresult load_module(CUmodule *module, const void *image)
{
    Error error;
    DeviceCodes codes = {0};
    if (!fatbin_read_image(&arena, image, device->architecture, &codes, &error))
        return CUDA_ERROR_INVALID_IMAGE;
    DeviceCode *code = codes.items;
    code->cubin.data = arena_copy(&arena, code->cubin.data, code->cubin.size);
    Cubin cubin;
    if (!code->ptx && cubin_read(&arena, code->cubin, &cubin, &error))
        code->ptx = cubin_ptx(&arena, &cubin);
    *module = (CUmodule)session_load(session, code, 1, &error);
    return *module ? fault : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    TRACED(cuModuleLoadData, load_module(module, image), module, image);
}

CUresult cuModuleGetFunction(CUfunction *found, CUmodule module, const char *symbol)
{
    Error error;
    Function function = {session_kernel((SessionModule *)module, symbol, &error),
                         (SessionModule *)module};
    *found = arena_copy(&arena, &function, sizeof function);
    return function.kernel ? fault : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule handle, const char *name)
{
    Error error;
    SessionModule *module = (SessionModule *)handle;
    const PtxVariable *variable = ptx_variable(session_module_ptx(module), NULL, name);
    Buffer *buffer =
        variable ? exec_module_variable(session_module_exec(module), variable, &error) : NULL;
    if (!buffer)
        return CUDA_ERROR_NOT_FOUND;
    *address = buffer->address;
    *size = buffer->size;
    return fault;
}

CUdeviceptr mock_allocate(size_t size)
{
    return memory_allocate(memory, size, BUFFER_DEVICE)->address;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    TRACED(cuMemAlloc_v2, (*address = mock_allocate(size), fault), address, size);
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr address)
{
    const Buffer *buffer = memory_find(memory, address);
    if (!buffer)
        return CUDA_ERROR_NOT_FOUND;
    if (mock_is_reserved(address))
        return mock_chunk(start, size, address);
    *start = buffer->address;
    *size = buffer->size;
    return fault;
}

static uint8_t memory_kind(CUdeviceptr address)
{
    return memory_find(memory, address) ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE
                                        : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    memmove((void *)to, (void *)from, size);
    mock_copy_ran((CUpti_ActivityMemcpy5){.srcKind = memory_kind(from),
                                          .dstKind = memory_kind(to),
                                          .bytes = size},
                  1 + (double)size / 1000 / device->pageable_gbps);
    return fault;
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    TRACED(cuMemcpy, copy(to, from, size), to, from, size);
}

static CUresult copy_to_peer(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    memmove((void *)to, (void *)from, size);
    mock_peer_copy_ran((CUpti_ActivityMemcpyPtoP4){.srcKind = memory_kind(from),
                                                   .dstKind = memory_kind(to),
                                                   .bytes = size},
                       1 + (double)size / 1000 / device->pageable_gbps);
    return fault;
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t size)
{
    TRACED(cuMemcpyPeer, copy_to_peer(to, from, size), to, to_context, from, from_context, size);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size, CUstream stream)
{
    TRACED(cuMemcpyPeerAsync, copy_to_peer(to, from, size), to, to_context, from, from_context,
           size, stream);
}

static CUresult launch(const cuLaunchKernel_params *given)
{
    SessionKernel *kernel = ((Function *)given->f)->kernel;
    const PtxFunction *function = kernel->function;
    if (fault || text_equal(function->name, "hold"))
        return fault;
    if (!given->gridDimX || given->blockDimX > device->max_threads_per_block)
        return CUDA_ERROR_INVALID_VALUE;
    _Alignas(16) char parameters[4096];
    for (size_t i = 0; given->kernelParams && i < function->parameters.count; i++)
        memcpy(parameters + function->parameters.items[i]->offset, given->kernelParams[i],
               function->parameters.items[i]->size);
    SessionLaunch request = {{{given->gridDimX, given->gridDimY, given->gridDimZ},
                              {given->blockDimX, given->blockDimY, given->blockDimZ},
                              given->sharedMemBytes,
                              given->extra ? given->extra[1] : parameters}};
    SessionResult result;
    Error error;
    if (!session_launch(session, kernel, &request, &result, &error))
        fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    mock_kernel_ran((CUpti_ActivityKernel9){.name = function->name,
                                            .gridX = given->gridDimX,
                                            .gridY = given->gridDimY,
                                            .gridZ = given->gridDimZ,
                                            .blockX = given->blockDimX,
                                            .blockY = given->blockDimY,
                                            .blockZ = given->blockDimZ,
                                            .registersPerThread = kernel->resources.registers,
                                            .staticSharedMemory = kernel->resources.shared_bytes,
                                            .dynamicSharedMemory = given->sharedMemBytes},
                    result.estimated_us);
    return CUDA_SUCCESS;
}

const char *mock_symbol(CUfunction function)
{
    return ((Function *)function)->kernel->function->name;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **arguments, void **extra)
{
    TRACED(cuLaunchKernel, launch(&given), function, grid_x, grid_y, grid_z, block_x, block_y,
           block_z, shared, stream, arguments, extra);
}
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
