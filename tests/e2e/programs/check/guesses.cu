// Kernels whose launches are easy to guess wrongly.
#include <cassert>
#include <cooperative_groups.h>

namespace groups = cooperative_groups;

__global__ void warp_rows(const float *x, float *y, int rows, int columns)
{
    auto warp = groups::tiled_partition<32>(groups::this_thread_block());
    int row = blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
    if (row < rows)
        for (int c = warp.thread_rank(); c < columns; c += 32)
            y[row * columns + c] = 2 * x[row * columns + c];
}

__global__ void causal_rows(const float *x, float *y, int heads, int time)
{
    int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
    if (row < heads * time)
        for (int c = threadIdx.x % 32; c <= row % time; c += 32)
            y[row * time + c] = 2 * x[row * time + c];
}

template <int BLOCK> __global__ void block_rows(const float *x, float *y, int columns)
{
    for (int c = threadIdx.x; c < columns; c += BLOCK)
        y[blockIdx.x * columns + c] = 2 * x[blockIdx.x * columns + c];
}
template __global__ void block_rows<32>(const float *, float *, int);
template __global__ void block_rows<1024>(const float *, float *, int);

__global__ void fixed_step(const float *x, float *y, int columns)
{
    for (int c = threadIdx.x; c < columns; c += 128)
        y[blockIdx.x * columns + c] = 2 * x[blockIdx.x * columns + c];
}

__global__ void given_step(const float *x, float *y, int columns, int step)
{
    for (int c = threadIdx.x; c < columns; c += step)
        y[blockIdx.x * columns + c] = 2 * x[blockIdx.x * columns + c];
}

// Its shared array has a word for each warp, and says nothing of the block.
__global__ void block_sum(const float *x, float *sum, int n)
{
    __shared__ float of_warps[32];
    float own = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        own += x[i];
    for (int apart = 16; apart; apart /= 2)
        own += __shfl_xor_sync(~0u, own, apart);
    of_warps[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x < blockDim.x / 32)
        atomicAdd(sum, of_warps[threadIdx.x]);
}

__global__ void asserted_block(float *y)
{
    assert(blockDim.x == 96);
    y[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

__global__ void four_axes(const float *x, float *y, int batch, int heads, int time, int depth)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, plane = time * depth, cube = heads * plane;
    if (i >= batch * cube)
        return;
    int b = i / cube, h = i % cube / plane, t = i % plane / depth, d = i % depth;
    y[b * cube + t * heads * depth + h * depth + d] = x[i];
}

__global__ void row_sums(const float *x, float *y, int rows, int columns)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    float sum = 0;
    for (int c = 0; c < columns; c++)
        sum += x[row * columns + c];
    y[row] = sum;
}

__global__ void pitched_rows(const float *x, float *y, int rows, int pitch, int length)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    float sum = 0;
    for (int c = 0; c < length; c++)
        sum += x[row * pitch + c];
    y[row] = sum;
}

__global__ void record_sums(const float *x, float *y, int n, int fields)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float sum = 0;
    for (int f = 0; f < fields; f++)
        sum += x[i * fields + f];
    y[i] = sum;
}

// A whole block reads one index, but each thread reads it only once: a tile would spare nothing.
__global__ void scatter_rows(float *table, const float *x, const int *tokens, int rows, int width)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < rows * width)
        atomicAdd(&table[tokens[i / width] * width + i % width], x[i]);
}

__global__ void by_tiles(const float *x, float *y, int depth)
{
    float sum = 0;
    for (int tile = 0; tile < depth / 64; tile++)
        sum += x[(tile * 256 + threadIdx.x) * 32];
    y[blockIdx.x * 256 + threadIdx.x] = sum;
}

__global__ void by_odd_tiles(const float *x, float *y, int depth)
{
    float sum = 0;
    for (int tile = 0; tile < depth / 96; tile++)
        sum += x[tile * 256 + threadIdx.x];
    y[blockIdx.x * 256 + threadIdx.x] = sum;
}

__global__ void in_one_mode(const float *x, float *y, int count, int mode)
{
    float sum = 0;
    if (mode == 77)
        for (int i = 0; i < count; i++)
            sum += x[i]; // never
    y[blockIdx.x * 256 + threadIdx.x] = sum;
}

__global__ void one_table(float *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < 200)
        y[i] = i;
}

// The remainder of i by `by.z`, through a magic number and a shift.
__global__ void by_magic(const float *x, float *y, long pitch, uint3 by)
{
    unsigned i = blockIdx.x, row = i - ((__umulhi(i, by.x) + i) >> by.y) * by.z;
    y[i * blockDim.x + threadIdx.x] = x[row * pitch + threadIdx.x];
}

__global__ void for_a_later_card(float *y)
{
#if __CUDA_ARCH__ >= 1000
    y[threadIdx.x] = 1;
#else
    __trap();
#endif
}
