// Loads, stores and atomics in mapped host memory, by size and stride.
#include "timer.h"

#include <cstring>

const unsigned WORDS = 1 << 25;

__global__ void load(const int *in, int *out, unsigned stride, unsigned words)
{
    if (in[THREAD * stride % words] == 77) *out = 1;
}

__global__ void store(int *out, unsigned stride)
{
    out[THREAD * stride] = 0;
}

__global__ void copy(const int *in, int *out)
{
    out[THREAD] = in[THREAD];
}

__global__ void chase(const int *in, int *out, int steps)
{
    int at = 0;
    for (int step = 0; step < steps; step++) at += in[at] + 1024;
    *out = at;
}

__global__ void add(int *out, unsigned stride)
{
    atomicAdd(&out[THREAD * stride], THREAD % 4);
}

int main()
{
    int *host, *device = zeros<int>(1);
    cudaMallocHost(&host, WORDS * sizeof(int));
    memset(host, 0, WORDS * sizeof(int));
    for (int blocks : {1024, 4096, 32768}) {
        measure([&] { load<<<blocks, 256>>>(host, device, 1, WORDS); }, "loads, %d blocks", blocks);
        measure([&] { store<<<blocks, 256>>>(host, 1); }, "stores, %d blocks", blocks);
    }
    for (int stride : {2, 8, 16, 32}) {
        measure([&] { load<<<1024, 256>>>(host, device, stride, WORDS); }, "loads, 1024 blocks, stride %d", stride);
        measure([&] { store<<<1024, 256>>>(host, stride); }, "stores, 1024 blocks, stride %d", stride);
    }
    for (int words : {256, 1 << 14, 1 << 18})
        measure([&] { load<<<16384, 256>>>(host, device, 1, words); }, "loads, 16384 blocks, of %d words", words);
    measure([&] { copy<<<16384, 256>>>(host, host + WORDS / 2); }, "loads and stores, %d blocks", 16384);
    measure([&] { chase<<<1, 1>>>(host, device, 1000); }, "%d dependent loads", 1000);
    for (int stride : {0, 1, 32})
        measure([&] { add<<<64, 256>>>(host, stride); }, "atomics, 64 blocks, stride %d", stride);
}
