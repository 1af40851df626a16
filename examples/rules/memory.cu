// A slow and a repaired kernel for each memory rule.
#include "example.h"
#include <algorithm>
#include <numeric>

__global__ void uncoalesced_access_slow(const float *in, float *out, int width)
{
    int row = THREAD, column = blockIdx.y * blockDim.y + threadIdx.y;
    out[row * width + column] = 2 * in[row * width + column];
}

__global__ void uncoalesced_access_fast(const float *in, float *out, int width)
{
    int column = THREAD, row = blockIdx.y * blockDim.y + threadIdx.y;
    out[row * width + column] = 2 * in[row * width + column];
}

__global__ void struct_layout_slow(const float *in, float *out, int fields)
{
    for (int f = 0; f < fields; f++) out[THREAD * fields + f] = 2 * in[THREAD * fields + f];
}

__global__ void struct_layout_fast(const float *in, float *out, int fields, int count)
{
    for (int f = 0; f < fields; f++) out[f * count + THREAD] = 2 * in[f * count + THREAD];
}

__global__ void misaligned_access_slow(const float *in, float *out)
{
    int i = (blockIdx.y * blockDim.y + threadIdx.y) * 2017 + THREAD;
    out[i] = in[i] > 0;
}

__global__ void misaligned_access_fast(const float *in, float *out)
{
    int i = (blockIdx.y * blockDim.y + threadIdx.y) * 2048 + THREAD;
    out[i] = in[i] > 0;
}

__global__ void poor_locality_slow(const float *value, const int *shuffled, float *out)
{
    out[THREAD] = value[shuffled[THREAD]];
}

__global__ void poor_locality_fast(const float *value, const int *sorted, float *out)
{
    out[THREAD] = value[sorted[THREAD]];
}

__global__ void narrow_access_slow(const unsigned char *in, unsigned char *out)
{
    out[THREAD] = ~in[THREAD];
}

__global__ void narrow_access_fast(const uint4 *in, uint4 *out)
{
    uint4 v = in[THREAD];
    out[THREAD] = make_uint4(~v.x, ~v.y, ~v.z, ~v.w);
}

__global__ void bank_conflict_slow(const float *in, float *out, int width)
{
    __shared__ float tile[32][32];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int j = 0, y = threadIdx.y; j < 4; j++, y += 8) tile[y][x] = in[(top + y) * width + left + x];
    __syncthreads();
    for (int j = 0, y = threadIdx.y; j < 4; j++, y += 8) out[(left + y) * width + top + x] = tile[x][y];
}

__global__ void bank_conflict_fast(const float *in, float *out, int width)
{
    __shared__ float tile[32][33];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int j = 0, y = threadIdx.y; j < 4; j++, y += 8) tile[y][x] = in[(top + y) * width + left + x];
    __syncthreads();
    for (int j = 0, y = threadIdx.y; j < 4; j++, y += 8) out[(left + y) * width + top + x] = tile[x][y];
}

__global__ void missed_reuse_slow(const float *a, const float *b, float *c, int n, int depth)
{
    int x = THREAD, y = blockIdx.y * 16 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < depth; k++) sum += a[y * depth + k] * b[k * n + x];
    c[y * n + x] = sum;
}

