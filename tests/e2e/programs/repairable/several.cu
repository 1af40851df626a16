// Three kernels whose tiles want padding. With an argument, the second reads past the end of a row,
// so that padding changes its results.
#include <cstdio>

#define LOAD(tile) \
    for (int y = threadIdx.y; y < 32; y += 8) \
        tile[y][threadIdx.x] = in[(blockIdx.x * 32 + y) * 32 + threadIdx.x] + y; \
    __syncthreads()
#define PLACE ((blockIdx.x * 32 + y) * 32 + threadIdx.x)

__global__ void first(float *out, const float *in)
{
    __shared__ float one[32][32];
    LOAD(one);
    for (int y = threadIdx.y; y < 32; y += 8)
        out[PLACE] = one[threadIdx.x][y] + 1;
}

__global__ void second(float *out, const float *in, int width)
{
    __shared__ float two[32][32];
    LOAD(two);
    for (int x = threadIdx.y, y = threadIdx.y; x < width; x += 8, y = (y + 8) % 32)
        out[PLACE] = two[threadIdx.x % 31][x] + 2;
}

template <int more> __global__ void third(float *out, const float *in)
{
    __shared__ float three[32][32];
    LOAD(three);
    for (int y = threadIdx.y; y < 32; y += 8)
        out[PLACE] = three[threadIdx.x][y] + more;
}

int main(int count, char **)
{
    const int blocks = 512;
    float *a, *b, corner;
    cudaMalloc(&a, blocks * 4096);
    cudaMalloc(&b, blocks * 4096);
    cudaMemset(a, 0, blocks * 4096);
    first<<<blocks, dim3(32, 8)>>>(b, a);
    second<<<blocks, dim3(32, 8)>>>(a, b, count > 1 ? 40 : 32);
    third<3><<<blocks, dim3(32, 8)>>>(b, a);
    third<4><<<blocks, dim3(32, 8)>>>(a, b);
    cudaMemcpy(&corner, a, sizeof corner, cudaMemcpyDeviceToHost);
    printf("%g\n", corner);
}
