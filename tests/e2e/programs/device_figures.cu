// A kernel for each part of the cache models, so that every figure of theirs has an effect.
#include <cstdio>

enum { THREADS = 256, BLOCKS = 128, WORDS = 1 << 22, TABLE = 1024 };

__constant__ float table[TABLE];

__device__ unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ unsigned scatter(unsigned i) { return (i * 2654435761u ^ i >> 3) * 2246822519u >> 10; }

__global__ void look_up(float *out) { out[thread()] = table[threadIdx.x % 32 * 32]; }

__global__ void gather(float *out, const float *in, unsigned words)
{
    float sum = 0;
    for (unsigned i = 0; i < 16; i++)
        sum += in[scatter(thread() * 16 + i) % words];
    out[thread()] = sum;
}

__global__ void stride(float *out, const float *in)
{
    out[thread()] = in[scatter(thread() / 32) / 128 * 128 + threadIdx.x % 4 * 32];
}

__global__ void store_records(float *out, int fields)
{
    for (int field = 0; field < fields; field++)
        out[thread() * fields + field] = field;
}

__global__ void store_apart(float *out) { out[scatter(thread())] = 1; }

template <typename T> __global__ void tally(T *sums) { atomicAdd(&sums[threadIdx.x % 32], thread()); }

// Results of each latency are under way at once.
__global__ void overlap(float *out, const float *in, int at)
{
    __shared__ float tile[THREADS];
    float own[32];
    for (int i = 0; i < at; i++)
        own[i] = i * at;
    tile[threadIdx.x] = at;
    __syncthreads();
    float far = in[thread()], near = own[(threadIdx.x + at) % at];
    out[thread()] = __sinf(tile[threadIdx.x ^ at]) * near + far;
}

__global__ void in_double(float *out)
{
    float value = out[thread()];
    for (int i = 0; i < 8; i++)
        value = exp(value * 0.1) / (value + 1.5);
    out[thread()] = value;
}

__global__ void filter(float *out, const float *__restrict__ weights, int count)
{
    float value = out[thread()];
    for (int i = 0; i < count; i++)
        value = value * weights[i] + 1;
    out[thread()] = value;
}

// Each block comes to the lines that its neighbour read a turn before.
__global__ void follow(float *out, const float *in, int turns)
{
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < turns; i++)
        sum += in[thread() + i * THREADS];
    out[thread()] = sum;
}

int main()
{
    float *in, *out, *weights;
    cudaMalloc(&in, WORDS * sizeof(float));
    cudaMalloc(&out, WORDS * sizeof(float));
    cudaMalloc(&weights, TABLE * sizeof(float));
    int persisting;
    cudaDeviceGetAttribute(&persisting, cudaDevAttrMaxPersistingL2CacheSize, 0);
    printf("%d\n", persisting);
    look_up<<<BLOCKS, THREADS>>>(out);
    gather<<<BLOCKS, THREADS>>>(out, in, 1 << 16);
    gather<<<BLOCKS, THREADS>>>(out, in, WORDS);
    stride<<<BLOCKS, THREADS>>>(out, in);
    store_records<<<BLOCKS, THREADS>>>(out, 7);
    store_apart<<<BLOCKS, THREADS>>>(out);
    tally<<<BLOCKS, THREADS>>>((unsigned *)out);
    tally<<<BLOCKS, THREADS>>>((unsigned long long *)out);
    overlap<<<BLOCKS, THREADS>>>(out, in, 3);
    in_double<<<BLOCKS, THREADS>>>(in);
    follow<<<BLOCKS, THREADS>>>(out, in + WORDS / 2, 4);
    filter<<<BLOCKS, THREADS>>>(out, weights, 64);
}
