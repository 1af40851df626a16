// How long warps wait for memory, one pattern a kernel.
#include "../../truth/programs/common.h"
// N loads at a time from DRAM, named for the warps of an SM.
#define BATCH(name, N) KERNEL name(const float *in, float *out, int turns) { float s = 0; int all = gridDim.x * blockDim.x; \
    _Pragma("unroll 1") for (int i = 0; i < turns; i++) { float v[N]; \
        for (int k = 0; k < N; k++) v[k] = in[(i * N + k) * all + TID]; \
        for (int k = 0; k < N; k++) s += v[k]; } \
    out[TID] = s; }
BATCH(warps_1, 1) BATCH(warps_1_by_4, 4) BATCH(warps_1_by_16, 16) BATCH(warps_8, 1) BATCH(warps_8_by_4, 4)
BATCH(warps_32, 1) BATCH(warps_32_by_4, 4) BATCH(warps_64, 1) BATCH(warps_64_by_4, 4)
// The same, and a running sum is stored in the place of each.
#define IN_PLACE(name, N) KERNEL name(float *a, int turns) { float s = 0; int all = gridDim.x * blockDim.x; \
    _Pragma("unroll 1") for (int i = 0; i < turns; i++) { float v[N]; \
        for (int k = 0; k < N; k++) v[k] = a[(i * N + k) * all + TID]; \
        for (int k = 0; k < N; k++) s += v[k], a[(i * N + k) * all + TID] = s; } }
IN_PLACE(in_place, 1) IN_PLACE(in_place_by_4, 4) IN_PLACE(in_place_by_16, 16) IN_PLACE(in_place_32_warps, 1)
// Word by word through N arrays, whose misses come together unless `apart` shifts them.
#define WALK(name, N, apart) KERNEL name(const float *in, float *out, int turns) { float s = threadIdx.x; \
    _Pragma("unroll 1") for (int i = 0; i < turns; i++) { float v = 0; for (int k = 0; k < N; k++) v += in[k * apart + i]; s = s * 0.5f + v; } \
    out[TID] = s; }
WALK(one_array, 1, 0) WALK(four_arrays, 4, 65536) WALK(four_out_of_step, 4, 65538) WALK(four_arrays_everywhere, 4, 65536)
KERNEL own_rows(const float *in, float *out, int turns)
{
    float s = 0;
#pragma unroll 4
    for (int i = 0; i < turns; i++) s += in[TID * 1056 + i];
    out[TID] = s;
}
KERNEL chase_in_l1(const int *next, float *out, int hops)
{
    int at = 0;
#pragma unroll 1
    for (int h = 0; h < hops; h++) at = (next[at + threadIdx.x] + at * 5 + 7 * 32) & 31 * 32;
    out[TID] = at;
}
// One thread goes over a short row again and again: it only reads, stores elsewhere, or stores there.
#define ALONE(name, store) KERNEL name(int *row, int *other, int turns) { int best = 0; \
    for (int i = 0; i < turns; i++) _Pragma("unroll 1") for (int k = 0; k < 64; k++) { \
        best = max(best - 1, row[2 * k] + i); store; best = max(best, row[2 * k + 1]); store; } \
    other[0] = best; }
ALONE(alone_reading, asm volatile("" ::: "memory")) ALONE(alone_storing, other[k] = best) ALONE(alone_in_place, row[2 * k] = best / 2)
// One trip to L2 after another, in 1 MiB: a warp's line, a line for each lane, and an atomic for each.
#define HOPS(name, lane, hop) KERNEL name(int *next, float *out, int hops) { unsigned at = TID / 32 * 977 + lane * 7919; \
    _Pragma("unroll 1") for (int h = 0; h < hops; h++) { int *p = next + (at * 0x9e3779b1u >> 19) * 32 + threadIdx.x % 32; at = at * 5 + 1 + hop; } \
    out[TID] = at; }
