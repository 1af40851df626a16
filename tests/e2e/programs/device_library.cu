// What the driver supplies to kernels, and tensor cores through the wmma API. With no argument, it
// prints what device_library.txt holds, as an H100 does. An argument picks a way to fail.
#include <cassert>
#include <cstdio>
#include <cstring>
#include <cuda/barrier>
#include <mma.h>

__global__ void print(const char *nothing)
{
    printf("%d %u %#x %05o %+i|%-4d|%c\n", -7, 3000000000u, 255, 8, 5, 42, 'z');
    printf("%hd %hu %ld %llu %llx\n", (short)-2, (unsigned short)65535, -5000000000l, 1ull << 63, -1ll);
    printf("%f %.2e %g %8.3f %a %G\n", 1.5f, 12345.678, 1e-5, -2.25, 0.5, 1e20);
    printf("%s|%8s|%.3s|%s|100%%\n", "text", "right", "truncated", nothing);
    printf("%c%f%d%f\n", 'a', 1.0, 2, 3.0);
    printf("%d arguments\n", printf("%d %d: ", 1, 2));
}

__global__ void allocate(int *good)
{
    int count = 1 + threadIdx.x, *numbers = new int[count];
    for (int i = 0; i < count; i++)
        numbers[i] = blockIdx.x * 1000 + threadIdx.x;
    __syncthreads();
    bool intact = (size_t)numbers % 16 == 0;
    for (int i = 0; i < count; i++)
        intact &= numbers[i] == blockIdx.x * 1000 + threadIdx.x;
    delete[] numbers;
    atomicAdd(good, intact && !malloc(1u << 30));
}

__global__ void multiply(float *product)
{
    using namespace nvcuda::wmma;
    __shared__ __align__(32) half left[16][24], right[16][24];
    for (int i = threadIdx.x; i < 256; i += 32) {
        left[i / 16][i % 16] = __float2half(i % 13 * 0.37f - 2);
        right[i / 16][i % 16] = __float2half(i % 7 * 1.01f - 3);
    }
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, row_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(c, 0.1f);
    load_matrix_sync(a, left[0], 24);
    load_matrix_sync(b, right[0], 24);
    mma_sync(c, a, b, c);
    store_matrix_sync(product, c, 16, mem_col_major);
}

__global__ void reverse_through_barrier(float *values)
{
    __shared__ __align__(16) float staged[256];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0)
        init(&barrier, blockDim.x);
    __syncthreads();
    if (threadIdx.x == 255)
        cuda::memcpy_async(staged, values, cuda::aligned_size_t<16>(sizeof staged), barrier);
    barrier.arrive_and_wait();
    values[threadIdx.x] = staged[255 - threadIdx.x];
}

__global__ void fail(char way, float *values)
{
    if (way == 'a')
        assert(threadIdx.x != 5);
    if (way == 'f')
        free(values);
    if (way == 't')
        *values = tex1Dfetch<float>((cudaTextureObject_t)values, 0);
    if (way == 'w')
        asm volatile("{ .reg .b32 rank; getctarank.shared::cluster.u32 rank, 0; }");
}

int main(int count, char **arguments)
{
    float *values;
    cudaMallocManaged(&values, 256 * sizeof *values);
    memset(values, 0, 256 * sizeof *values);
    fail<<<1, 32>>>(count > 1 ? *arguments[1] : 0, values);
    print<<<1, 1>>>(nullptr);
    allocate<<<8, 128>>>((int *)values);
    if (cudaDeviceSynchronize())
        return 1;
    printf("%d allocations\n", *(int *)values);
    multiply<<<1, 32>>>(values);
    reverse_through_barrier<<<1, 256>>>(values);
    cudaDeviceSynchronize();
    printf("%a %a %a %a\n", values[0], values[1], values[100], values[255]);
}
