// What L2 keeps, and how fast it and DRAM move each pattern.
#include "../../truth/programs/common.h"
__device__ float sum(float4 v) { return v.x + v.y + v.z + v.w; }
__device__ unsigned mix(unsigned x) { x *= 0x9e3779b1u; x ^= x >> 15; x *= 0x85ebca6bu; return x ^ x >> 13; }
// Each block reads a row four times, past L1: its own, or others' in turn. Named for the MiB of all rows.
#define AGAIN(name, shift) KERNEL name(const float4 *in, float *out, int row) { float s = 0; \
    for (int pass = 0; pass < 4; pass++) \
        for (int i = threadIdx.x; i < row; i += 512) s += sum(__ldcg(in + (blockIdx.x + pass * shift) % gridDim.x * row + i)); \
    out[TID] = s; }
AGAIN(own_16, 0) AGAIN(own_24, 0) AGAIN(own_32, 0) AGAIN(own_40, 0) AGAIN(own_48, 0) AGAIN(own_64, 0) AGAIN(others_32, 37) AGAIN(others_48, 37)
// The same twice over, in several waves, with more arithmetic the second time.
#define TWICE(name) KERNEL name(const float *in, float *out, int row) { float s = 0; in += blockIdx.x * row; \
    for (int i = threadIdx.x; i < row; i += 1024) s = fmaxf(s, in[i]); \
    __syncthreads(); float sum = 0; for (int i = threadIdx.x; i < row; i += 1024) sum += expf(in[i] - s); out[TID] = sum; }
TWICE(twice_24) TWICE(twice_48)
// Runs of n blocks read the same 32 KiB, out of a buffer that wraps round after `pieces` of them.
#define SHARING(name, n, pieces) KERNEL name(const float4 *in, float *out) { float s = 0; \
    for (int k = 0; k < 8; k++) s += sum(__ldcg(in + blockIdx.x / n % pieces * 2048 + k * 256 + threadIdx.x)); \
    if (s) out[TID] = s; }
SHARING(read_once, 1, 8192) SHARING(read_by_2, 2, 8192) SHARING(read_by_4, 4, 8192) SHARING(read_by_8, 8, 8192)
SHARING(hits, 1, 509) SHARING(hits_by_2, 2, 509) SHARING(hits_by_4, 4, 509) SHARING(hits_by_8, 8, 509)
SHARING(hits_in_4_mib, 1, 127) SHARING(hits_in_1_mib, 1, 31) SHARING(hits_in_64_kib, 1, 2)
KERNEL write_once(float4 *out) { out[TID] = float4{}; }
KERNEL copy_words(const float *in, float *out) { out[TID] = in[TID]; }
KERNEL copy_vectors(const float4 *in, float4 *out) { out[TID] = in[TID]; }
KERNEL add_words(const float *in, float *out, int n) { out[TID] = in[TID] + in[TID + n]; }
KERNEL copy_and_compute(const float *in, float *out) { float v = in[TID]; out[TID] = v / (1 + expf(-v)) + sqrtf(v + 1); }
KERNEL sum_in_block(const float4 *in, float *out)
{
    __shared__ float parts[32];
    float s = sum(in[TID]) + sum(in[TID + gridDim.x * blockDim.x]);
    for (int d = 16; d; d /= 2) s += __shfl_down_sync(~0u, s, d);
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = s;
    __syncthreads();
    if (threadIdx.x < 32) out[blockIdx.x * 32 + threadIdx.x] = parts[threadIdx.x];
}
// Columns of a matrix, whose rows start on a line or, if odd, within a sector.
#define COLUMNS(name, T) KERNEL name(const T *__restrict__ in, T *__restrict__ out, int width) { \
    _Pragma("unroll") for (int r = 0; r < 32; r++) out[(blockIdx.y * 32 + r) * width + TID] = in[(blockIdx.y * 32 + r) * width + TID] + 1; }
