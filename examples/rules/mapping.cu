// A slow and a repaired kernel for each rule about how work is dealt to threads and blocks.
#include "example.h"

__global__ void thread_per_row_slow(const float *in, float *out, int width)
{
    float sum = 0;
    for (int i = 0; i < width; i++) sum += in[THREAD * width + i];
    out[THREAD] = sum;
}

__global__ void thread_per_row_fast(const float *in, float *out, int width)
{
    const int row = THREAD / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int i = lane; i < width; i += 32) sum += in[row * width + i];
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    if (lane == 0) out[row] = sum;
}

__global__ void idle_threads_slow(const float *in, const float *table, float *out, int count)
{
    __shared__ float weights[256];
    if (threadIdx.x == 0)
        for (int i = 0; i < count; i++) weights[i] = table[i];
    __syncthreads();
    out[THREAD] = in[THREAD] * weights[THREAD * 7 % 256];
}

__global__ void idle_threads_fast(const float *in, const float *table, float *out, int count)
{
    __shared__ float weights[256];
    for (int i = threadIdx.x; i < count; i += 256) weights[i] = table[i];
    __syncthreads();
    out[THREAD] = in[THREAD] * weights[THREAD * 7 % 256];
}

// A warp multiplies a row of 1,024 floats by a query.
__device__ __forceinline__ void score(const float4 *table, const float4 *queries, float *out,
                                      int tile, int query)
{
    const int row = tile * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int i = 0; i < 8; i++) {
        const float4 a = table[row * 256 + i * 32 + lane], b = queries[query * 256 + i * 32 + lane];
        sum += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
    }
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    if (lane == 0) out[row * 3 + query] = sum;
}

__global__ void block_order_slow(const float4 *table, const float4 *queries, float *out)
{
    score(table, queries, out, blockIdx.x, blockIdx.y);
}

__global__ void block_order_fast(const float4 *table, const float4 *queries, float *out)
{
    score(table, queries, out, blockIdx.y, blockIdx.x);
}

int main()
{
    const int width = 1024, rows = N / width, items = N / 4, tiles = 2048;
    float *in = random_values(N), *out = upload(std::vector<float>(items));

    thread_per_row_slow<<<rows / 128, 128>>>(in, out, width);
    agree("thread-per-row", take(out, rows));
    thread_per_row_fast<<<rows * 32 / 128, 128>>>(in, out, width);
    agree("thread-per-row", take(out, rows));

    float *weights = random_values(256);
    idle_threads_slow<<<items / 256, 256>>>(in, weights, out, 256);
    agree("idle-threads", take(out, items));
    idle_threads_fast<<<items / 256, 256>>>(in, weights, out, 256);
    agree("idle-threads", take(out, items));

    float4 *table = nullptr, *queries = (float4 *)in;
    check(cudaMalloc(&table, 4 * N * sizeof(float)));
    for (int part = 0; part < 4; part++)
        check(cudaMemcpy((float *)table + part * N, in, N * sizeof(float), cudaMemcpyDefault));
    block_order_slow<<<dim3(tiles, 3), 256>>>(table, queries, out);
    agree("block-order", take(out, tiles * 8 * 3));
    block_order_fast<<<dim3(3, tiles), 256>>>(table, queries, out);
    agree("block-order", take(out, tiles * 8 * 3));
}
