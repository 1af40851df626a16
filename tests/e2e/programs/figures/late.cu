// Kernels that are cheap in most launches and costly in a few, which are not the first.
constexpr int THREADS = 256, BLOCKS = 2048, N = THREADS * BLOCKS, LAUNCHES = 40;

__device__ int own() { return blockIdx.x * THREADS + threadIdx.x; }

__global__ void by_argument(float *values, int stride) { values[own() * stride] += 1; }

__global__ void by_data(float *values, const int *stride) { values[own() * *stride] += 1; }

__global__ void in_banks(float *values, int stride)
{
    __shared__ float tile[32 * THREADS];
    volatile float *slot = &tile[threadIdx.x * stride];
    *slot = 0;
    for (int i = 0; i < 8; i++)
        *slot += i;
    values[own()] = *slot;
}

__global__ void never_costly(float *values, int offset) { values[own() + offset] += 1; }

int main()
{
    float *values;
    int *stride;
    cudaMalloc(&values, 32 * N * sizeof(float));
    cudaMalloc(&stride, sizeof(int));
    for (int step = 0; step < LAUNCHES; step++)
        by_argument<<<BLOCKS, THREADS>>>(values, step >= 35 ? 32 : 1);
    for (int step = 0; step < LAUNCHES; step++) {
        int now = step % 10 == 9 ? 32 : 1;
        cudaMemcpy(stride, &now, sizeof now, cudaMemcpyHostToDevice);
        by_data<<<BLOCKS, THREADS>>>(values, stride);
    }
    for (int step = 0; step < LAUNCHES; step++)
        in_banks<<<BLOCKS, THREADS>>>(values, step == 21 ? 32 : 1);
    for (int step = 0; step < LAUNCHES; step++)
        never_costly<<<BLOCKS, THREADS>>>(values, 32 * step);
    return cudaDeviceSynchronize();
}
