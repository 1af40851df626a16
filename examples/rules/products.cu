// A slow and a repaired kernel for each rule about matrix products. `a` has n rows of `depth`
// elements, and `b` has `depth` rows of n.
#include "example.h"
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

__global__ void register_tiling_slow(const float *a, const float *b, float *c, int n, int depth)
{
    __shared__ float rows[16][16], columns[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 16 + tx, y = blockIdx.y * 16 + ty;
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

__global__ void register_tiling_fast(const float *a, const float *b, float *c, int n, int depth)
{
    __shared__ float rows[64][16], columns[16][64];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 64 + tx, y = blockIdx.y * 64 + ty;
    float sums[4][4] = {};
    for (int t = 0; t < depth; t += 16) {
        for (int i = 0; i < 64; i += 16) {
            rows[ty + i][tx] = a[(y + i) * depth + t + tx];
            columns[ty][tx + i] = b[(t + ty) * n + x + i];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sums[i][j] += rows[ty + 16 * i][k] * columns[k][tx + 16 * j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(y + 16 * i) * n + x + 16 * j] = sums[i][j];
}

__global__ void tensor_cores_unused_slow(const half *a, const half *b, float *c, int n, int depth)
{
    __shared__ half rows[16][16], columns[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 16 + tx, y = blockIdx.y * 16 + ty;
    float sum = 0;
    for (int t = 0; t < depth; t += 16) {
        rows[ty][tx] = a[y * depth + t + tx];
        columns[ty][tx] = b[(t + ty) * n + x];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += (float)rows[ty][k] * (float)columns[k][tx];
        __syncthreads();
    }
    c[y * n + x] = sum;
}

__global__ void tensor_cores_unused_fast(const half *a, const half *b, float *c, int n, int depth)
{
    __shared__ __align__(32) half rows[64][32 + 8], columns[32][64 + 8];
    int t = threadIdx.x, top = blockIdx.y * 64, left = blockIdx.x * 64, y = t / 64 * 16, x = t / 32 % 2 * 32;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> p;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> q;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[2];
    for (int j = 0; j < 2; j++) wmma::fill_fragment(sums[j], 0);
    for (int d = 0; d < depth; d += 32) {
        *(int4 *)&rows[t / 4][t % 4 * 8] = *(const int4 *)&a[(top + t / 4) * depth + d + t % 4 * 8];
        *(int4 *)&columns[t / 8][t % 8 * 8] = *(const int4 *)&b[(d + t / 8) * n + left + t % 8 * 8];
        __syncthreads();
        for (int k = 0; k < 32; k += 16) {
            wmma::load_matrix_sync(p, &rows[y][k], 32 + 8);
            for (int j = 0; j < 2; j++) {
                wmma::load_matrix_sync(q, &columns[k][x + 16 * j], 64 + 8);
                wmma::mma_sync(sums[j], p, q, sums[j]);
            }
        }
        __syncthreads();
    }
    for (int j = 0; j < 2; j++)
        wmma::store_matrix_sync(&c[(top + y) * n + left + x + 16 * j], sums[j], n, wmma::mem_row_major);
}

int main()
{
    const int n = 1024, depth = 128;
    float *a = random_values(n * depth), *b = random_values(n * depth), *c = upload(std::vector<float>(n * n));
    half *half_a = random_values<half>(n * depth), *half_b = random_values<half>(n * depth);
    dim3 square(16, 16), small_tiles(n / 16, n / 16), large_tiles(n / 64, n / 64);

    register_tiling_slow<<<small_tiles, square>>>(a, b, c, n, depth);
    agree("register-tiling", take(c, n * n));
    register_tiling_fast<<<large_tiles, square>>>(a, b, c, n, depth);
    agree("register-tiling", take(c, n * n));

    tensor_cores_unused_slow<<<small_tiles, square>>>(half_a, half_b, c, n, depth);
    agree("tensor-cores-unused", take(c, n * n));
    tensor_cores_unused_fast<<<large_tiles, 256>>>(half_a, half_b, c, n, depth);
    agree("tensor-cores-unused", take(c, n * n));
}
