// A slow and a repaired kernel for each launch rule. In most pairs only the launch differs.
#include "example.h"

__device__ __forceinline__ void scale(const float *in, float *out, int i)
{
    out[i] = 2 * in[i];
}

__global__ void block_size_slow(const float *in, float *out)
{
    scale(in, out, THREAD);
}

__global__ void block_size_fast(const float *in, float *out)
{
    scale(in, out, THREAD);
}

__global__ void block_shape_slow(const float *in, float *out, int width)
{
    scale(in, out, (blockIdx.y * blockDim.y + threadIdx.y) * width + THREAD);
}

__global__ void block_shape_fast(const float *in, float *out, int width)
{
    scale(in, out, (blockIdx.y * blockDim.y + threadIdx.y) * width + THREAD);
}

__global__ void small_grid_slow(const float *in, float *out, int n)
{
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) scale(in, out, i);
}

__global__ void small_grid_fast(const float *in, float *out, int n)
{
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) scale(in, out, i);
}

__global__ void low_occupancy_slow(const float *in, float *out)
{
    __shared__ float staged[12000];
    staged[threadIdx.x] = in[THREAD];
    __syncthreads();
    out[THREAD] = staged[255 - threadIdx.x];
}

__global__ void low_occupancy_fast(const float *in, float *out)
{
    __shared__ float staged[256];
    staged[threadIdx.x] = in[THREAD];
    __syncthreads();
    out[THREAD] = staged[255 - threadIdx.x];
}

__global__ void latency_bound_slow(const float *in, float *out, int steps)
{
    float x = in[THREAD], sum = 0;
    for (int s = 0; s < steps; s++) sum = fmaf(x, x, sum);
    out[THREAD] = sum;
}

__global__ void latency_bound_fast(const float *in, float *out, int steps)
{
    float x = in[THREAD], sum[4] = {0, 1, 2, 3};
    for (int s = 0; s < steps; s += 4)
        for (int c = 0; c < 4; c++) sum[c] = fmaf(x, x, sum[c]);
    out[THREAD] = sum[0] + sum[1] + sum[2] + sum[3] - 6;
}

int main()
{
    const int width = 2048;
    float *in = random_values(N), *out = upload(std::vector<float>(N));

    block_size_slow<<<N / 32, 32>>>(in, out);
    agree("block-size", take(out, N));
    block_size_fast<<<N / 256, 256>>>(in, out);
    agree("block-size", take(out, N));

    block_shape_slow<<<dim3(width / 2, width / 128), dim3(2, 128)>>>(in, out, width);
    agree("block-shape", take(out, N));
    block_shape_fast<<<dim3(width / 32, width / 8), dim3(32, 8)>>>(in, out, width);
    agree("block-shape", take(out, N));

    small_grid_slow<<<16, 256>>>(in, out, N);
    agree("small-grid", take(out, N));
    small_grid_fast<<<4096, 256>>>(in, out, N);
    agree("small-grid", take(out, N));

    low_occupancy_slow<<<N / 256, 256>>>(in, out);
    agree("low-occupancy", take(out, N));
    low_occupancy_fast<<<N / 256, 256>>>(in, out);
    agree("low-occupancy", take(out, N));

    latency_bound_slow<<<132, 128>>>(in, out, 8192);
    agree("latency-bound", take(out, 132 * 128));
    latency_bound_fast<<<132, 128>>>(in, out, 8192);
    agree("latency-bound", take(out, 132 * 128));
}
