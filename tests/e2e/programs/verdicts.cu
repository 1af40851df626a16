// Kernels on which a rule could easily go wrong. The comment on each gives the warnings that it must
// draw, and no others: test_rules.py reads them.
#include "../../../examples/rules/example.h"

#define ROW ((int)(blockIdx.y * blockDim.y + threadIdx.y))

__global__ void saxpy(int n, float a, const float *x, float *y) // draws:
{
    if (THREAD < n) y[THREAD] += a * x[THREAD];
}

// Its shifted reads are misaligned, its 16x16 blocks split rows, and it reads each value five times.
__global__ void stencil(const float *a, float *b, int w) // draws:
{
    int i = ROW * w + THREAD;
    if (THREAD > 0 && ROW > 0 && THREAD < w - 1 && ROW < w - 1)
        b[i] = 0.2f * (a[i] + a[i - 1] + a[i + 1] + a[i - w] + a[i + w]);
}

// Three times the sectors, at no cost.
__global__ void sum_triples(const float3 *in, float *out) // draws:
{
    out[THREAD] = in[THREAD].x + in[THREAD].y + in[THREAD].z;
}

// Only one warp of a block is ever split, and nothing could fill it.
__global__ void tree_halving(const float *in, float *out) // draws:
{
    __shared__ float sums[256];
    sums[threadIdx.x] = in[THREAD];
    for (int step = blockDim.x / 2; step; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) sums[threadIdx.x] += sums[threadIdx.x + step];
    }
    if (!threadIdx.x) out[blockIdx.x] = sums[0];
}

__global__ void tree_interleaved(const float *in, float *out) // draws: divergent-branch
{
    __shared__ float sums[256];
    sums[threadIdx.x] = in[THREAD];
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        if (threadIdx.x % (2 * step) == 0) sums[threadIdx.x] += sums[threadIdx.x + step];
    }
    if (!threadIdx.x) out[blockIdx.x] = sums[0];
}

// A second pass reads the row again, which no `__restrict__` would prevent.
__global__ void normalise(const float *in, float *out, int w) // draws:
{
    const int first = THREAD / 32 * w, lane = threadIdx.x % 32;
    float sum = 0;
    for (int j = lane; j < w; j += 32) sum += in[first + j];
    for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
    for (int j = lane; j < w; j += 32) out[first + j] = in[first + j] * sum;
}

// Lanes part inside `tanh`, where the user can change nothing.
__global__ void gelu(const float *in, float *out) // draws: double-promotion
{
    float x = in[THREAD];
    for (int i = 0; i < 3; i++) x = 0.5 * x * (1 + tanh(0.79788 * (x + 0.044715 * x * x * x)));
    out[THREAD] = x;
}

// A double accumulator is meant.
__global__ void careful_mean(const float *in, float *out, int n, int count) // draws:
{
    double sum = 0;
    for (int k = 0; k < count; k++) sum += in[k * n + THREAD];
    out[THREAD] = sum / count;
}

struct Particle {
    float x, y, z, vx, vy, vz, mass, charge;
};

__global__ void drift(Particle *particles, float dt) // draws: struct-layout
{
    Particle &p = particles[THREAD];
    p.x += p.vx * dt;
    p.y += p.vy * dt;
    p.z += p.vz * dt;
}

// A row is no record.
__global__ void row_sums(const float *in, float *out, int w) // draws: thread-per-row
{
    float sum = 0;
    for (int j = 0; j < 16; j++) sum += in[THREAD * w + j];
    out[THREAD] = sum;
}

__global__ void histogram(const float *in, unsigned *bins) // draws: atomic-contention
{
    atomicAdd(&bins[(int)(in[THREAD] * 4096) & 255], 1);
}

// It reads no memory, and still strides over the grid.
__global__ void integrate(float *out, int n) // draws: small-grid
{
    float sum = 0;
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) sum += (i + 0.5f) * i;
    out[THREAD] = sum;
}

// Tiny blocks are the fault here, though their shape is bad too.
__global__ void tiny_squares(float *out, int w) // draws: block-size
{
    out[ROW * w + THREAD] = 1;
}

int main()
{
    const int n = N / 4, w = 1024;
    float *in = random_values(2 * N), *out = random_values(N);
    saxpy<<<N / 256, 256>>>(N, 2, in, out);
    stencil<<<dim3(w / 16, w / 16), dim3(16, 16)>>>(in, out, w);
    sum_triples<<<n / 256, 256>>>((float3 *)in, out);
    tree_halving<<<n / 512, 256>>>(in, out);
    tree_interleaved<<<n / 512, 256>>>(in, out);
    normalise<<<N / 256 / 8, 256>>>(in, out, 256);
    gelu<<<n / 1024, 256>>>(in, out);
    careful_mean<<<n / 1024, 256>>>(in, out, n / 4, 8);
    drift<<<n / 1024, 256>>>((Particle *)out, 0.1f);
    row_sums<<<2 * N / 72 / 256, 256>>>(in, out, 72);
    histogram<<<n / 512, 256>>>(in, (unsigned *)out);
    integrate<<<2, 256>>>(out, n);
    tiny_squares<<<dim3(w / 8, w / 8), dim3(4, 4)>>>(out, w);
    check(cudaDeviceSynchronize());
}