COLUMNS(columns_2, short) COLUMNS(columns_2_odd, short) COLUMNS(columns_2_by_sector, short) COLUMNS(columns_4, float) COLUMNS(columns_4_odd, float)
KERNEL odd_loads(const float *in, float *out) { for (int r = 0; r < 4; r++) out[r * gridDim.x * 256 + TID] = in[r * gridDim.x * 256 + TID + 3]; }
KERNEL odd_stores(const float *in, float *out) { for (int r = 0; r < 4; r++) out[r * gridDim.x * 256 + TID + 3] = in[r * gridDim.x * 256 + TID]; }
// Words at random in so many MiB.
#define SCATTER(name) KERNEL name(float *out, unsigned size) { out[mix(TID) % size] = 1; }
#define GATHER(name) KERNEL name(const float *in, float *out, unsigned size) { out[TID] = in[mix(TID) % size]; }
SCATTER(scatter_16) SCATTER(scatter_64) SCATTER(scatter_256) GATHER(gather_16) GATHER(gather_32) GATHER(gather_64) GATHER(gather_256)
KERNEL every_other_word(float *out) { out[2 * TID] = 1; }
// Each thread sums one corner of each of the eight cells round its node, from records of eight.
KERNEL corners(const double *cells, const int *steps, double *out, int count)
{
    double s = 0;
    for (int k = 0; k < count; k++) {
        const double *corner = cells + (TID + steps[k]) * 8 + k;
        s += corner[0] + corner[9 << 20] + corner[18 << 20];
    }
    out[TID] = s;
}
// Stacks of N words that are filled, and then read in one place or in all.
#define STACK(name, N, READ) KERNEL name(float *out, int at) { float a[N], s = 0; \
    _Pragma("unroll") for (int k = 0; k < N; k++) a[k] = threadIdx.x + k; \
    for (int k = 0; k < READ; k++) s += a[(k + at) % N]; out[TID] = s; }
STACK(fill_128, 128, 1) STACK(use_16, 16, 16) STACK(use_32, 32, 32) STACK(use_64, 64, 64) STACK(use_128, 128, 128)
#define REWRITE(name, N) KERNEL name(float *out, int at) { float a[N] = {}; \
    _Pragma("unroll 4") for (int i = 0; i < 128; i++) a[(i + at) % N] += i; out[TID] = a[at]; }
REWRITE(rewrite_16, 16) REWRITE(rewrite_64, 64)
int main()
{
    float *in = zeros(1 << 26), *out = zeros(1 << 26);
    float4 *in4 = (float4 *)in, *out4 = (float4 *)out;
#define ROWS(name, mib) name##_##mib<<<256, 512>>>(in4, out, mib * 256)
    ROWS(own, 16); ROWS(own, 24); ROWS(own, 32); ROWS(own, 40); ROWS(own, 48); ROWS(own, 64); ROWS(others, 32); ROWS(others, 48);
    twice_24<<<1320, 1024>>>(in, out, 23 * 1024); twice_48<<<1320, 1024>>>(in, out, 47 * 1024);
#define PIECES(name) name<<<8192, 256>>>(in4, out)
    PIECES(read_once); PIECES(read_by_2); PIECES(read_by_4); PIECES(read_by_8); PIECES(hits); PIECES(hits_by_2); PIECES(hits_by_4);
    PIECES(hits_by_8); PIECES(hits_in_4_mib); PIECES(hits_in_1_mib); PIECES(hits_in_64_kib);
    write_once<<<1 << 16, 256>>>(out4); copy_words<<<1 << 17, 256>>>(in, out); copy_vectors<<<1 << 16, 256>>>(in4, out4);
    add_words<<<1 << 16, 256>>>(in, out, 1 << 25); copy_and_compute<<<1 << 16, 256>>>(in, out); sum_in_block<<<1 << 13, 1024>>>(in4, out);
    dim3 tall(128, 128), low(128, 64);
    columns_2<<<tall, 64>>>((short *)in, (short *)out, 8192); columns_2_odd<<<tall, 64>>>((short *)in, (short *)out, 8195);
    columns_2_by_sector<<<tall, 64>>>((short *)in, (short *)out, 8208);
    columns_4<<<low, 64>>>(in, out, 8192); columns_4_odd<<<low, 64>>>(in, out, 8195);
    odd_loads<<<1 << 14, 256>>>(in, out); odd_stores<<<1 << 14, 256>>>(in, out);
#define WORDS(name, mib, ...) name##_##mib<<<1 << 14, 256>>>(__VA_ARGS__, mib << 18)
    WORDS(scatter, 16, out); WORDS(scatter, 64, out); WORDS(scatter, 256, out);
    WORDS(gather, 16, in, out); WORDS(gather, 32, in, out); WORDS(gather, 64, in, out); WORDS(gather, 256, in, out);
    every_other_word<<<1 << 16, 256>>>(out);
    corners<<<1 << 12, 256>>>((double *)in, upload(std::vector<int>{0, 1, 100, 101, 10000, 10001, 10100, 10101}), (double *)out, 8);
#define WAVES(name) name<<<4224, 256>>>(out, 1)
    WAVES(fill_128); WAVES(use_16); WAVES(use_32); WAVES(use_64); WAVES(use_128);
    rewrite_16<<<1056, 256>>>(out, 1); rewrite_64<<<1056, 256>>>(out, 1);
    checksum("out", out, 16);
}
