// Blocks that read the same part of a table. The comment on a kernel gives its warning about threads
// and blocks, if it deserves one; and what an H100 took, in us, before and after the help was followed.
#include "../../../../examples/rules/example.h"

#define DATA const float4 *__restrict__ table, const float4 *__restrict__ weights, float4 *out, int count

__device__ __forceinline__ void weigh(DATA, int tile, int copy)
{
    const int i = tile * 256 + threadIdx.x;
    const float4 a = table[i], b = weights[copy];
    out[(size_t)copy * count + i] = make_float4(a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w);
}

__global__ void copies_in_y(DATA) // draws: block-order 130.4 90.9
{
    weigh(table, weights, out, count, blockIdx.x, blockIdx.y);
}

__global__ void copies_in_flat_grid(DATA) // draws: block-order
{
    weigh(table, weights, out, count, blockIdx.x % (count / 256), blockIdx.x / (count / 256));
}

__global__ void copies_together(DATA) // draws:
{
    weigh(table, weights, out, count, blockIdx.y, blockIdx.x);
}

__global__ void table_fits_in_l2(DATA) // draws:
{
    weigh(table, weights, out, count, blockIdx.x, blockIdx.y);
}

int main()
{
    float4 *table = nullptr, *out = nullptr, *weights = (float4 *)random_values(12);
    check(cudaMalloc(&table, N * sizeof(float4)));
    check(cudaMalloc(&out, 3 * N * sizeof(float4)));
    copies_in_y<<<dim3(N / 256, 3), 256>>>(table, weights, out, N);
    copies_in_flat_grid<<<N / 256 * 3, 256>>>(table, weights, out, N);
    copies_together<<<dim3(3, N / 256), 256>>>(table, weights, out, N);
    table_fits_in_l2<<<dim3(N / 16 / 256, 3), 256>>>(table, weights, out, N / 16);
    check(cudaDeviceSynchronize());
}