HOPS(hop_lines, 0, __ldcg(p)) HOPS(hop_lanes, threadIdx.x, __ldcg(p)) HOPS(hop_atomic_lines, 0, atomicAnd(p, h)) HOPS(hop_atomic_lanes, threadIdx.x, atomicAnd(p, h))
HOPS(hop_and_store, threadIdx.x, (p[1 << 18] = h, __ldcg(p)))
// A row and a column of two matrices that L2 holds, with a root between the loads.
#define PRODUCT(name) KERNEL name(const float *a, const float *b, float *out, int n) { \
    int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x, width = gridDim.x * 16; float s = 0; \
    for (int k = 0; k < n; k++) s += sqrtf(1 + a[row * n + k] * b[k * width + column]); out[row * width + column] = s; }
PRODUCT(product_one_wave) PRODUCT(product_waves)
// Small blocks stream through keys, and look each up in a table that fits in L1.
KERNEL look_up(const unsigned *keys, const unsigned *table, float *out)
{
    unsigned at = keys[TID] + TID;
    for (int k = 0; k < 4; k++) at = (at + table[at * 0x9e3779b1u >> 18]) * 33 + k;
    if (at == 1) out[0] = 1;
}
// Load, meet, compute, meet; named for the blocks of an SM.
#define PHASES(name, N) KERNEL name(const float *in, float *out, int turns) { __shared__ float s[256]; float a = 0; \
    _Pragma("unroll 1") for (int i = 0; i < turns; i++) { s[threadIdx.x] = in[i * gridDim.x * 256 + TID]; __syncthreads(); \
        for (int k = 0; k < N; k++) a = a * 0.5f + s[threadIdx.x ^ k]; __syncthreads(); } out[TID] = a; }
PHASES(phases_1, 16) PHASES(phases_4, 16) PHASES(phases_8, 16) PHASES(phases_48, 16) PHASES(long_phases_4, 64)
// Only some warps load, and the others wait for them at the barrier.
#define SOME_LOAD(name, lanes, N) KERNEL name(const float *in, float *out, int turns) { __shared__ float s[256]; float a = 0; s[threadIdx.x] = 0; \
    _Pragma("unroll 1") for (int i = 0; i < turns; i++) { __syncthreads(); \
        if (threadIdx.x < lanes) { float v = 0; \
            _Pragma("unroll 1") for (int k = 0; k < N; k++) v += in[((i * N + k) * gridDim.x + blockIdx.x) * lanes + threadIdx.x]; \
            s[threadIdx.x] = v; } \
        __syncthreads(); for (int k = 0; k < 8; k++) a = a * 0.5f + s[threadIdx.x ^ k * 32]; } out[TID] = a; }
SOME_LOAD(half_load, 128, 1) SOME_LOAD(one_warp_loads, 32, 1) SOME_LOAD(one_warp_loops, 32, 8) SOME_LOAD(one_warp_loops_waves, 32, 4)
// A tile moves up through the planes of a cube, and fetches the rim of each plane between two barriers.
#define PLANES(name) KERNEL name(const float *__restrict__ in, float *__restrict__ out, int planes) { __shared__ float s[12][36]; \
    int x = threadIdx.x, y = threadIdx.y, width = gridDim.x * 32 + 32, plane = width * (gridDim.y * 8 + 4); \
    int at = (blockIdx.y * 8 + y + 2) * width + blockIdx.x * 32 + x + 32; float below = 0, here = 0, above = 0; \
    _Pragma("unroll 1") for (int z = 0; z < planes; z++, at += plane) { \
        below = here; here = above; above = in[at + plane]; __syncthreads(); \
        if (y < 2) s[y][x + 2] = in[at - 2 * width], s[y + 10][x + 2] = in[at + 8 * width]; \
        if (x < 2) s[y + 2][x] = in[at - 2], s[y + 2][x + 34] = in[at + 32]; \
        s[y + 2][x + 2] = here; __syncthreads(); \
        out[at] = below + above + s[y][x + 2] + s[y + 4][x + 2] + s[y + 2][x] + s[y + 2][x + 4]; } }
PLANES(planes_1) PLANES(planes_4)
// A fence for the block in each step, after a store to shared or to global memory.
#define FENCED(name, store) KERNEL name(float *out, int turns) { __shared__ float s[256]; s[threadIdx.x] = 0; \
    _Pragma("unroll 1") for (int i = 0; i < turns; i++) { store = s[threadIdx.x ^ 1] + 1; __threadfence_block(); } out[TID] = s[0]; }
