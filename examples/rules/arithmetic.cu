// Examples for the rules about division, parameters, generators and calls.
#include "example.h"

#include <curand_kernel.h>

template <class Index> struct View { Index size[4], stride[4]; };

__global__ void integer_division_slow(const float *in, float *out, View<long long> view)
{
    long long rest = THREAD, at = 0;
    for (int d = 0; d < 4; rest /= view.size[d++]) at += rest % view.size[d] * view.stride[d];
    out[THREAD] = in[at];
}

__global__ void integer_division_fast(const float *in, float *out, View<unsigned> view)
{
    unsigned rest = THREAD, at = 0;
    for (int d = 0; d < 4; rest /= view.size[d++]) at += rest % view.size[d] * view.stride[d];
    out[THREAD] = in[at];
}

struct Gains { float of_band[48]; };

__device__ __noinline__ float gain(const Gains &gains, int band) { return gains.of_band[band]; }

__global__ void parameter_copy_slow(const float *in, float *out, Gains gains)
{
    out[THREAD] = in[THREAD] * gain(gains, blockIdx.x % 48);
}

__global__ void parameter_copy_fast(const float *in, float *out, const __grid_constant__ Gains gains)
{
    out[THREAD] = in[THREAD] * gain(gains, blockIdx.x % 48);
}

__global__ void generator_setup_slow(float *out, int n, int seed)
{
    curandState state;
    curand_init(seed, THREAD, 0, &state);
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) out[i] = 8 + curand_uniform(&state);
}

__global__ void generator_setup_fast(float *out, int n, int seed)
{
    curandStatePhilox4_32_10_t state;
    curand_init(seed, THREAD, 0, &state);
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) out[i] = 8 + curand_uniform(&state);
}

__device__ __noinline__ float relax_called(float x, float goal) { return 0.9f * x + goal; }
__device__ __forceinline__ float relax_inlined(float x, float goal) { return 0.9f * x + goal; }

__global__ void call_overhead_slow(const float *in, float *out)
{
    float x = 0, goal = in[THREAD];
    for (int s = 0; s < 64; s++) x = relax_called(x, goal);
    out[THREAD] = x;
}

__global__ void call_overhead_fast(const float *in, float *out)
{
    float x = 0, goal = in[THREAD];
    for (int s = 0; s < 64; s++) x = relax_inlined(x, goal);
    out[THREAD] = x;
}

int main()
{
    const int n = N / 8, blocks = n / 256;
    float *in = random_values(n), *out = upload(std::vector<float>(4 * n));

    integer_division_slow<<<4 * blocks, 256>>>(in, out, {{128, 16, 32, 32}, {1, 4096, 128, 0}});
    agree("integer-division", take(out, 4 * n));
    integer_division_fast<<<4 * blocks, 256>>>(in, out, {{128, 16, 32, 32}, {1, 4096, 128, 0}});
    agree("integer-division", take(out, 4 * n));

    Gains gains;
    for (float &value : gains.of_band) value = 1 + next_random() % 8;
    parameter_copy_slow<<<blocks, 256>>>(in, out, gains);
    agree("parameter-copy", take(out, n));
    parameter_copy_fast<<<blocks, 256>>>(in, out, gains);
    agree("parameter-copy", take(out, n));

    // The two generators give other numbers, with the same mean.
    generator_setup_slow<<<132, 128>>>(out, n / 4, 7);
    agree("generator-setup", take(out, n));
    generator_setup_fast<<<132, 128>>>(out, n / 4, 7);
    agree("generator-setup", take(out, n));

    call_overhead_slow<<<blocks, 256>>>(in, out);
    agree("call-overhead", take(out, n));
    call_overhead_fast<<<blocks, 256>>>(in, out);
    agree("call-overhead", take(out, n));
}
