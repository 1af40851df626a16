// Accesses by part of a warp, and those that ptxas merges, splits, predicates or moves.
#include "common.h"
// Each kernel tries one set of lanes on eight patterns of addresses. `zero` hides them from ptxas.
template <class T, bool Load> __device__ __forceinline__ void sweep(const T *in, T *out, unsigned lanes, int zero)
{
    __shared__ T tile[256];
    int t = threadIdx.x;
    for (int j = t; j < 256; j += 32) tile[j] = in[j];
    __syncthreads();
    const int index[8] = {t, 7, t / 2, t / 4, t % 2, t % 8, 2 * t, 8 * t};
#pragma unroll
    for (int p = 0; p < 8; p++) {
        int at = index[p] + zero * t;
        if (lanes >> t & 1) {
            if (Load) out[(blockIdx.x * 8 + p) * 32 + t] = tile[at];
            else tile[at] = in[at + 256];
        }
        __syncthreads();
    }
    if (!Load) out[TID] = tile[t];
}
#define MASKS(X, T, tag)                                                                        \
    X(tag##_one, T, 1u << 5) X(tag##_low_half, T, 0xffffu) X(tag##_even, T, 0x55555555u)        \
    X(tag##_two_quarters, T, 0x00ff00ffu) X(tag##_ragged, T, 0x9d3c0b61u)
#define ALL(X) MASKS(X, double, b8) MASKS(X, float4, b16) X(b4_ragged, float, 0x9d3c0b61u)
#define DEFINE(name, T, mask)                                                                              \
    KERNEL ld_##name(const T *in, T *out, unsigned lanes, int zero) { sweep<T, true>(in, out, lanes, zero); } \
    KERNEL st_##name(const T *in, T *out, unsigned lanes, int zero) { sweep<T, false>(in, out, lanes, zero); }
ALL(DEFINE)

KERNEL no_lane_loads(const float *in, float *out, int n) { float v = 1; if (TID >= n) v = in[TID]; out[TID] = v; }
KERNEL some_warps_load(const float *in, float *out, int n) { out[TID] = (TID & 64) && TID < n ? in[TID] : 2.0f; }
KERNEL unused_parts(const float4 *in, float *out) { float4 v = in[TID]; out[TID] = v.x + v.w; }
KERNEL used_middle(const float4 *in, float *out) { float4 v = in[TID]; out[TID] = v.y + v.z; }
KERNEL shared_neighbours(const float *in, float *out, int n)
{
    __shared__ float tile[1024];
    for (int j = threadIdx.x; j < 1024; j += blockDim.x) tile[j] = in[j];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < n; k++) sum += tile[k] * in[TID];
    out[TID] = sum + tile[4 * threadIdx.x] + tile[4 * threadIdx.x + 1] + tile[4 * threadIdx.x + 3];
}
KERNEL shared_tree(const float *in, float *out)
{
    __shared__ float part[256];
    part[threadIdx.x] = in[TID];
    __syncthreads();
    for (int s = blockDim.x / 2; s; s /= 2) {
        if (threadIdx.x < s) part[threadIdx.x] += part[threadIdx.x + s];
        __syncthreads();
    }
    if (!threadIdx.x) out[blockIdx.x] = part[0];
}
KERNEL through_generic(const float *in, float *out, int n)
{
    __shared__ float tile[512];
    tile[2 * threadIdx.x] = in[TID];
    __syncthreads();
    const float *volatile from = threadIdx.x % 128 < n ? tile : in;
    out[TID] = from[2 * threadIdx.x];
}
template <class T> __device__ __forceinline__ void local_array(const T *in, T *out, int spread)
{
    T item[16];
    for (int k = 0; k < 16; k++) item[(k + spread) % 16] = in[k * 32 + threadIdx.x % 32];
    if (threadIdx.x % 32 < 20) out[TID] = item[threadIdx.x * spread % 16];
}
KERNEL local_bytes(const char *in, char *out, int spread) { local_array(in, out, spread); }
KERNEL local_doubles(const double *in, double *out, int spread) { local_array(in, out, spread); }
KERNEL local_vectors(const float4 *in, float4 *out, int spread) { local_array(in, out, spread); }
KERNEL local_read_only(const float *in, float *out)
{
    float item[4] = {in[TID], in[TID + 1], in[TID + 2], in[TID + 3]};
    out[TID] = item[(int)(item[0] * 64) & 3];
}

int main()
{
    const int n = 4096, g = n / 256;
    float *in = random_values(4 * n + 4), *out = zeros(4 * n);
#define RUN(name, T, mask)                                                                          \
    ld_##name<<<4, 32>>>((const T *)in, (T *)out, mask, 0); checksum("ld_" #name, (unsigned *)out, n); \
    st_##name<<<4, 32>>>((const T *)in, (T *)out, mask, 0); checksum("st_" #name, (unsigned *)out, n);
    ALL(RUN)
    no_lane_loads<<<g, 256>>>(in, out, n);                 checksum("no_lane", out, n);
    some_warps_load<<<g, 256>>>(in, out, n);               checksum("some_warps", out, n);
    unused_parts<<<g, 256>>>((float4 *)in, out);           checksum("unused", out, n);
    used_middle<<<g, 256>>>((float4 *)in, out);            checksum("middle", out, n);
    shared_neighbours<<<g, 256>>>(in, out, 103);           checksum("neighbours", out, n);
    shared_tree<<<g, 256>>>(in, out);                      checksum("tree", out, n);
    through_generic<<<g, 256>>>(in, out, 48);              checksum("generic", out, n);
    local_read_only<<<g, 256>>>(in, out);                  checksum("read_only", out, n);
    local_bytes<<<g, 256>>>((char *)in, (char *)out, 3);   checksum("bytes", (unsigned *)out, n);
    local_doubles<<<g, 256>>>((double *)in, (double *)out, 3); checksum("doubles", (unsigned *)out, n);
    local_vectors<<<g, 256>>>((float4 *)in, (float4 *)out, 3); checksum("vectors", (unsigned *)out, n);
}