FENCED(fenced_shared, s[threadIdx.x]) FENCED(fenced_global, out[i % 8 * 65536 + TID])
// Each tile takes off the product of two others, in a matrix whose rows are `width` apart.
#define TILE(name) KERNEL name(float *m, int width) { __shared__ float top[256], left[256]; \
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + 16 + y, column = blockIdx.x * 16 + 16 + x; float s = 0; \
    top[y * 16 + x] = m[y * width + column]; left[y * 16 + x] = m[row * width + x]; __syncthreads(); \
    for (int k = 0; k < 16; k++) s += left[y * 16 + k] * top[k * 16 + x]; m[row * width + column] -= s; }
TILE(tiles_even) TILE(tiles_padded)
int main()
{
    float *in = zeros(1 << 26), *out = zeros(1 << 21);
#define WIDE(name, warps, ...) name<<<132 * ((warps + 7) / 8), warps < 8 ? warps * 32 : 256>>>(in, __VA_ARGS__)
    WIDE(warps_1, 1, out, 128); WIDE(warps_1_by_4, 1, out, 128); WIDE(warps_1_by_16, 1, out, 64); WIDE(warps_8, 8, out, 128);
    WIDE(warps_8_by_4, 8, out, 64); WIDE(warps_32, 32, out, 64); WIDE(warps_32_by_4, 32, out, 64); WIDE(warps_64, 64, out, 64);
    WIDE(warps_64_by_4, 64, out, 32);
    in_place<<<8, 128>>>(in, 256); in_place_by_4<<<8, 128>>>(in, 256); in_place_by_16<<<8, 128>>>(in, 128); WIDE(in_place_32_warps, 32, 128);
    one_array<<<1, 32>>>(in, out, 2048); four_arrays<<<4, 256>>>(in, out, 2048); four_out_of_step<<<1, 32>>>(in, out, 2048);
    WIDE(four_arrays_everywhere, 16, out, 1024); own_rows<<<1, 32>>>(in, out, 1024); chase_in_l1<<<1, 32>>>((int *)in, out, 4096);
#define ONE_THREAD(name) name<<<1, 1>>>((int *)in, (int *)out, 16)
    ONE_THREAD(alone_reading); ONE_THREAD(alone_storing); ONE_THREAD(alone_in_place);
#define HOP(name) name<<<64, 64>>>((int *)in, out, 1024)
    HOP(hop_lines); HOP(hop_lanes); HOP(hop_atomic_lines); HOP(hop_atomic_lanes); HOP(hop_and_store);
    product_one_wave<<<dim3(32, 32), dim3(16, 16)>>>(in, in + (1 << 22), out, 256);
    product_waves<<<dim3(96, 48), dim3(16, 16)>>>(in, in + (1 << 22), out, 128);
    look_up<<<1 << 16, 8>>>((unsigned *)in, zeros<unsigned>(1 << 14), out);
    WIDE(phases_1, 8, out, 64); WIDE(phases_4, 32, out, 64); WIDE(phases_8, 64, out, 32); WIDE(phases_48, 384, out, 4); WIDE(long_phases_4, 32, out, 32);
    WIDE(half_load, 8, out, 64); WIDE(one_warp_loads, 16, out, 64); WIDE(one_warp_loops, 8, out, 8); WIDE(one_warp_loops_waves, 384, out, 2);
    planes_1<<<dim3(6, 22), dim3(32, 8)>>>(in, in + (1 << 25), 96); planes_4<<<dim3(12, 44), dim3(32, 8)>>>(in, in + (1 << 25), 64);
    fenced_shared<<<132, 256>>>(out, 512); fenced_global<<<132, 256>>>(out, 256);
    tiles_even<<<dim3(255, 127), dim3(16, 16)>>>(in, 8192); tiles_padded<<<dim3(255, 127), dim3(16, 16)>>>(in, 8192 + 96);
    checksum("out", out, 16);
}
