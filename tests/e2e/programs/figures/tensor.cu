// Nothing but matrix products, of each type. Each warp makes 4 * STEPS.
#include <mma.h>

using namespace nvcuda::wmma;

constexpr int STEPS = 96, BLOCKS = 4, THREADS = 512;

template <class Factor, class Stored, class Sum, int SIDE, int DEPTH> __device__ void multiply(void *memory)
{
    fragment<matrix_a, SIDE, SIDE, DEPTH, Factor, row_major> a;
    fragment<matrix_b, SIDE, SIDE, DEPTH, Factor, col_major> b;
    fragment<accumulator, SIDE, SIDE, DEPTH, Sum> sums[4];
    load_matrix_sync(a, (Stored *)memory, 16);
    load_matrix_sync(b, (Stored *)memory, 16);
    for (int i = 0; i < 4; i++)
        fill_fragment(sums[i], Sum(i));
    for (int step = 0; step < STEPS; step++)
        for (auto &sum : sums)
            mma_sync(sum, a, b, sum);
    for (int i = 0; i < 4; i++)
        store_matrix_sync((Sum *)memory + 1024 * (i + 1), sums[i], 16, mem_row_major);
}

__global__ void fp16(void *memory) { multiply<half, half, float, 16, 16>(memory); }
__global__ void tf32(void *memory) { multiply<precision::tf32, float, float, 16, 8>(memory); }
__global__ void fp64(void *memory) { multiply<double, double, double, 8, 4>(memory); }
__global__ void int8(void *memory) { multiply<signed char, signed char, int, 16, 16>(memory); }

int main()
{
    void *memory;
    cudaMalloc(&memory, 1 << 16);
    cudaMemset(memory, 0, 1 << 16);
    for (auto kernel : {fp16, tf32, fp64, int8})
        kernel<<<BLOCKS, THREADS>>>(memory);
    return cudaDeviceSynchronize();
}
