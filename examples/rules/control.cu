// A slow and a repaired kernel for each rule of arithmetic and control.
#include "example.h"
#include <cuda_fp16.h>

__global__ void double_promotion_slow(const float *in, float *out, int steps)
{
    float x = in[THREAD];
    for (int s = 0; s < steps; s++) x = 0.9 * x + 0.2;
    out[THREAD] = x;
}

__global__ void double_promotion_fast(const float *in, float *out, int steps)
{
    float x = in[THREAD];
    for (int s = 0; s < steps; s++) x = 0.9f * x + 0.2f;
    out[THREAD] = x;
}

__global__ void double_precision_slow(const double *in, double *out, int steps)
{
    double x = in[THREAD];
    for (int s = 0; s < steps; s++) x = 0.5 * (x + 2 / x);
    out[THREAD] = x;
}

__global__ void double_precision_fast(const float *in, float *out, int steps)
{
    float x = in[THREAD];
    for (int s = 0; s < steps; s++) x = 0.5f * (x + 2 / x);
    out[THREAD] = x;
}

__global__ void scalar_half_slow(const half *in, half *out)
{
    out[THREAD] = in[THREAD] + in[THREAD];
}

__global__ void scalar_half_fast(const half2 *in, half2 *out)
{
    out[THREAD] = in[THREAD] + in[THREAD];
}

__global__ void slow_math_slow(const float *in, float *out)
{
    float x = in[THREAD];
    for (int s = 0; s < 8; s++) x = sinf(x) + logf(x + 2);
    out[THREAD] = x;
}

__global__ void slow_math_fast(const float *in, float *out)
{
    float x = in[THREAD];
    for (int s = 0; s < 8; s++) x = __sinf(x) + __logf(x + 2);
    out[THREAD] = x;
}

__global__ void constant_argument_slow(float *out, unsigned base)
{
    unsigned sum = 0, rest = THREAD;
    for (int k = 0; k < 16; k++, rest = rest / base + k) sum += rest % base;
    out[THREAD] = sum;
}

template <unsigned Base> __global__ void constant_argument_fast(float *out)
{
    unsigned sum = 0, rest = THREAD;
    for (int k = 0; k < 16; k++, rest = rest / Base + k) sum += rest % Base;
    out[THREAD] = sum;
}

__device__ __forceinline__ float grow(float x, int steps)
{
    for (int s = 0; s < steps; s++) x = x * 0.99f + 0.02f;
    return x;
}

__device__ __forceinline__ float shrink(float x, int steps)
{
    for (int s = 0; s < steps; s++) x = x * x * 0.25f + 0.1f;
    return x;
}

__global__ void divergent_branch_slow(const float *in, float *out, int steps)
{
    if (THREAD % 2) out[THREAD] = grow(in[THREAD], steps);
    else out[THREAD] = shrink(in[THREAD], steps);
}

__global__ void divergent_branch_fast(const float *in, float *out, int steps)
{
    if (THREAD / 32 % 2) out[THREAD] = grow(in[THREAD], steps);
    else out[THREAD] = shrink(in[THREAD], steps);
}

__global__ void uneven_loop_slow(const float *in, const int *mixed_steps, float *out)
{
    out[THREAD] = grow(in[THREAD], mixed_steps[THREAD]);
}

__global__ void uneven_loop_fast(const float *in, const int *sorted_steps, float *out)
{
    out[THREAD] = grow(in[THREAD], sorted_steps[THREAD]);
}

__global__ void barrier_cost_slow(const float *in, float *out)
{
    __shared__ float values[256];
    values[threadIdx.x] = in[THREAD];
    __syncthreads();
    for (int turn = 0; turn < 8; turn++) {
        if (threadIdx.x / 32 == turn) values[threadIdx.x] = grow(values[threadIdx.x], 64);
        __syncthreads();
    }
    out[THREAD] = values[255 - threadIdx.x];
}

__global__ void barrier_cost_fast(const float *in, float *out)
{
    __shared__ float values[256];
    values[threadIdx.x] = grow(in[THREAD], 64);
    __syncthreads();
    out[THREAD] = values[255 - threadIdx.x];
}

__global__ void atomic_contention_slow(const double *in, double *total)
{
    atomicAdd(total, in[THREAD]);
}

