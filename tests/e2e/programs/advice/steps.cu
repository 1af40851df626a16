// A trial of a solver: a long set-up, a few steps, and a download. argv[1] is the number of steps.
// Both kernels of the step have flaws, and so has the set-up.
#include <cstdio>
#include <cstdlib>
#include <vector>

const int N = 512;

__global__ void prepare(float *grid)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y;
    for (int plane = 0; plane < 8; plane++)
        grid[(plane * N + row) * N + column] = row; // by columns, once
}

__global__ void advance(const float *in, float *out)
{
    __shared__ float tile[32][32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, index = blockIdx.x * blockDim.x + threadIdx.x;
    for (int row = warp; row < 32; row += 8)
        tile[row][lane] = in[(index + row) % (N * N)];
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 8; i++) {
        sum += tile[lane][4 * i + warp % 4]; // down a column
        sum += in[lane * N + 4 * i + warp];  // across the rows
    }
    out[index] = sum;
}

__global__ void reverse(const float *in, float *out)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    out[index] = in[N * N - 1 - index];
}

int main(int, char **arguments)
{
    std::vector<float> host(16 * N * N);
    float *grid, *next;
    cudaMalloc(&grid, host.size() * sizeof(float));
    cudaMalloc(&next, N * N * sizeof(float));
    cudaMemcpy(grid, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice);
    prepare<<<dim3(N / 256, N), 256>>>(grid);
    for (int step = 0; step < atoi(arguments[1]); step++) {
        advance<<<N * N / 256, 256>>>(grid, next);
        reverse<<<N * N / 32, 32>>>(next, grid);
    }
    cudaMemcpy(host.data(), grid, host.size() * sizeof(float), cudaMemcpyDeviceToHost);
    printf("%g\n", host[0]);
}
