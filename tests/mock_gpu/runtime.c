// As much of the runtime as a test program of one source file needs, made of calls to the driver.
#include "mock.h"

#include "support/map.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

static Arena arena;
static Map functions, variables; // by their addresses in the host code
static CUmodule module;
static struct {
    dim3 grid, block;
    size_t shared;
} pushed;

EXPORTED void **__cudaRegisterFatBinary(void *fatbin)
{
    if (cuInit(0) == CUDA_SUCCESS)
        cuModuleLoadData(&module, fatbin);
    return (void **)&module;
}

EXPORTED void __cudaRegisterFatBinaryEnd(void **handle)
{
}

EXPORTED void __cudaUnregisterFatBinary(void **handle)
{
}

EXPORTED char __cudaInitModule(void **handle)
{
    return 1;
}

EXPORTED void __cudaRegisterFunction(void **handle, const void *host, char *symbol)
{
    cuModuleGetFunction((CUfunction *)map_slot(&arena, &functions, &host, sizeof host), module,
                        symbol);
}

EXPORTED void __cudaRegisterVar(void **handle, const void *host, char *unused, const char *symbol)
{
    size_t size;
    cuModuleGetGlobal((CUdeviceptr *)map_slot(&arena, &variables, &host, sizeof host), &size,
                      module, symbol);
}

EXPORTED unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void *stream)
{
    pushed = (__typeof__(pushed)){grid, block, shared};
    return 0;
}

EXPORTED cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                                void **stream)
{
    *grid = pushed.grid, *block = pushed.block, *shared = pushed.shared, *stream = NULL;
    return cudaSuccess;
}

EXPORTED cudaError_t __cudaGetKernel(const void **kernel, const void *host)
{
    *kernel = host;
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *host, dim3 grid, dim3 block, void **arguments,
                             size_t shared, cudaStream_t stream)
{
    return (cudaError_t)cuLaunchKernel(map_find(&functions, &host, sizeof host), grid.x, grid.y,
                                       grid.z, block.x, block.y, block.z, shared, stream, arguments,
                                       NULL);
}

EXPORTED __typeof__(cudaLaunchKernel) __cudaLaunchKernel __attribute__((alias("cudaLaunchKernel")));

cudaError_t cudaMalloc(void **address, size_t size)
{
    return (cudaError_t)cuMemAlloc((CUdeviceptr *)address, size);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    return (cudaError_t)cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, size);
}

cudaError_t cudaMemcpyToSymbol(const void *host, const void *from, size_t size, size_t offset,
                               enum cudaMemcpyKind kind)
{
    return cudaMemcpy((char *)map_find(&variables, &host, sizeof host) + offset, from, size, kind);
}

cudaError_t cudaDeviceSynchronize(void)
{
    return (cudaError_t)cuCtxSynchronize();
}
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
