// Three kernels whose tiles want padding. With `beyond`, the second reads past the end of a row, so
// that padding changes its results. With `tied`, padding the first gives the second a larger grid.
#include <cstdio>

#define BLOCKS 512
#define LOAD(tile, block) \
    for (int y = threadIdx.y; y < 32; y += 8) \
        tile[y][threadIdx.x] = in[(block * 32 + y) * 32 + threadIdx.x] + y; \
    __syncthreads()
#define PLACE(block) ((block * 32 + y) * 32 + threadIdx.x)

__global__ void first(float *out, const float *in)
{
    __shared__ float one[32][32];
    LOAD(one, blockIdx.x);
    for (int y = threadIdx.y; y < 32; y += 8)
        out[PLACE(blockIdx.x)] = one[threadIdx.x][y] + 1;
}

__global__ void second(float *out, const float *in, int width)
{
    __shared__ float two[32][32];
    for (int block = blockIdx.x; block < BLOCKS; block += gridDim.x) {
        LOAD(two, block);
        for (int x = threadIdx.y, y = threadIdx.y; x < width; x += 8, y = (y + 8) % 32)
            out[PLACE(block)] = two[threadIdx.x % 31][x] + 2;
        __syncthreads();
    }
}

template <int more> __global__ void third(float *out, const float *in)
{
    __shared__ float three[32][32];
    LOAD(three, blockIdx.x);
    for (int y = threadIdx.y; y < 32; y += 8)
        out[PLACE(blockIdx.x)] = three[threadIdx.x][y] + more;
}

int main(int count, char **words)
{
    const int blocks = BLOCKS;
    char mode = count > 1 ? words[1][0] : 0;
    cudaFuncAttributes of_first;
    cudaFuncGetAttributes(&of_first, first);
    int second_blocks = mode == 't' && of_first.sharedSizeBytes == 4096 ? 8 : blocks;
    float *a, *b, corner;
    cudaMalloc(&a, blocks * 4096);
    cudaMalloc(&b, blocks * 4096);
    cudaMemset(a, 0, blocks * 4096);
    first<<<blocks, dim3(32, 8)>>>(b, a);
    second<<<second_blocks, dim3(32, 8)>>>(a, b, mode == 'b' ? 40 : 32);
    third<3><<<blocks, dim3(32, 8)>>>(b, a);
    third<4><<<blocks, dim3(32, 8)>>>(a, b);
    cudaMemcpy(&corner, a, sizeof corner, cudaMemcpyDeviceToHost);
    printf("%g\n", corner);
}
