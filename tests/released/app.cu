// The program of the saved files in this folder. Its baseline knows these lines by their text.
__global__ void transpose(float *out, const float *in, int n)
{
    __shared__ float tile[32][32];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int y = threadIdx.y; y < 32; y += 8)
        tile[y][x] = in[(top + y) * n + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        out[(left + y) * n + top + x] = tile[x][y];
}

__global__ void scale(float *values)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = 0.3 * values[i]; // warplint: ignore[double-promotion]
}

int main()
{
    const int n = 1024;
    static float host[n * n];
    float *a, *b;
    cudaMalloc(&a, sizeof host);
    cudaMalloc(&b, sizeof host);
    cudaMemcpy(a, host, sizeof host, cudaMemcpyHostToDevice);
    transpose<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(b, a, n);
    scale<<<n * n / 256, 256>>>(b);
    cudaMemcpy(host, b, sizeof host, cudaMemcpyDeviceToHost);
    cudaMemcpy(b, host, sizeof host, cudaMemcpyHostToDevice);
    scale<<<1, 256>>>(b);
}
