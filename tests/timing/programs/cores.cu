// What an SM's schedulers, registers and pipes do, one thing a kernel.
#include "../../truth/programs/common.h"
__device__ void work(float *out, int turns)
{
    float a[8];
    for (int k = 0; k < 8; k++) a[k] = threadIdx.x + k;
#pragma unroll 4
    for (int i = 0; i < turns; i++)
        for (int k = 0; k < 8; k++) a[k] = a[k] * 0.999f + 0.5f;
    out[TID] = a[0] + a[1] + a[2] + a[3] + a[4] + a[5] + a[6] + a[7];
}
// By the warps of an SM, which its four schedulers may not share evenly.
#define EVEN(name) KERNEL name(float *out, int turns) { work(out, turns); }
EVEN(warps_4) EVEN(warps_5) EVEN(warps_8) EVEN(warps_10) EVEN(warps_16) EVEN(warps_18) EVEN(warps_32) EVEN(warps_32_long)
// The first warp of every block does not land on the same scheduler.
KERNEL first_warp(float *out, int turns) { if (threadIdx.x < 32) work(out, turns); __syncthreads(); out[TID] += 1; }
KERNEL falling(float *out, int turns) { work(out, turns * (4 - threadIdx.x / 32)); __syncthreads(); out[TID] += 1; }
KERNEL three_registers(float *out, int turns)
{
    float a[8], b[8], c[8], s = 0;
    for (int k = 0; k < 8; k++) a[k] = out[k], b[k] = out[k + 8], c[k] = out[k + 16];
#pragma unroll 2
    for (int i = 0; i < turns; i++)
        for (int k = 0; k < 8; k++) { a[k] += b[k] * c[(k + 1) % 8]; b[k] += c[k] * a[(k + 3) % 8]; c[k] += a[(k + 5) % 8] * b[(k + 6) % 8]; }
    for (int k = 0; k < 8; k++) s += a[k] + b[k] + c[k];
    out[TID + 32] = s;
}
KERNEL outer_product(float *out, int turns)
{
    float a[6], b[6], c[36] = {}, s = 0;
    for (int k = 0; k < 6; k++) a[k] = out[k], b[k] = out[k + 8];
#pragma unroll 2
    for (int i = 0; i < turns; i++) {
        for (int k = 0; k < 36; k++) c[k] += a[k / 6] * b[k % 6];
        a[0] += 1;
    }
    for (int k = 0; k < 36; k++) s += c[k];
    out[TID + 32] = s;
}
// Four values, each of which takes `step` in turn.
#define LOOP(name, T, step) KERNEL name(float *out, int turns) { \
    T a[4]; int n = out[1] + 3; float f = out[2]; for (int k = 0; k < 4; k++) a[k] = threadIdx.x + k; \
    _Pragma("unroll 4") for (int i = 0; i < turns; i++) for (int k = 0; k < 4; k++) { T &x = a[k], y = a[(k + 1) % 4]; step; } \
    out[TID + 32] = a[0] + a[1] + a[2] + a[3] + n * f; }
LOOP(widen_narrow, float, x = (double)x + 0.1 + 0 * y)
LOOP(roots, float, x = rsqrtf(y + 1))
LOOP(whole_roots, float, x = sqrtf(y + 1))
LOOP(quotients, float, x = (x + 2) / (y + 1))
LOOP(wide_products, long long, x += (long long)(int)y * n)
LOOP(high_products, unsigned, x += __umulhi(y, n))
LOOP(integer_and_float, float, x = fmaxf(x * f + y, f))
LOOP(shift_and_multiply, unsigned, x = (x * n + y) ^ y >> 3)
// Dependent arithmetic of many kinds, which fills the schedulers only in part.
#define MIXED(name) KERNEL name(float *out, int turns) { float x = threadIdx.x * 0.01f; unsigned h = TID; \
    for (int i = 0; i < turns; i++) { h = h * 1664525 + 1013904223; x = expf(-x) + logf(2 + x + (h >> 28)) / (1 + x); } out[TID + 32] = x; }
