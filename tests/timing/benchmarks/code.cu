// A loop of LENGTH multiply-adds, with few warps and with many. Under Nsight Compute, the launches
// of one round give the cost of code that comes from DRAM.
#include "timer.h"

template <int LENGTH> __global__ void loop(float *out, float rate, int rounds)
{
    float chains[16], sum = 0;
    for (int j = 0; j < 16; j++) chains[j] = threadIdx.x + j;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int k = 0; k < LENGTH / 16; k++) {
#pragma unroll
            for (int j = 0; j < 16; j++) chains[j] = fmaf(chains[j], rate, 1);
        }
    }
    for (int j = 0; j < 16; j++) sum += chains[j];
    out[THREAD] = sum;
}

template <int LENGTH> void time_length(float *out)
{
    for (int rounds : {1, 32})
        for (int blocks : {132, 264, 528, 2112})
            measure([&] { loop<LENGTH><<<blocks, 128>>>(out, 0.5f, rounds); },
                    "%d instructions, %d rounds, %d blocks", LENGTH, rounds, blocks);
}

template <int... LENGTHS> void time_lengths(float *out)
{
    (time_length<LENGTHS>(out), ...);
}

int main()
{
    time_lengths<256, 1024, 1792, 3072, 6144, 7680, 9216, 12288, 16384, 32768>(zeros<float>(1 << 20));
}
