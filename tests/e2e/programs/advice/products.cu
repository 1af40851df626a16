// Matrix products and windows in several spellings, and kernels that only look like them. The
// comment on each gives a warning that it must draw, with words of its help, or rules that must say
// nothing at all: test_access_advice.py reads them.
#include "../../../../examples/rules/example.h"
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define ROW ((int)(blockIdx.y * blockDim.y + threadIdx.y))

const int WIDTH = 1024, DEPTH = 64;
__constant__ float taps[81];

__global__ void large_tiles(const float *a, const float *b, float *c) // warns: register-tiling "outputs, a block's width apart"
{
    __shared__ float p[32][32], q[32][32];
    int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    for (int k = 0; k < DEPTH; k += 32) {
        p[y][x] = a[ROW * DEPTH + k + x];
        q[y][x] = b[(k + y) * WIDTH + THREAD];
        __syncthreads();
        for (int i = 0; i < 32; i++) sum += p[y][i] * q[i][x];
        __syncthreads();
    }
    c[ROW * WIDTH + THREAD] = sum;
}

// Shortest paths, with a flat block and dynamic shared memory.
__global__ void min_plus(const int *a, const int *b, int *c) // warns: register-tiling "4x4 outputs"
{
    extern __shared__ int tiles[];
    int x = threadIdx.x % 16, y = threadIdx.x / 16, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x, best = 0;
    for (int k = 0; k < DEPTH; k += 16) {
        tiles[threadIdx.x] = a[row * DEPTH + k + x];
        tiles[256 + threadIdx.x] = b[(k + y) * WIDTH + column];
        __syncthreads();
        for (int i = 0; i < 16; i++) best = min(best, tiles[y * 16 + i] + tiles[256 + i * 16 + x]);
        __syncthreads();
    }
    c[row * WIDTH + column] = best;
}

// Its sums are four long, which is no matrix product.
__global__ void best_match(const float4 *points, float *out, int count) // warns: register-tiling "items" // silent: tensor-cores-unused
{
    __shared__ float4 tile[128];
    float4 own = points[THREAD];
    float best = 0;
    for (int k = 0; k < count; k += 128) {
        tile[threadIdx.x] = points[k + threadIdx.x];
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < 128; j++)
            best = fmaxf(best, tile[j].x * own.x + tile[j].y * own.y + tile[j].z * own.z + tile[j].w * own.w);
        __syncthreads();
    }
    out[THREAD] = best;
}

__global__ void filter_from_tile(const float *in, const float *weights, float *out) // warns: register-tiling "neighbouring outputs" // silent: tensor-cores-unused
{
    __shared__ float tile[256 + 64], own_taps[64];
    for (int i = threadIdx.x; i < 256 + 64; i += 256) tile[i] = in[blockIdx.x * 256 + i];
    if (threadIdx.x < 64) own_taps[threadIdx.x] = weights[threadIdx.x];
    __syncthreads();
    float sum = 0;
    for (int j = 0; j < 64; j++) sum += own_taps[j] * tile[threadIdx.x + j];
    out[THREAD] = sum;
}

// A shared tile would only slow it.
__global__ void blur(const float *in, float *out) // warns: register-tiling "one below another" // silent: missed-reuse
{
    float sum = 0;
    for (int j = 0; j < 9; j++)
        for (int i = 0; i < 9; i++) sum += taps[j * 9 + i] * in[(ROW + j) * WIDTH + THREAD + i];
    out[ROW * WIDTH + THREAD] = sum;
}

// Its tiles leave no room for larger ones.
__global__ void deep_tiles(const float *a, const float *b, float *c) // warns: register-tiling "64 threads a block, and tiles as deep as now, which take 32 KiB"
{
    __shared__ float p[16][256], q[256][16];
    for (int k = 0; k < 256; k += 16) {
        p[threadIdx.y][k + threadIdx.x] = a[ROW * 256 + k + threadIdx.x];
        q[k + threadIdx.y][threadIdx.x] = b[(k + threadIdx.y) * WIDTH + THREAD];
    }
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 256; k++) sum += p[threadIdx.y][k] * q[k][threadIdx.x];
    c[ROW * WIDTH + THREAD] = sum;
}

__global__ void halves_in_half(const half *a, const half *b, half *c, int depth) // warns: tensor-cores-unused "`half`"
{
    half sum = 0;
    for (int k = 0; k < depth; k++) sum += a[ROW * depth + k] * b[k * WIDTH + THREAD];
    c[ROW * WIDTH + THREAD] = sum;
}

// One index for each output, and both matrices by rows, in pairs.
__global__ void half_pairs(const half2 *a, const half2 *b, float *c, int n, int pairs) // warns: tensor-cores-unused "`half`"
{
    int row = THREAD / n, column = THREAD % n;
    half2 sum = {0, 0};
    for (int k = 0; k < pairs; k++) sum = __hfma2(a[row * pairs + k], b[k * n + column], sum);
    c[THREAD] = __low2float(sum) + __high2float(sum);
}

