// What the benchmarks share. Each prints a line for each case: its label, and microseconds.
#pragma once
#include <cstdio>

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

__device__ inline unsigned scatter(unsigned x)
{
    x *= 2654435761u;
    x = (x ^ x >> 15) * 2246822519u;
    return x ^ x >> 13;
}

template <class T> T *zeros(size_t count)
{
    T *device;
    cudaMalloc(&device, count * sizeof(T));
    cudaMemset(device, 0, count * sizeof(T));
    return device;
}

// Times the last of three runs with events, which add about 4 us.
template <class Work, class... Values> void measure(Work work, const char *label, Values... values)
{
    cudaEvent_t start, end;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    float ms = 0;
    for (int run = 0; run < 3; run++) {
        cudaEventRecord(start);
        work();
        cudaEventRecord(end);
        cudaEventSynchronize(end);
        cudaEventElapsedTime(&ms, start, end);
    }
    printf(label, values...);
    printf(": %.1f\n", ms * 1e3);
}
