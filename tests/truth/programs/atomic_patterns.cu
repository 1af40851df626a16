// Atomics on shared and global memory, by type and by how lanes meet on addresses.
#include "common.h"
#include <cuda_fp16.h>
template <class T, class Update> __device__ __forceinline__ void in_shared(const int *in, float *out, int index, Update update)
{
    __shared__ T bin[1024];
    for (int j = threadIdx.x; j < 1024; j += 32) bin[j] = 0;
    __syncthreads();
    update(&bin[index], (T)(in[TID] & 7));
    __syncthreads();
    out[TID] = bin[threadIdx.x];
}
#define SHARED(name, T, index, call) \
    KERNEL name(const int *in, float *out) { int t = threadIdx.x; (void)t; in_shared<T>(in, out, index, [&](T *at, T v) { call; }); }
#define ALL(X)                                                           \
    X(int_distinct, int, t, atomicAdd(at, v))                            \
    X(int_one_bank, int, 32 * t, atomicAdd(at, v))                       \
    X(int_four_bins, int, t % 4, atomicAdd(at, v))                       \
    X(int_random, int, in[TID] & 255, atomicAdd(at, v))                  \
    X(int_one_bin, int, 0 * t, atomicAdd(at, v))                         \
    X(count_random, int, in[TID] & 255, atomicAdd(at, 1))                \
    X(count_four_bins, int, t % 4, atomicAdd(at, 1))                     \
    X(max_four_bins, int, t % 4, atomicMax(at, v))                       \
    X(float_distinct, float, t, atomicAdd(at, v))                        \
    X(float_four_bins, float, t % 4, atomicAdd(at, v))                   \
    X(float_random, float, in[TID] & 255, atomicAdd(at, v))              \
    X(double_distinct, double, t, atomicAdd(at, v))                      \
    X(double_four_bins, double, t % 4, atomicAdd(at, v))                 \
    X(long_four_bins, unsigned long long, t % 4, atomicAdd(at, v))
ALL(SHARED)
KERNEL global_random(const int *in, int *bins) { atomicAdd(&bins[in[TID] & 255], 1); }
KERNEL global_some_lanes(const int *in, int *bins) { if (in[TID] & 1) atomicAdd(bins, in[TID] & 3); }
KERNEL global_ticket(const int *in, int *bins) { if (atomicAdd(bins + 1, 1) < 0) bins[2] = in[TID]; }
KERNEL global_max(const int *in, int *bins) { atomicMax(bins + 3, in[TID] & 1023); }
KERNEL global_half(__half *sums) { atomicAdd(&sums[TID], __float2half(1)); }

int main()
{
    const int n = 2048;
    int *in = random_values<int>(n, 0, 1 << 20), *bins = zeros<int>(256);
    float *out = zeros(n);
#define RUN(name, ...) name<<<n / 32, 32>>>(in, out); checksum(#name, out, n);
    ALL(RUN)
    global_random<<<n / 256, 256>>>(in, bins);
    global_some_lanes<<<n / 256, 256>>>(in, bins);
    global_ticket<<<n / 256, 256>>>(in, bins);
    global_max<<<n / 256, 256>>>(in, bins);
    checksum("global", bins, 256);
    unsigned short *halves = zeros<unsigned short>(n);
    global_half<<<n / 256, 256>>>((__half *)halves);
    checksum("half", halves, n);
}
