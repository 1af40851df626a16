// The fuzzers' seeds are made from this: a little of each thing that the readers handle.
#include <cstdio>

__constant__ float weights[2] = {0.25f, 0.75f};
__device__ int total;
__device__ int *place = &total;

__device__ __noinline__ float twice(float value)
{
    return value * 2.1;
}

__global__ void __launch_bounds__(64) mix(float *data, int steps)
{
    __shared__ float tile[64 * 32];
    tile[threadIdx.x * 32] = data[threadIdx.x * 32];
    __syncthreads();
    float sum = tile[(threadIdx.x ^ 1) * 32];
#pragma unroll 1
    for (int step = 0; step < steps; step++) // warplint: ignore[slow-math]
        sum += weights[step & 1] * __shfl_xor_sync(~0u, twice(sum), 1);
    if (atomicAdd(place, 1) < 0)
        printf("%f\n", sum);
    data[threadIdx.x * 32] = sum;
}

int main()
{
    static float host[64 * 32];
    float *data;
    cudaMalloc(&data, sizeof host);
    cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
    mix<<<512, 64>>>(data, 2);
    return cudaDeviceSynchronize();
}
