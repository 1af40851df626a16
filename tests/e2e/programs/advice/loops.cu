// Loops that are not where the work is. argv[1] is the number of blocks that the loop's kernel has.
#include <cstdlib>

const int N = 1024;

__global__ void transpose(const float *in, float *out)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    for (int plane = 0; plane < 4; plane++)
        out[(plane * N + index % N) * N + index / N] = in[plane * N * N + index];
}

__global__ void count(int *counts) { counts[blockIdx.x * blockDim.x + threadIdx.x]++; }

int main(int, char **arguments)
{
    float *in, *out;
    cudaMalloc(&in, 4 * N * N * sizeof(float));
    cudaMalloc(&out, 4 * N * N * sizeof(float));
    transpose<<<N * N / 128, 128>>>(in, out);
    transpose<<<N * N / 256, 256>>>(in, out);
    for (int step = 0; step < 2; step++)
        count<<<atoi(arguments[1]), 1024>>>((int *)in);
    return cudaDeviceSynchronize();
}
