// Kernels for run --gpu and tune. It uses only what the mock GPU has; SIDE makes it fit a real one.
#include <cstdio>
#include <cstring>
#include <vector>

#ifndef SIDE
#define SIDE 128
#endif
#ifndef THREADS
#define THREADS 32
#endif
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

const int count = SIDE * SIDE;

__global__ void small_blocks(const float *in, float *out, int n)
{
    if (INDEX < n)
        out[INDEX] = in[INDEX];
}

__global__ void one_block(const float *in, float *out, int n)
{
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)
        out[i] = 2 * in[i];
}

__global__ void transpose(const float *in, float *out, int n)
{
    __shared__ float tile[32][32];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int j = 0; j < 32; j += 8)
        tile[threadIdx.y + j][x] = in[(top + threadIdx.y + j) * n + left + x];
    __syncthreads();
    for (int j = 0; j < 32; j += 8)
        out[(left + threadIdx.y + j) * n + top + x] = tile[x][threadIdx.y + j]; // conflicts
}

struct Table {
    const float *values;
};
__constant__ int stride;
__device__ float offset;

// What it reads lies behind a pointer in memory, at a stride that only the running program knows.
__global__ void indirect(const Table *table, float *out)
{
    out[INDEX] = table->values[INDEX * stride] + offset;
}

template <int Threads> __global__ void by_macro(const float *in, float *out)
{
    int i = blockIdx.x * Threads + threadIdx.x;
    out[i] = in[i] + 1;
}

__global__ void fragile(volatile float *values)
{
    while (blockDim.x == 256 && values[0] >= 0) // it works on, as a wait would be seen to be stuck
        values[INDEX] = values[INDEX] > 0 ? 0 : 1;
    if (blockDim.x == 512)
        values += 1ull << 36;
    values[INDEX] = values[INDEX] + 1;
}

static double checksum(const float *device)
{
    std::vector<float> host(count);
    cudaMemcpy(host.data(), device, count * sizeof(float), cudaMemcpyDeviceToHost);
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += host[i] * (i % 7);
    return sum;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    std::vector<float> host(count);
    for (int i = 0; i < count; i++)
        host[i] = i % 1021;
    float *in, *out;
    Table *table;
    cudaMalloc(&in, count * sizeof(float));
    cudaMalloc(&out, count * sizeof(float));
    cudaMalloc(&table, sizeof(Table));
    const Table filled = {in};
    const int eight = 8;
    const float half = 0.5f;
    cudaMemcpy(table, &filled, sizeof filled, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(stride, &eight, sizeof eight);
    cudaMemcpyToSymbol(offset, &half, sizeof half);
    // The first kernel's output is right before it runs, so only poison can show it doing less.
    for (float *buffer : {in, out})
        cudaMemcpy(buffer, host.data(), count * sizeof(float), cudaMemcpyHostToDevice);

    for (int repeat = 0; repeat < 3; repeat++)
        small_blocks<<<count / 32, 32>>>(in, out, count);
    if (!strcmp(mode, "abort")) {
        cudaDeviceSynchronize();
        abort();
    }
    if (!strcmp(mode, "fault"))
        fragile<<<1, 512>>>(out);
    one_block<<<1, 256>>>(in, out, count);
    transpose<<<dim3(SIDE / 32, SIDE / 32), dim3(32, 8)>>>(in, out, SIDE);
    printf("%.1f\n", checksum(out));
    indirect<<<count / 8 / 64, 64>>>(table, out);
    printf("%.1f\n", checksum(out));
    by_macro<THREADS><<<count / THREADS, THREADS>>>(in, out);
    fragile<<<count / 32, 32>>>(out);
    printf("%.1f\n", checksum(out));
}