MIXED(mixed_4) MIXED(mixed_8) MIXED(mixed_16) MIXED(mixed_24) MIXED(mixed_32) MIXED(mixed_64)
#define DOUBLES(name) KERNEL name(float *out, int turns) { double x = threadIdx.x * 0.01; \
    for (int i = 0; i < turns; i++) x = exp(-x) + sqrt(2 + x); out[TID + 32] = x; }
DOUBLES(doubles_8) DOUBLES(doubles_16) DOUBLES(doubles_32) DOUBLES(doubles_64)
// The same, with a barrier and a word from shared memory every few steps.
#define MEETING(name) KERNEL name(float *out, int turns) { __shared__ float s[256]; float x = threadIdx.x * 0.01f; \
    for (int i = 0; i < turns; i++) { s[threadIdx.x] = expf(-x) / (1 + x); __syncthreads(); x = logf(2 + s[threadIdx.x ^ 77]); __syncthreads(); } out[TID + 32] = x; }
MEETING(meeting_8) MEETING(meeting_16) MEETING(meeting_32) MEETING(meeting_64)
__constant__ float table[256];
__constant__ int words[256];
KERNEL constant_operands(float *out, int turns)
{
    float s = threadIdx.x, t = 0;
#pragma unroll 1
    for (int i = 0; i < turns; i++)
#pragma unroll
        for (int k = 0; k < 256; k += 2) s = s * 0.5f + table[k], t = t * s + table[k + 1];
    out[TID + 32] = s + t;
}
// Short arms that the whole warp takes or skips.
KERNEL branches(float *out, int turns)
{
    float x = threadIdx.x;
    for (int i = 0; i < turns; i++)
#pragma unroll
        for (int k = 0; k < 4; k++)
            if (i >> k & 1)
                for (int j = 0; j < out[0] + 1; j++) x = x * 0.5f + k;
    out[TID + 32] = x;
}
KERNEL uniform_sums(float *out, int n)
{
    int s = n + blockIdx.x;
#pragma unroll
    for (int k = 0; k < 256; k += 2) s = (s ^ words[k]) + words[k + 1];
    if (s == -2 - threadIdx.x) out[32] = s;
}
int main()
{
    float *out = zeros(1 << 21);
#define FULL(name, turns) name<<<132 * 4, 256>>>(out, turns)
    FULL(three_registers, 128); FULL(outer_product, 128); FULL(widen_narrow, 64); FULL(roots, 128); FULL(whole_roots, 128);
    FULL(quotients, 64); FULL(wide_products, 128); FULL(high_products, 256); FULL(integer_and_float, 512);
    FULL(shift_and_multiply, 256); FULL(constant_operands, 6); FULL(branches, 128); uniform_sums<<<132 * 64, 256>>>(out, -1);
    warps_4<<<132, 128>>>(out, 4096); warps_5<<<132, 160>>>(out, 2048); warps_8<<<132, 256>>>(out, 2048);
    warps_10<<<132 * 2, 160>>>(out, 2048); warps_16<<<132 * 16, 32>>>(out, 1024); warps_18<<<132 * 6, 96>>>(out, 1024);
    FULL(warps_32, 512); FULL(warps_32_long, 2048);
    first_warp<<<132 * 8, 128>>>(out, 2048); falling<<<132 * 8, 128>>>(out, 256);
#define BY_WARPS(name, warps, turns) name##_##warps<<<132 * warps / 8, 256>>>(out, turns)
    mixed_4<<<132, 128>>>(out, 256); BY_WARPS(mixed, 8, 256); BY_WARPS(mixed, 16, 256); BY_WARPS(mixed, 24, 192);
    BY_WARPS(mixed, 32, 128); BY_WARPS(mixed, 64, 96);
    BY_WARPS(doubles, 8, 192); BY_WARPS(doubles, 16, 128); BY_WARPS(doubles, 32, 96); BY_WARPS(doubles, 64, 48);
    BY_WARPS(meeting, 8, 192); BY_WARPS(meeting, 16, 192); BY_WARPS(meeting, 32, 128); BY_WARPS(meeting, 64, 96);
    checksum("out", out, 16);
}