__global__ void bfloats(const __nv_bfloat16 *a, const __nv_bfloat16 *b, float *c, float alpha) // warns: tensor-cores-unused "`__nv_bfloat16`"
{
    float sum = 0;
    for (int k = 0; k < DEPTH; k++)
        sum += alpha * __bfloat162float(a[blockIdx.y * DEPTH + k]) * __bfloat162float(b[k * WIDTH + THREAD]);
    c[blockIdx.y * WIDTH + THREAD] = sum;
}

// The tiles hold floats, but the matrices are of halves.
__global__ void widened_tiles(const half *a, const half *b, float *c) // warns: tensor-cores-unused "`half`"
{
    __shared__ float p[16][16], q[16][16];
    int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    for (int k = 0; k < DEPTH; k += 16) {
        p[y][x] = a[ROW * DEPTH + k + x];
        q[y][x] = b[(k + y) * WIDTH + THREAD];
        __syncthreads();
        for (int i = 0; i < 16; i++) sum += p[y][i] * q[i][x];
        __syncthreads();
    }
    c[ROW * WIDTH + THREAD] = sum;
}

__global__ void bytes(const signed char *a, const signed char *b, int *c, int depth) // warns: tensor-cores-unused "`signed char`"
{
    int sum = 0;
    for (int k = 0; k < depth; k++) sum += a[ROW * depth + k] * b[k * WIDTH + THREAD];
    c[ROW * WIDTH + THREAD] = sum;
}

__global__ void packed_bytes(const int *a, const int *b, int *c, int words) // warns: tensor-cores-unused "`signed char`"
{
    int sum = 0;
    for (int k = 0; k < words; k++) sum = __dp4a(a[ROW * words + k], b[k * WIDTH + THREAD], sum);
    c[ROW * WIDTH + THREAD] = sum;
}

__global__ void whole_words(const int *a, const int *b, int *c, int depth) // silent: tensor-cores-unused
{
    int sum = 0;
    for (int k = 0; k < depth; k++) sum += a[ROW * depth + k] * b[k * WIDTH + THREAD];
    c[ROW * WIDTH + THREAD] = sum;
}

__global__ void matrix_times_vector(const half *a, const half *x, float *y, int n) // silent: tensor-cores-unused register-tiling
{
    float sum = 0;
    for (int k = 0; k < DEPTH; k++) sum += (float)a[k * n + THREAD] * (float)x[k];
    y[THREAD] = sum;
}

__global__ void half_filter(const half *in, const half *weights, float *out) // silent: tensor-cores-unused
{
    float sum = 0;
    for (int k = 0; k < 64; k++) sum += (float)in[THREAD + k] * (float)weights[k];
    out[THREAD] = sum;
}

int main()
{
    const int all = WIDTH * WIDTH, rows = 512;
    float *a = random_values(2 * all), *b = random_values(all), *c = upload(std::vector<float>(all));
    half *p = random_values<half>(2 * all), *q = random_values<half>(all);
    dim3 square(16, 16), squares(WIDTH / 16, rows / 16);
    large_tiles<<<dim3(WIDTH / 32, WIDTH / 32), dim3(32, 32)>>>(a, b, c);
    min_plus<<<dim3(WIDTH / 16, WIDTH / 16), 256, 2048>>>((int *)a, (int *)b, (int *)c);
    best_match<<<2048, 128>>>((float4 *)a, c, 128);
    filter_from_tile<<<all / 256, 256>>>(a, b, c);
    blur<<<dim3(WIDTH / 32, WIDTH / 8), dim3(32, 8)>>>(a, c);
    deep_tiles<<<dim3(WIDTH / 16, 8), square>>>(a, b, c);
    halves_in_half<<<squares, square>>>(p, q, (half *)c, DEPTH);
    half_pairs<<<rows * WIDTH / 256, 256>>>((half2 *)p, (half2 *)q, c, WIDTH, DEPTH);
    bfloats<<<dim3(WIDTH / 256, rows), 256>>>((__nv_bfloat16 *)p, (__nv_bfloat16 *)q, c, 2);
    widened_tiles<<<dim3(WIDTH / 16, rows / 16), square>>>(p, q, c);
    bytes<<<squares, square>>>((signed char *)p, (signed char *)q, (int *)c, DEPTH);
    packed_bytes<<<squares, square>>>((int *)a, (int *)b, (int *)c, DEPTH);
    whole_words<<<squares, square>>>((int *)a, (int *)b, (int *)c, DEPTH);
    matrix_times_vector<<<128, 256>>>(p, q, c, 128 * 256);
    half_filter<<<1024, 256>>>(p, q, c);
    check(cudaDeviceSynchronize());
}
