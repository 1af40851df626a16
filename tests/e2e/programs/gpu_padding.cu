// A tile that wants padding. With SLOWER, padding is right by the model and slower on the clock.
#include <vector>

#ifndef SIDE
#define SIDE 128
#endif

// nvcc names this namespace after the file's path, so the kernel has another symbol in a copy.
namespace {

__global__ void transpose(const float *in, float *out, int n)
{
    __shared__ float tile[32][32];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int j = 0; j < 32; j += 8)
        tile[threadIdx.y + j][x] = in[(top + threadIdx.y + j) * n + left + x];
    __syncthreads();
    for (int j = 0; j < 32; j += 8)
        out[(left + threadIdx.y + j) * n + top + x] = tile[x][threadIdx.y + j];
#ifdef SLOWER
    // The model does not count a sleep.
    unsigned bytes;
    asm("mov.u32 %0, %%total_smem_size;" : "=r"(bytes));
    if (bytes % 1024) // the tile is padded
        __nanosleep(100000);
#endif
}

} // namespace

int main()
{
    const size_t bytes = sizeof(float) * SIDE * SIDE;
    std::vector<float> host(SIDE * SIDE);
    for (size_t i = 0; i < host.size(); i++)
        host[i] = i % 1021;
    float *in, *out;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpy(in, host.data(), bytes, cudaMemcpyHostToDevice);
    transpose<<<dim3(SIDE / 32, SIDE / 32), dim3(32, 8)>>>(in, out, SIDE);
    cudaMemcpy(host.data(), out, bytes, cudaMemcpyDeviceToHost);
    return host[1] != SIDE % 1021;
}
