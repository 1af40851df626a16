// What the programs about arithmetic, calls and local memory share. A kernel's comment names the
// rules of that kind which must warn of it.
#pragma once
#include <cstdint>
#include <cstdio>
#include <vector>

#define THREAD ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define ALL <<<N / 256, 256>>>

const int N = 1 << 19;

template <class T = float> T *values(size_t count, double low = 0.5, double high = 1.5)
{
    std::vector<T> host(count);
    for (size_t i = 0; i < count; i++)
        host[i] = (T)(low + (high - low) * (i * 40503 % 65536) / 65536);
    T *device;
    cudaMalloc(&device, count * sizeof(T));
    cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}
