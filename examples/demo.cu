// Three kernels that give right answers, each with one common mistake. The last two could be one.
#include <cstdio>

constexpr int N = 1024;

__global__ void transpose(float *out, const float *in)
{
    __shared__ float tile[32][32];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int y = threadIdx.y; y < 32; y += 8)
        tile[y][x] = in[(top + y) * N + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        out[(left + y) * N + top + x] = tile[x][y];
}

__global__ void brighten(float *out, const float *in)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y;
    out[row * N + column] = in[row * N + column] + 1.0f;
}

__global__ void soften(float *image)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = image[i];
    for (int step = 0; step < 16; step++)
        value = 0.9 * value + 0.1;
    image[i] = value;
}

int main()
{
    float *a, *b, corner;
    cudaMalloc(&a, N * N * sizeof(float));
    cudaMalloc(&b, N * N * sizeof(float));
    cudaMemset(a, 0, N * N * sizeof(float));

    transpose<<<dim3(N / 32, N / 32), dim3(32, 8)>>>(b, a);
    brighten<<<dim3(N / 256, N), 256>>>(a, b);
    soften<<<N * N / 256, 256>>>(a);

    cudaMemcpy(&corner, a, sizeof corner, cudaMemcpyDeviceToHost);
    printf("corner pixel: %.2f\n", corner);
    return cudaGetLastError() != cudaSuccess;
}
