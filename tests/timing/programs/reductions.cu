// Reductions, scans and histograms: barriers, shuffles, and atomics in shared and global memory.
#include "../../truth/programs/common.h"
#define TREE(name, size, loop) KERNEL name(const float *in, float *out) \
    { __shared__ float s[size]; int t = threadIdx.x; s[t] = in[TID]; __syncthreads(); loop if (!t) out[blockIdx.x] = s[0]; }
#define HALVING for (int d = blockDim.x / 2; d; d /= 2) { if (t < d) s[t] += s[t + d]; __syncthreads(); }
TREE(tree_modulo, 256, for (int d = 1; d < blockDim.x; d *= 2) { if (t % (2 * d) == 0) s[t] += s[t + d]; __syncthreads(); })
TREE(tree_strided, 256, for (int d = 1; d < blockDim.x; d *= 2) { int i = 2 * d * t; if (i < blockDim.x) s[i] += s[i + d]; __syncthreads(); })
TREE(tree_halving, 256, HALVING)
TREE(tree_1024, 1024, HALVING)
KERNEL sum_shuffle(const float *in, float *out, int n)
{
    float v = 0;
    for (int i = TID; i < n; i += gridDim.x * blockDim.x) v += in[i];
    for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);
    if (threadIdx.x % 32 == 0) out[TID / 32] = v;
}
KERNEL sum_by_one(const float *in, float *out)
{
    __shared__ float s[256];
    s[threadIdx.x] = in[TID];
    __syncthreads();
    if (threadIdx.x) return;
    float v = 0;
    for (int i = 0; i < blockDim.x; i++) v += s[i];
    out[blockIdx.x] = v;
}
KERNEL sum_shared_atomic(const float *in, float *out)
{
    __shared__ float s;
    if (!threadIdx.x) s = 0;
    __syncthreads();
    atomicAdd(&s, floorf(in[TID] * 4));
    __syncthreads();
    if (!threadIdx.x) out[blockIdx.x] = s;
}
KERNEL scan_doubling(const float *in, float *out)
{
    __shared__ float s[512];
    int t = threadIdx.x;
    s[t] = in[TID];
    for (int d = 1; d < 512; d *= 2) {
        __syncthreads();
        float v = t >= d ? s[t - d] : 0;
        __syncthreads();
        s[t] += v;
    }
    out[TID] = s[t];
}
KERNEL uneven_phases(const float *in, float *out, int steps)
{
    __shared__ float s[256];
    float x = in[TID];
    for (int phase = 0; phase < 8; phase++) {
        for (int i = 0; i < (threadIdx.x / 32 == phase ? steps : 4); i++) x = x * 0.99f + 0.01f;
        s[threadIdx.x] = x;
        __syncthreads();
        x += s[255 - threadIdx.x];
        __syncthreads();
    }
    out[TID] = x;
}
#define BIN(count) ((int)(in[i] * 1048576) & ((count) - 1))
#define GLOBAL_BINS(name, count) KERNEL name(const float *in, int *bins) { int i = TID; atomicAdd(&bins[BIN(count)], 1); }
GLOBAL_BINS(bins_16, 16)
GLOBAL_BINS(bins_256, 256)
GLOBAL_BINS(bins_4096, 4096)
GLOBAL_BINS(bins_million, 1 << 20)
#define SHARED_BINS(name, T, count) KERNEL name(const float *in, T *bins, int n) { \
    __shared__ T s[256]; s[threadIdx.x] = 0; __syncthreads(); \
    for (int i = TID; i < n; i += gridDim.x * blockDim.x) atomicAdd(&s[BIN(count)], (T)1); \
    __syncthreads(); atomicAdd(&bins[threadIdx.x], s[threadIdx.x]); }
SHARED_BINS(shared_bins, int, 256)
SHARED_BINS(shared_float_bins, float, 256)
SHARED_BINS(shared_float_few, float, 8)
KERNEL compact(const float *in, int *count, float *out) { float x = in[TID]; if (x > 1) out[atomicAdd(count, 1)] = x; }
KERNEL cas_product(const float *in, float *a)
{
    int *word = (int *)&a[TID % 65536], seen = *word, expected;
    do { expected = seen; seen = atomicCAS(word, expected, __float_as_int(__int_as_float(expected) + floorf(in[TID] * 4))); } while (seen != expected);
}
KERNEL cas_alone(float *a)
{
    int *word = (int *)&a[TID], seen = *word, expected;
    do { expected = seen; seen = atomicCAS(word, expected, __float_as_int(__int_as_float(expected) + 1)); } while (seen != expected);
}
KERNEL cas_crowded(float *a)
{
    int *word = (int *)&a[TID % 1024], seen = *word, expected;
    do { expected = seen; seen = atomicCAS(word, expected, __float_as_int(__int_as_float(expected) + 1)); } while (seen != expected);
}
int main()
{
    const int n = 1 << 22, g = n / 256;
    float *in = random_values(2 * n), *out = zeros(n), *sums = zeros(n);
    int *bins = zeros<int>(1 << 20), *count = zeros<int>(1);
    tree_modulo<<<g, 256>>>(in, out);
    tree_strided<<<g, 256>>>(in, out);
    tree_halving<<<g, 256>>>(in, out);
    tree_1024<<<g / 4, 1024>>>(in, out);
    sum_shuffle<<<1024, 256>>>(in, out, 2 * n);
    sum_by_one<<<g, 256>>>(in, out);
    sum_shared_atomic<<<g / 4, 256>>>(in, out);
    scan_doubling<<<g / 2, 512>>>(in, out);
    uneven_phases<<<2048, 256>>>(in, out, 512);
    checksum("sums", out, n);
    bins_16<<<g / 4, 256>>>(in, bins);
    bins_256<<<g / 4, 256>>>(in, bins);
    bins_4096<<<g / 4, 256>>>(in, bins);
    bins_million<<<g / 2, 256>>>(in, bins);
    shared_bins<<<528, 256>>>(in, bins, 2 * n);
    compact<<<g / 2, 256>>>(in, count, out);
    checksum("bins", bins, 1 << 20);
    shared_float_bins<<<528, 256>>>(in, sums, n);
    shared_float_few<<<528, 256>>>(in, sums, n / 2);
    cas_product<<<g / 4, 256>>>(in, sums);
    cas_alone<<<g, 256>>>(sums);
    cas_crowded<<<256, 256>>>(sums);
    checksum("floats", sums, n);
}