__global__ void atomic_contention_fast(const double *in, double *total)
{
    double sum = in[THREAD];
    for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void cas_loop_slow(const float *in, float *bins)
{
    int *word = (int *)&bins[THREAD % 32768], seen = *word, expected;
    do {
        expected = seen;
        seen = atomicCAS(word, expected, __float_as_int(__int_as_float(expected) + in[THREAD]));
    } while (seen != expected);
}

__global__ void cas_loop_fast(const float *in, float *bins)
{
    atomicAdd(&bins[THREAD % 32768], in[THREAD]);
}

__global__ void debug_call_slow(const float *in, float *out)
{
    float x = in[THREAD];
    for (int s = 0; s < 32; s++) {
        x = x * 0.9f + 0.2f;
        if (x < 0) printf("thread %d: negative at step %d\n", THREAD, s);
    }
    out[THREAD] = x;
}

__global__ void debug_call_fast(const float *in, float *out)
{
    float x = in[THREAD];
    for (int s = 0; s < 32; s++) x = x * 0.9f + 0.2f;
    out[THREAD] = x;
}

int main()
{
    const int n = N / 8, blocks = n / 256;
    float *in = random_values(N / 4), *out = upload(std::vector<float>(N / 4));
    double *wide_in = random_values<double>(n), *wide_out = upload(std::vector<double>(n));
    // Every half from 1 to 2, as its bits.
    unsigned short *halves = random_values<unsigned short>(N, 0x3c00, 0x4000);
    unsigned short *doubled = upload(std::vector<unsigned short>(N));
    std::vector<int> mixed(n, 8), sorted(n, 8);
    for (int i = 0; i < n / 16; i++) mixed[16 * i] = sorted[i] = 512;
    int *mixed_steps = upload(mixed), *sorted_steps = upload(sorted);

    double_promotion_slow<<<blocks, 256>>>(in, out, 64);
    agree("double-promotion", take(out, n));
    double_promotion_fast<<<blocks, 256>>>(in, out, 64);
    agree("double-promotion", take(out, n));

    double_precision_slow<<<blocks, 256>>>(wide_in, wide_out, 24);
    agree("double-precision", take(wide_out, n));
    double_precision_fast<<<blocks, 256>>>(in, out, 24);
    agree("double-precision", take(out, n));

    scalar_half_slow<<<N / 256, 256>>>((half *)halves, (half *)doubled);
    agree("scalar-half", take(doubled, N));
    scalar_half_fast<<<N / 512, 256>>>((half2 *)halves, (half2 *)doubled);
    agree("scalar-half", take(doubled, N));

    slow_math_slow<<<2 * blocks, 256>>>(in, out);
    agree("slow-math", take(out, 2 * n));
    slow_math_fast<<<2 * blocks, 256>>>(in, out);
    agree("slow-math", take(out, 2 * n));

    constant_argument_slow<<<2 * blocks, 256>>>(out, 4);
    agree("constant-argument", take(out, 2 * n));
    constant_argument_fast<4><<<2 * blocks, 256>>>(out);
    agree("constant-argument", take(out, 2 * n));

    divergent_branch_slow<<<blocks, 256>>>(in, out, 192);
    agree("divergent-branch", take(out, n));
    divergent_branch_fast<<<blocks, 256>>>(in, out, 192);
    agree("divergent-branch", take(out, n));

    uneven_loop_slow<<<blocks, 256>>>(in, mixed_steps, out);
    agree("uneven-loop", take(out, n));
    uneven_loop_fast<<<blocks, 256>>>(in, sorted_steps, out);
    agree("uneven-loop", take(out, n));

    barrier_cost_slow<<<2 * blocks, 256>>>(in, out);
    agree("barrier-cost", take(out, 2 * n));
    barrier_cost_fast<<<2 * blocks, 256>>>(in, out);
    agree("barrier-cost", take(out, 2 * n));

    atomic_contention_slow<<<blocks, 256>>>(wide_in, wide_out);
    agree("atomic-contention", take(wide_out, 1));
    atomic_contention_fast<<<blocks, 256>>>(wide_in, wide_out);
    agree("atomic-contention", take(wide_out, 1));

    cas_loop_slow<<<2 * blocks, 256>>>(in, out);
    agree("cas-loop", take(out, 32768));
    cas_loop_fast<<<2 * blocks, 256>>>(in, out);
    agree("cas-loop", take(out, 32768));

    debug_call_slow<<<2 * blocks, 256>>>(in, out);
    agree("debug-call", take(out, 2 * n));
    debug_call_fast<<<2 * blocks, 256>>>(in, out);
    agree("debug-call", take(out, 2 * n));
}
