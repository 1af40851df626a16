// What only the driver's own calls can do, for run --gpu. The argument names one of the parts.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>
#include <vector>

// Bound at run time, so that building needs no driver.
template <typename... Arguments> void call(const char *name, Arguments... arguments)
{
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    if (int result = ((int (*)(Arguments...))function)(arguments...))
        exit(printf("%s gave %d\n", name, result));
}

const int threads = 256, chunks = 6;

// Each block reads its indices from another chunk, and each chunk's indices have another stride.
__global__ void across(const int *order, size_t chunk_items, const float *in, float *out)
{
    int chunk = blockIdx.x < 2 ? blockIdx.x - 1 : chunks - 2;
    out[blockIdx.x * threads + threadIdx.x] = in[order[chunk * (long)chunk_items + threadIdx.x]];
}

// Chunks 0, 1 and 5 are in use, 2 is unmapped again, 3 has no access, and 4 was never mapped.
void mapped(float *in, float *out)
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t size, none = 0;
    CUdeviceptr start;
    call("cuMemGetAllocationGranularity", &size, &properties, 0);
    call("cuMemAddressReserve", &start, 100 * size, none, none, none);
    for (int chunk : {5, 0, 1, 2, 3}) {
        CUmemGenericAllocationHandle handle;
        call("cuMemCreate", &handle, size, &properties, none);
        call("cuMemMap", start + chunk * size, size, none, handle, none);
        if (chunk == 3)
            continue;
        call("cuMemSetAccess", start + chunk * size, size, &access, size_t(1));
        std::vector<int> order(threads);
        for (int i = 0; i < threads; i++)
            order[i] = i * (chunk == 5 ? 8 : chunk + 1);
        cudaMemcpy((void *)(start + chunk * size), order.data(), 4 * threads, cudaMemcpyHostToDevice);
    }
    call("cuMemUnmap", start + 2 * size, size);
    across<<<3, threads>>>((int *)(start + size), size / 4, in, out);
}

// A second context on the one card stands for a second card.
void peer(float *in)
{
    CUcontext first, second;
    CUdeviceptr there;
    size_t size = 1 << 20;
    call("cuCtxGetCurrent", &first);
    call("cuCtxCreate_v2", &second, 0, 0);
    call("cuMemAlloc_v2", &there, size);
    call("cuCtxSetCurrent", first);
    call("cuMemcpyPeer", there, second, in, first, size);
    call("cuMemcpyPeerAsync", in, first, there, second, size / 2, nullptr);
}

__global__ void clear(float *out)
{
    out[threadIdx.x] = 0;
}

int main(int, char **arguments)
{
    float *in, *out;
    cudaMalloc(&in, 1 << 20);
    cudaMalloc(&out, 1 << 20);
    for (int i = 0; i < 4; i++)
        clear<<<1, threads>>>(out);
    if (!strcmp(arguments[1], "mapped"))
        mapped(in, out);
    if (!strcmp(arguments[1], "peer"))
        peer(in);
    if (!strcmp(arguments[1], "refused"))
        clear<<<1, 2048>>>(out);
    if (!strcmp(arguments[1], "empty"))
        clear<<<0, 32>>>(out);
    printf("%d\n", cudaDeviceSynchronize());
}
