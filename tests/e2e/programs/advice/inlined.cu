// Code that overflows the instruction cache because one function is inlined many times.
#include "../../../../examples/rules/example.h"

__device__ __forceinline__ float wave(float x, float rate)
{
    const float a = x * rate + 1, b = x * x + rate, c = a * b - 3; // the inlined function
    return __fdividef(a * a + c, b * b + 2) * (c * c * 0.001f + a * 0.01f) + __expf(-b * b) * (a - b);
}

template <int COUNT> __device__ __forceinline__ float waves(float x, float rate)
{
    if constexpr (COUNT == 1) {
        return wave(x, rate);
    } else {
        x = waves<COUNT / 2>(x, rate);
        return waves<COUNT / 2>(x, rate + COUNT * 0.001f);
    }
}

__global__ void many_copies(float *values, int rounds)
{
    float x = values[THREAD], y = x + 1;
    for (int round = 0; round < rounds; round++) {
        x = waves<256>(x, 0.1f);
        y = waves<256>(y, 0.2f);
    }
    values[THREAD] = x + y;
}

template <int COUNT> __device__ __forceinline__ void repeat(float *state, float rate)
{
    if constexpr (COUNT == 1) {
        for (int k = 0; k < 8; k++) state[k] = state[k] * rate + state[(k + 3) % 8];
    } else {
        repeat<COUNT / 2>(state, rate), repeat<COUNT / 2>(state, rate);
    }
}

__global__ void by_recursion(float *values, int rounds)
{
    float state[8] = {0, 1, 2, 3, 4, 5, 6, 7}, rate = values[THREAD];
    for (int round = 0; round < rounds; round++) repeat<512>(state, rate);
    values[THREAD] = state[0];
}

int main()
{
    many_copies<<<132, 128>>>(random_values(132 * 128), 4);
    by_recursion<<<132, 128>>>(random_values(132 * 128), 4);
    check(cudaDeviceSynchronize());
}