__global__ void missed_reuse_fast(const float *a, const float *b, float *c, int n, int depth)
{
    __shared__ float rows[16][16], columns[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, x = THREAD, y = blockIdx.y * 16 + ty;
    float sum = 0;
    for (int t = 0; t < depth; t += 16) {
        rows[ty][tx] = a[y * depth + t + tx];
        columns[ty][tx] = b[(t + ty) * n + x];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += rows[ty][k] * columns[k][tx];
        __syncthreads();
    }
    c[y * n + x] = sum;
}

__constant__ float table[256];

__global__ void read_only_path_slow(const float *in, const float *weights, float *out)
{
    float x = in[THREAD] - 1, y = 0;
    for (int k = 0; k < 48; k++) y = y * x + weights[k];
    out[THREAD] = y;
}

__global__ void read_only_path_fast(const float *in, float *out)
{
    float x = in[THREAD] - 1, y = 0;
    for (int k = 0; k < 48; k++) y = y * x + table[k];
    out[THREAD] = y;
}

__global__ void constant_divergence_slow(const float *in, float *out)
{
    out[THREAD] = table[(int)(in[THREAD] * 4096) % 256];
}

__global__ void constant_divergence_fast(const float *in, const float *weights, float *out)
{
    out[THREAD] = weights[(int)(in[THREAD] * 4096) % 256];
}

__global__ void pointer_aliasing_slow(const float *in, float *out, int n)
{
    for (int k = 0; k < 16; k++) out[THREAD] += in[k * n + THREAD];
}

__global__ void pointer_aliasing_fast(const float *__restrict__ in, float *__restrict__ out, int n)
{
    for (int k = 0; k < 16; k++) out[THREAD] += in[k * n + THREAD];
}

__global__ void local_array_slow(const float *in, float *out, int n)
{
    float count[8] = {};
    for (int k = 0; k < 16; k++) count[(int)(in[k * n + THREAD] * 64) & 7] += 1;
    out[THREAD] = count[0] + count[5];
}

__global__ void local_array_fast(const float *in, float *out, int n)
{
    float count[8] = {};
    for (int k = 0; k < 16; k++)
        for (int b = 0; b < 8; b++) count[b] += ((int)(in[k * n + THREAD] * 64) & 7) == b;
    out[THREAD] = count[0] + count[5];
}

// Keeps 40 values alive.
__device__ __forceinline__ float blend(float x, int rounds)
{
    float v[40], sum = 0;
#pragma unroll
    for (int k = 0; k < 40; k++) v[k] = x + k;
    for (int r = 0; r < rounds; r++)
#pragma unroll
        for (int k = 0; k < 40; k++) v[k] = 0.5f * v[k] + 0.4f * v[(k + 3) % 40];
#pragma unroll
    for (int k = 0; k < 40; k++) sum += v[k];
    return sum;
}

__global__ void __launch_bounds__(256, 8) register_spill_slow(const float *in, float *out, int rounds)
{
    out[THREAD] = blend(in[THREAD], rounds);
}

__global__ void __launch_bounds__(256) register_spill_fast(const float *in, float *out, int rounds)
{
    out[THREAD] = blend(in[THREAD], rounds);
}

int main()
{
    const int width = 2048, few = N / 16;
    float *in = random_values(N), *weights = random_values(256), *out = upload(std::vector<float>(N));
    check(cudaMemcpyToSymbol(table, weights, sizeof table, 0, cudaMemcpyDeviceToDevice));
    std::vector<int> order(N);
    std::iota(order.begin(), order.end(), 0);
    int *sorted = upload(order);
    for (int i = N - 1; i > 0; i--) std::swap(order[i], order[next_random() % (i + 1)]);
    int *shuffled = upload(order);
    unsigned char *in_bytes = (unsigned char *)in, *out_bytes = (unsigned char *)out;
    dim3 rows(32, 8), square(16, 16);

    uncoalesced_access_slow<<<dim3(width / 32, width / 8), rows>>>(in, out, width);
    agree("uncoalesced-access", take(out, N));
    uncoalesced_access_fast<<<dim3(width / 32, width / 8), rows>>>(in, out, width);
    agree("uncoalesced-access", take(out, N));

    struct_layout_slow<<<few / 256, 256>>>(in, out, 16);
    agree("struct-layout", take(out, N));
    struct_layout_fast<<<few / 256, 256>>>(in, out, 16, few);
    agree("struct-layout", take(out, N));

    misaligned_access_slow<<<dim3(2016 / 32, width / 8), rows>>>(in, out);
    agree("misaligned-access", take(out, N));
    misaligned_access_fast<<<dim3(2016 / 32, width / 8), rows>>>(in, out);
    agree("misaligned-access", take(out, N));

    poor_locality_slow<<<N / 256, 256>>>(in, shuffled, out);
    agree("poor-locality", take(out, N));
    poor_locality_fast<<<N / 256, 256>>>(in, sorted, out);
    agree("poor-locality", take(out, N));

    narrow_access_slow<<<2 * N / 256, 256>>>(in_bytes, out_bytes);
    agree("narrow-access", take(out_bytes, 2 * N));
    narrow_access_fast<<<2 * N / 16 / 256, 256>>>((uint4 *)in, (uint4 *)out);
    agree("narrow-access", take(out_bytes, 2 * N));

    bank_conflict_slow<<<dim3(width / 32, width / 32), rows>>>(in, out, width);
    agree("bank-conflict", take(out, N));
    bank_conflict_fast<<<dim3(width / 32, width / 32), rows>>>(in, out, width);
    agree("bank-conflict", take(out, N));

    missed_reuse_slow<<<dim3(32, 32), square>>>(in, in + few, out, 512, 256);
    agree("missed-reuse", take(out, few));
    missed_reuse_fast<<<dim3(32, 32), square>>>(in, in + few, out, 512, 256);
    agree("missed-reuse", take(out, few));

    read_only_path_slow<<<N / 2 / 256, 256>>>(in, weights, out);
    agree("read-only-path", take(out, N / 2));
    read_only_path_fast<<<N / 2 / 256, 256>>>(in, out);
    agree("read-only-path", take(out, N / 2));

    constant_divergence_slow<<<N / 2 / 256, 256>>>(in, out);
    agree("constant-divergence", take(out, N / 2));
    constant_divergence_fast<<<N / 2 / 256, 256>>>(in, weights, out);
    agree("constant-divergence", take(out, N / 2));

    pointer_aliasing_slow<<<few / 256, 256>>>(in, out, few);
    agree("pointer-aliasing", take(out, few));
    pointer_aliasing_fast<<<few / 256, 256>>>(in, out, few);
    agree("pointer-aliasing", take(out, few));

    local_array_slow<<<few / 256, 256>>>(in, out, few);
    agree("local-array", take(out, few));
    local_array_fast<<<few / 256, 256>>>(in, out, few);
    agree("local-array", take(out, few));

    register_spill_slow<<<few / 256, 256>>>(in, out, 6);
    agree("register-spill", take(out, few));
    register_spill_fast<<<few / 256, 256>>>(in, out, 6);
    agree("register-spill", take(out, few));
}
