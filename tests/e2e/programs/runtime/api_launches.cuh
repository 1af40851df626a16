#include <cooperative_groups.h>

struct Mixed { char tag; double weight; short counts[3]; };
__global__ void unpack(char first, Mixed mixed, int *out) { *out = first + mixed.tag + (int)mixed.weight + mixed.counts[2]; }
__global__ void __launch_bounds__(64) bounded(int *out)
{
    __shared__ int fixed[256];
    extern __shared__ int dynamic[];
    fixed[TID] = dynamic[TID] = TID;
    __syncthreads();
    out[TID] = fixed[31 - TID] + dynamic[31 - TID];
}
__global__ void rotate(int *values, int rounds)
{
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    for (int round = 0; round < rounds; round++) {
        int next = values[(TID + 32) % grid.size()];
        grid.sync();
        values[TID] = next;
        grid.sync();
    }
}

#if CUDART_VERSION >= 13000
static const cudaError_t bad_shape = cudaErrorInvalidValue;
#else
static const cudaError_t bad_shape = cudaErrorInvalidConfiguration;
#endif

CASE(ways_to_launch)
{
    int *values = upload(sequence(32)), amount = 2;
    void *arguments[] = {&values, &amount};
    cudaLaunchAttribute priority = {cudaLaunchAttributePriority};
    cudaLaunchConfig_t config = {1, 32, 0, 0, &priority, 1};
    OK(cudaLaunchKernel((void *)add, 1, 32, arguments));
    OK(cudaLaunchKernelEx(&config, scale, values, 10));
    unpack<<<1, 1>>>(1, Mixed{2, 30.0, {0, 0, 400}}, values);
    std::vector<int> result = download(values, 32);
    EXPECT(result[0] == 433 && result[1] == 30);
}

CASE(bad_launches)
{
    int *values = upload(sequence(32));
    add<<<0, 32>>>(values, 1);
    FAILS(bad_shape, cudaGetLastError());
    add<<<1, 1025>>>(values, 1);
    OK(cudaDeviceSynchronize()); // not sticky
    FAILS(bad_shape, cudaGetLastError());
    add<<<dim3(1, 65536), 32>>>(values, 1);
    FAILS(bad_shape, cudaGetLastError());
    bounded<<<1, 128, 128>>>(values);
    FAILS(cudaErrorInvalidValue, cudaGetLastError());
    bounded<<<1, 32, 48 << 10>>>(values);
    FAILS(cudaErrorInvalidValue, cudaGetLastError());
    FAILS(cudaErrorInvalidDeviceFunction, cudaLaunchKernel((const void *)nullptr, 1, 1, nullptr, 0, 0));
    EXPECT(download(values, 32) == sequence(32));
    FAILS(cudaErrorInvalidValue, cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    OK(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 60 << 10));
    bounded<<<1, 32, 60 << 10>>>(values);
    EXPECT(download(values, 32)[0] == 62);
}

CASE(cooperative_launch)
{
    int *values = upload(sequence(20 * 32)), rounds = 3;
    void *arguments[] = {&values, &rounds};
    OK(cudaLaunchCooperativeKernel((void *)rotate, 20, 32, arguments));
    std::vector<int> result = download(values, 20 * 32);
    EXPECT(result[0] == 96 && result[639] == 95);
    FAILS(cudaErrorCooperativeLaunchTooLarge, cudaLaunchCooperativeKernel((void *)rotate, 100000, 32, arguments));
}

CASE(properties_and_occupancy)
{
    cudaDeviceProp device;
    cudaFuncAttributes kernel;
    int value, blocks, grid, block;
    size_t limit;
    OK(cudaGetDeviceProperties(&device, 0));
    EXPECT(strstr(device.name, "H100") && device.major == 9 && device.minor == 0);
    EXPECT(device.warpSize == 32 && device.multiProcessorCount == 132 && device.maxThreadsDim[2] == 64);
    EXPECT(device.totalGlobalMem >> 30 >= 79 && device.sharedMemPerBlock == 48 << 10);
    EXPECT(device.l2CacheSize == 50 << 20 && device.sharedMemPerBlockOptin == 227 << 10);
    EXPECT(device.maxBlocksPerMultiProcessor == 32 && device.reservedSharedMemPerBlock == 1024);
    EXPECT(device.cooperativeLaunch && device.memoryPoolsSupported && device.maxSurfaceCubemap == 32768);
    OK(cudaDeviceGetAttribute(&value, cudaDevAttrMaxSharedMemoryPerMultiprocessor, 0));
    EXPECT(value == 228 << 10 && device.sharedMemPerMultiprocessor == (size_t)value);
    FAILS(cudaErrorInvalidValue, cudaDeviceGetAttribute(&value, (cudaDeviceAttr)9999, 0));
    FAILS(cudaErrorInvalidDevice, cudaGetDeviceProperties(&device, 99));
    OK(cudaRuntimeGetVersion(&value));
    EXPECT(value / 1000 == CUDART_VERSION / 1000);
    OK(cudaFuncGetAttributes(&kernel, bounded));
    EXPECT(kernel.maxThreadsPerBlock == 64 && kernel.sharedSizeBytes == 1024 && kernel.numRegs > 0);
    EXPECT(kernel.ptxVersion == 90 && kernel.binaryVersion == 90);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 0));
    EXPECT(blocks == 8);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 32, 40 << 10));
    EXPECT(blocks == 5);
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
    EXPECT(grid == 264 && block == 1024);
    OK(cudaOccupancyAvailableDynamicSMemPerBlock(&limit, add, 8, 128));
    EXPECT(limit >= 27 << 10 && limit <= 29 << 10);
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    OK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    EXPECT(limit == 4096);
    EXPECT(!strcmp(cudaGetErrorName(cudaErrorNotReady), "cudaErrorNotReady"));
    EXPECT(!strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));
}

CASE(device_reset)
{
    int *values = upload(sequence(32)), first = 77;
    OK(cudaMemcpyToSymbol(table, &first, 4));
    OK(cudaDeviceReset());
    FAILS(cudaErrorInvalidValue, cudaFree(values));
    OK(cudaMemcpyFromSymbol(&first, table, 4));
    values = upload(sequence(32));
    add<<<1, 32>>>(values, 1);
    EXPECT(first == 1 && download(values, 32) == sequence(32, 1));
}
