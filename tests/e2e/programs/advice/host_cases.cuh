// The frame of the programs that test_host_advice.py runs. Each case is a function that does its
// work with a flaw, or repaired. The line at fault ends in a comment with the case's name.
//
//     program CASE [repaired]     prints a checksum, which is the same both ways
//     program                     on a GPU: prints every case's median time, both ways
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

#define THREAD ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define CASE(name) {#name, name}

const cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;
const int STREAMS = 8;

struct Case {
    const char *name;
    void (*run)(bool repaired);
};

// A case finds numbers in `x`, leaves its result there, and may use the rest as it likes.
static float *x, *y, *z, *sums, *pinned, *managed;
static cudaStream_t streams[STREAMS];

static double run_once(const Case &one, bool repaired, const std::vector<float> &numbers)
{
    cudaMemcpy(x, numbers.data(), numbers.size() * sizeof(float), UP);
    cudaDeviceSynchronize();
    auto start = std::chrono::steady_clock::now();
    one.run(repaired);
    cudaDeviceSynchronize();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

static double median_us(const Case &one, bool repaired, const std::vector<float> &numbers)
{
    std::vector<double> times(9);
    for (double &time : times) time = run_once(one, repaired, numbers);
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

static int run_cases(int argc, char **argv, int count, const std::vector<Case> &cases)
{
    std::vector<float> numbers(count);
    for (int i = 0; i < count; i++) numbers[i] = 0.5f + (i * 37 % 101) / 100.0f;
    for (float **buffer : {&x, &y, &z}) cudaMalloc(buffer, count * sizeof(float));
    cudaMalloc(&sums, 1 << 16);
    cudaMallocHost(&pinned, 1 << 16);
    cudaMallocManaged(&managed, 256);
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    for (const Case &one : cases) {
        if (argc > 1 && !strcmp(argv[1], one.name)) {
            run_once(one, argc > 2, numbers);
            cudaMemcpy(numbers.data(), x, count * sizeof(float), DOWN);
            double sum = 0;
            for (int i = 0; i < count; i++) sum += numbers[i] * (i % 251 + 1);
            printf("%.6e\n", sum);
        }
        if (argc == 1) {
            double flawed_us = median_us(one, false, numbers);
            printf("%s %.0f %.0f\n", one.name, flawed_us, median_us(one, true, numbers));
        }
    }
    return cudaGetLastError() != cudaSuccess;
}
