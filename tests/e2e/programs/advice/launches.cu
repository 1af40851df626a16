// Launches that do not fit their work. The comment on a kernel gives its warning about threads and
// blocks, if it deserves one; and what an H100 took, in us, before and after the help was followed.
#include "../../../../examples/rules/example.h"

#define DATA const float *in, float *out, int count, int width
#define ROW ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define STRIDE (gridDim.x * blockDim.x)

__device__ __forceinline__ float warp_sum(float sum)
{
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    return sum;
}

__device__ __forceinline__ float block_sum(float sum)
{
    __shared__ float sums[32];
    const int lane = threadIdx.x % 32;
    sum = warp_sum(sum);
    if (lane == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    return warp_sum(lane < blockDim.x / 32 ? sums[lane] : 0);
}

// ---- Idle threads

__global__ void copy_fours(DATA) // draws: idle-threads 17.2 10.9
{
    if (THREAD < count) ((float4 *)out)[THREAD] = ((const float4 *)in)[THREAD];
}

__global__ void undivided_grid(DATA) // draws: idle-threads 41.7 5.6
{
    if (THREAD < width && ROW < count) out[ROW * width + THREAD] = 2 * in[ROW * width + THREAD];
}

__global__ void last_items(DATA) // draws: idle-threads
{
    if (THREAD >= count) out[THREAD] = in[THREAD];
}

__global__ void edges(DATA) // draws: idle-threads
{
    const int x = THREAD, y = ROW;
    if (x == 0 || y == 0 || x == width - 1 || y == width - 1) out[y * width + x] = 0;
}

__global__ void queued_items(const float *in, float *out, const int *count) // draws: idle-threads
{
    if (THREAD < *count) out[THREAD] = in[THREAD];
}

__global__ void sum_of_few(DATA) // draws: idle-threads 31.5 6.5
{
    const float sum = block_sum(THREAD < count ? in[THREAD] : 0);
    if (threadIdx.x == 0) atomicAdd(out, sum);
}

__global__ void patch(DATA) // draws: idle-threads 23.8 19.5
{
    if (threadIdx.x < width && threadIdx.y < width) {
        float value = threadIdx.x;
        for (int i = 0; i < 40 * width; i++) value = value * 0.99f + threadIdx.y;
        out[(blockIdx.x * width + threadIdx.y) * width + threadIdx.x] = value;
    }
}

__global__ void eight_lanes(DATA) // draws: idle-threads 13.5 5.2
{
    if (threadIdx.x >= width) return;
    float value = in[blockIdx.x * width + threadIdx.x];
    for (int i = 0; i < count; i++) value = value * 0.99f + 1;
    out[blockIdx.x * width + threadIdx.x] = value;
}

__global__ void short_loops(DATA) // draws: idle-threads 23.4 8.9
{
    __shared__ float row[64];
    for (int i = threadIdx.x; i < width; i += blockDim.x) row[i] = in[blockIdx.x * width + i];
    __syncthreads();
    for (int i = threadIdx.x; i < width; i += blockDim.x) out[blockIdx.x * width + i] = row[i ^ 1];
}

__global__ void first_thread_sums(DATA) // draws: idle-threads 13.4 9.2
{
    __shared__ float values[256];
    values[threadIdx.x] = in[THREAD];
    __syncthreads();
    if (threadIdx.x == 0) {
        float sum = 0;
        for (int i = 0; i < blockDim.x; i++) sum += values[i];
        out[blockIdx.x] = sum;
    }
}

__global__ void first_lane_sums(DATA) // draws: idle-threads 36.8 8.5
{
    if (threadIdx.x % 32) return;
    float sum = 0;
    for (int i = 0; i < width; i++) sum += in[THREAD / 32 * width + i];
    out[THREAD / 32] = sum;
}

__global__ void first_warp_maps(DATA) // draws: idle-threads 110.1 17.8
{
    if (threadIdx.x < 32)
        for (int i = threadIdx.x; i < width; i += 32)
            out[blockIdx.x * width + i] = sqrtf(in[blockIdx.x * width + i]);
}

__global__ void few_threads_sum(DATA) // draws: idle-threads 33.7 8.4
{
    __shared__ float sums[8];
    if (threadIdx.x < 8) {
        float sum = 0;
        for (int i = 0; i < width; i++) sum += in[(blockIdx.x * 8 + threadIdx.x) * width + i];
        sums[threadIdx.x] = sum;
    }
    __syncthreads();
    out[THREAD] = sums[threadIdx.x % 8];
}

__global__ void first_thread_scans(DATA) // draws: idle-threads 13.2 6.5
{
    __shared__ float values[256];
    values[threadIdx.x] = in[THREAD];
    __syncthreads();
    if (threadIdx.x == 0)
        for (int i = 1; i < 256; i++) values[i] += values[i - 1];
    __syncthreads();
    out[THREAD] = values[threadIdx.x];
}

__global__ void first_thread_smooths(DATA) // draws:
{
    __shared__ float values[256];
    values[threadIdx.x] = in[THREAD];
    __syncthreads();
    if (threadIdx.x == 0)
        for (int i = 1; i < width; i++) values[i] += 0.5f * values[i - 1];
    __syncthreads();
    out[THREAD] = values[threadIdx.x];
}

// No smaller grid covers a triangle.
__global__ void triangle(DATA) // draws:
{
    if (THREAD <= ROW) out[ROW * width + THREAD] = in[ROW * width + THREAD];
}

// ---- Small grids

__global__ void few_blocks_sum(DATA) // draws: small-grid 391.6 11.2
{
    float sum = 0;
    for (int i = THREAD; i < count; i += STRIDE) sum += in[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) atomicAdd(out, sum);
}

__global__ void column_sums(DATA) // draws: small-grid
{
    float sum = 0;
    for (int row = 0; row < count; row++) sum += in[row * width + THREAD];
    out[THREAD] = sum;
}

__global__ void large_blocks(DATA) // draws: small-grid 37.2 16.0
{
    float angle = in[THREAD], speed = 1;
    for (int i = 0; i < count; i++) {
        angle = __sinf(angle) + speed;
        speed = speed * 0.5f + angle;
    }
    out[THREAD] = angle;
}

// The problem is simply small.
__global__ void few_bodies(DATA) // draws:
{
    float force = 0;
    for (int i = 0; i < count; i++) {
        const float gap = in[i] - in[THREAD];
        force += gap * rsqrtf(gap * gap + 0.1f);
    }
    out[THREAD] = force;
}

__global__ void column_scans(DATA) // draws:
{
    float sum = 0;
    for (int row = 0; row < count; row++) out[row * width + THREAD] = sum += in[row * width + THREAD];
}

// Each new thread would repeat the set-up.
__global__ void long_set_up(DATA) // draws:
{
    unsigned state = THREAD;
    for (int i = THREAD % 4; i < width; i++) state = state * state + 12345;
    for (int i = THREAD; i < count; i += STRIDE) out[i] = state + i;
}

// The last block's loop would grow with the grid.
__global__ void last_block_combines(DATA) // draws:
{
    float sum = 0;
    for (int i = THREAD; i < count; i += STRIDE) sum += in[i];
    sum = block_sum(sum);
    if (threadIdx.x) return;
    out[2 + blockIdx.x] = sum;
    __threadfence();
    if (atomicInc((unsigned *)out, gridDim.x - 1) != gridDim.x - 1) return;
    float mean = 0;
    for (int i = 0; i < gridDim.x; i++) mean = 0.5f * mean + ((volatile float *)out)[2 + i];
    out[1] = mean;
}

// The grid's size only places this launch's part of an image.
__global__ void part_of_an_image(DATA) // draws:
{
    const int pixel = width * STRIDE + THREAD;
    for (int i = pixel; i < pixel + count; i++) out[THREAD] = out[THREAD] * 0.5f + 1;
}

__global__ void delay(DATA) // draws:
{
    for (const long long start = clock64(); clock64() - start < count;) out[0] += in[0];
}

// ---- Small blocks

__global__ void block_for_a_row(DATA) // draws: block-size 42.6 12.5
{
    float sum = 0;
    for (int i = threadIdx.x; i < width; i += 32) sum += in[blockIdx.x * width + i];
    sum = warp_sum(sum);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

__global__ void constant_size(DATA) // draws: block-size 42.0 7.8
{
    const int i = blockIdx.x * 32 + threadIdx.x;
    out[i] = in[i];
}

// In full warps, the threads' records would scatter every store.
__global__ void one_thread_a_record(DATA) // draws:
{
    for (int i = 0; i < 72; i++) out[THREAD * 72 + i] = in[THREAD * 72 + (i ^ 1)];
}

// ---- Branches

__global__ void one_lane_works(DATA) // draws: divergent-branch 19.7 3.8
{
    if (threadIdx.x % 32) return;
    float value = in[THREAD / 32];
    for (int i = 0; i < count; i++) value = value * 0.99f + 1;
    out[THREAD / 32] = value;
}

// No order of the threads sends a warp the same way on every trip.
__global__ void random_walk(DATA) // draws:
{
    unsigned state = THREAD * 2654435761u;
    float place = 1;
    for (int step = 0; step < count; step++) {
        state = state * 1664525 + 1013904223;
        if (state >> 31)
            for (int i = 0; i < width; i++) place = place * 0.99f + 1;
        else
            for (int i = 0; i < width; i++) place = place * place * 0.001f + 0.5f;
    }
    out[THREAD] = place;
}

int main()
{
    float *in = nullptr, *out = nullptr;
    check(cudaMalloc(&in, 2 * N * sizeof(float)));
    check(cudaMalloc(&out, 2 * N * sizeof(float)));
    check(cudaMemset(in, 0x3c, 2 * N * sizeof(float)));
    const dim3 square(16, 16);
    copy_fours<<<N / 256, 256>>>(in, out, N / 4, 0);
    undivided_grid<<<dim3(128, 512), square>>>(in, out, 1024, 1024);
    last_items<<<N / 256, 256>>>(in, out, N - 4096, 0);
    edges<<<dim3(64, 256), dim3(32, 8)>>>(in, out, 0, 2048);
    queued_items<<<N / 256, 256>>>(in, out, upload(std::vector<int>{5000}));
    sum_of_few<<<N / 256, 256>>>(in, out, N / 8, 0);
    patch<<<8192, square>>>(in, out, 0, 10);
    eight_lanes<<<16384, 32>>>(in, out, 400, 8);
    short_loops<<<32768, 256>>>(in, out, 0, 64);
    first_thread_sums<<<8192, 256>>>(in, out, 0, 0);
    first_lane_sums<<<1024, 128>>>(in, out, 0, 1024);
    first_warp_maps<<<512, 256>>>(in, out, 0, 8192);
    few_threads_sum<<<1024, 256>>>(in, out, 0, 512);
    first_thread_scans<<<4096, 256>>>(in, out, 0, 0);
    first_thread_smooths<<<2048, 256>>>(in, out, 0, 256);
    triangle<<<dim3(128, 128), square>>>(in, out, 0, 2048);
    few_blocks_sum<<<16, 256>>>(in, out, N, 0);
    column_sums<<<4, 256>>>(in, out, 4096, 1024);
    large_blocks<<<16, 1024>>>(in, out, 1000, 0);
    few_bodies<<<8, 128>>>(in, out, 2048, 0);
    column_scans<<<8, 32>>>(in, out, 4096, 256);
    long_set_up<<<66, 128>>>(in, out, N / 64, 4000);
    check(cudaMemset(out, 0, sizeof(unsigned)));
    last_block_combines<<<32, 256>>>(in, out, N / 4, 0);
    part_of_an_image<<<32, 32>>>(in, out, 4096, 1);
    delay<<<1, 1>>>(in, out, 20000, 0);
    block_for_a_row<<<65536, 32>>>(in, out, 0, 64);
    constant_size<<<65536, 32>>>(in, out, 0, 0);
    one_thread_a_record<<<32768, 1>>>(in, out, 0, 0);
    one_lane_works<<<4096, 256>>>(in, out, 400, 0);
    random_walk<<<528, 256>>>(in, out, 8, 32);
    check(cudaDeviceSynchronize());
}
