#pragma once
#define TILE 32

__global__ void transpose(const float *in, float *out, int n)
{
    __shared__ float tile[TILE][TILE]; // a row is read back as a column
    int x = threadIdx.x, y = threadIdx.y, bx = blockIdx.x * TILE, by = blockIdx.y * TILE;
    for (int j = 0; j < TILE; j += 8) tile[y + j][x] = in[(by + y + j) * n + bx + x];
    __syncthreads();
    for (int j = 0; j < TILE; j += 8) out[(bx + y + j) * n + by + x] = tile[x][y + j];
}

__global__ void relax(float *values)
{
    float x = values[blockIdx.x * blockDim.x + threadIdx.x];
    for (int s = 0; s < 32; s++) x = 0.7 * x + 0.3 / (x + 0.1);
    values[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

// It clears every second stretch of a grid's length, so another grid clears others.
__global__ void clear(float *values, int count)
{
    int threads = gridDim.x * blockDim.x;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += 2 * threads) values[i] = 0;
}
