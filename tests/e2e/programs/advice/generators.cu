// Ways to set cuRAND's generators up.
#include <curand_kernel.h>

#include "arithmetic.h"

__global__ void by_offset(float *out) // draws: generator-setup
{
    curandState state;
    curand_init(7, 0, THREAD * 4, &state);
    out[THREAD] = curand_normal(&state);
}

__global__ void in_a_loop(float *out) // draws: generator-setup
{
    for (int k = 0; k < 2; k++) {
        curandStateMRG32k3a state;
        curand_init(k, THREAD, 0, &state);
        out[THREAD] += curand_uniform(&state);
    }
}

__global__ void every_launch(curandState *states, int seed) // draws: generator-setup
{
    curand_init(seed, THREAD, 0, &states[THREAD]);
}

__global__ void by_seed(float *out) // draws:
{
    curandState state;
    curand_init(THREAD, 0, 0, &state);
    out[THREAD] = curand_uniform(&state);
}

int main()
{
    float *out = values(N);
    curandState *states;
    cudaMalloc(&states, 1024 * sizeof *states);
    by_offset<<<8, 128>>>(out);
    in_a_loop<<<8, 128>>>(out);
    for (int seed = 0; seed < 2; seed++) every_launch<<<8, 128>>>(states, seed);
    by_seed<<<8, 128>>>(out);
    return cudaDeviceSynchronize();
}
