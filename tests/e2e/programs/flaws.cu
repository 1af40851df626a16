// Small kernels with known flaws, for the tests of reports. The tests edit copies of this file.
#include <cstdio>

constexpr int N = 256;

__global__ void transpose(float *out, const float *in)
{
    __shared__ float tile[32][32];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int y = threadIdx.y; y < 32; y += 8)
        tile[y][x] = in[(top + y) * N + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        out[(left + y) * N + top + x] = /* é */ tile[x][y]; // </script><script>window.hacked = 1</script>
}

__global__ void copy(float *out, const float *in)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    out[y * N + x] = 2 * in[y * N + x];
}

int main()
{
    static float host[N * N];
    float *a, *b;
    cudaMalloc(&a, sizeof host);
    cudaMalloc(&b, sizeof host);
    cudaMemcpy(a, host, sizeof host, cudaMemcpyHostToDevice);
    transpose<<<dim3(N / 32, N / 32, 32), dim3(32, 8)>>>(b, a);
    copy<<<dim3(1, N, 8), N>>>(a, b);
    cudaMemcpy(host, a, sizeof host, cudaMemcpyDeviceToHost);
    puts("done");
}
