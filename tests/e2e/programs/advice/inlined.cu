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

int main()
{
    many_copies<<<132, 128>>>(random_values(132 * 128), 4);
    check(cudaDeviceSynchronize());
}
