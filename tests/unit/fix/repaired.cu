// Each flaw as people write it. test_repairs.c turns this into repaired.cu; an end-to-end test
// runs both. A comment `@name` marks the line that a finding would point at.
#include <cmath>
#include <cstdio>
#include <cstdlib>

#define TID (blockIdx.x * blockDim.x + threadIdx.x)
#define TILE 32
#define DAMPING 0.9f
#define SHARED_WITH_DOUBLE 0.3
#define RADIANS(degrees) ((degrees) * float(M_PI) / 180.0f)
#define THREADS 256
#define LAUNCH(kernel, threads) kernel<<<(N + threads - 1) / threads, threads>>>(in, out)
// Pinned memory, which copies to and from a GPU faster; heap memory where none can be had.
// A mark in front of it tells which.
#include <cuda_runtime.h>
#include <stdlib.h>
static inline void *pinned_malloc(size_t bytes)
{
    void *block = NULL;
    if (bytes + 256 < bytes) return NULL;
    int pinned = cudaMallocHost(&block, bytes + 256) == cudaSuccess;
    if (!pinned) {
        cudaGetLastError();
        block = malloc(bytes + 256);
        if (!block) return NULL;
    }
    *(int *)block = pinned;
    return (char *)block + 256;
}

// Frees what pinned_malloc gave.
#include <cuda_runtime.h>
#include <stdlib.h>
static inline void pinned_free(const void *memory)
{
    if (!memory) return;
    void *block = (char *)memory - 256;
    if (*(int *)block) cudaFreeHost(block);
    else free(block);
}

// new Item[count](), in pinned memory where it can be had.
#include <new>
template <class Item> static Item *pinned_new(size_t count)
{
    void *memory = count > (size_t)-1 / sizeof(Item) ? NULL : pinned_malloc(count * sizeof(Item));
    if (!memory) throw std::bad_alloc();
    return new (memory) Item[count]();
}

// Starts moving managed memory to the GPU. It is only a hint, so it leaves no error behind.
static inline void prefetch_to_gpu(const void *memory, size_t bytes, cudaStream_t stream)
{
    int device;
    if (!memory || cudaPeekAtLastError() != cudaSuccess) return;
    if (cudaGetDevice(&device) == cudaSuccess)
#if CUDART_VERSION >= 13000
        cudaMemPrefetchAsync(memory, bytes, {cudaMemLocationTypeDevice, device}, 0, stream);
#else
        cudaMemPrefetchAsync(memory, bytes, device, stream);
#endif
    cudaGetLastError();
}

const int N = 1024;
constexpr double HALF = 0.5;

__global__ void by_macro(const float *in, float *out)
{
    __shared__ float tile[TILE][TILE + 1]; // keep this comment
    tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * TILE + threadIdx.x];
    __syncthreads();
    out[threadIdx.y * TILE + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

template <class T, int Width> __device__ void through(const T *in, T *out)
{
    __shared__ T cells[32][Width];
    cells[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
    __syncthreads();
    out[threadIdx.y * 32 + threadIdx.x] = cells[threadIdx.x][threadIdx.y];
}
__global__ void by_template(const float *in, float *out) { through<float, 33>(in, out); }

__global__ void flat(const float *in, float *out)
{
    __shared__ float rows[TILE * (TILE + 1)];
    rows[threadIdx.y * (TILE + 1) + threadIdx.x] = in[threadIdx.y * TILE + threadIdx.x];
    __syncthreads();
    out[threadIdx.y * TILE + threadIdx.x] = rows[threadIdx.y + (TILE + 1) * threadIdx.x];
}

// Leaves gaps in `words`, so that lanes meet different banks.
static __host__ __device__ constexpr unsigned words_padded(unsigned i) { return i + i / 32; }

// Its size comes from the launch.
__global__ void dynamic(const float *in, float *out)
{
    extern __shared__ float words[];
    int i = threadIdx.x;
    words[words_padded(i)] = in[i];
    __syncthreads();
    out[i] = words[words_padded(i % 32 * 32 + i / 32)];
}

__global__ void __launch_bounds__(2 * 128) capped(const float *in, float *out);
__global__ void __launch_bounds__(2 * 128) capped(const float *in, float *out) { out[TID] = in[TID]; }
static __global__ void __launch_bounds__(256, 4) unbounded(const float *in, float *out) { out[TID] = in[TID]; }

__device__ double add_double(double *address, double value)
{
    return atomicAdd(address, value);
}

__global__ void swaps(const float *in, float *out, double *sum)
{
    add_double(sum, 1.0);
    int *word = reinterpret_cast<int *>(out + TID % 4), seen = *word;
    // atomicAdd flushes subnormals to zero, which only a tiny addend would show.
    const float addend = in[TID];
    if (fabsf(addend) >= 1e-30f) atomicAdd(out + TID % 4, -addend);
    else while (true) {
        float next = __int_as_float(seen) - addend;
        int before = atomicCAS(word, seen, __float_as_int(next));
        if (before == seen) break;
        seen = before;
    }
    int *largest = (int *)sum + 2;
    atomicMax(largest, TID);
}

// atomicAdd with one atomic for each address in the warp, and no result.
template <class Sum, class Value>
static __device__ __forceinline__ void warp_atomic_add(Sum *address, Value value)
{
    Sum sum = value;
    unsigned lane, active = __activemask();
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    unsigned peers = __match_any_sync(active, (unsigned long long)address);
    unsigned rank = __popc(peers & ((1u << lane) - 1)), above = peers & (~1u << lane);
    // Each round, a lane takes in the next peer above it, and every second one retires.
    for (unsigned bit = 1; __any_sync(active, above); bit *= 2) {
        Sum next = __shfl_sync(active, sum, __ffs(above) - 1);
        if (above) sum += next;
        above &= ~__ballot_sync(active, rank & bit);
    }
    if (rank == 0) atomicAdd(address, sum);
}

// Every thread adds to one of a few totals.
__global__ void crowded(const float *in, float *out)
{
    if (TID % 3) warp_atomic_add(&out[TID % 5 / 2], in[TID]); // @crowded
}

template <class T> __device__ T smooth(T x) { return x * T(0.25) + sqrt(T(2.0) + x); }
__device__ float damp(float x) { return DAMPING * expf(-x / 3.f); }
__global__ void literals(const float *in, float *out)
{
    float x = in[TID], y = 1.5;
    x *= 1e-1f;
    if (x > 0.23f) y = powf(x, 2) + std::pow(x, float(3)) + fmaxf(x * 2.0f, 0.0f);
    out[TID] = damp(x) + smooth(y) * float(HALF) + sinf(RADIANS(x)) + float(SHARED_WITH_DOUBLE) * x + float(M_PI) * y;
}

__global__ void real_double(const float *in, float *out, double scale)
{
    double wide = in[TID] * SHARED_WITH_DOUBLE;
    out[TID] = wide * 0.1 + scale * 0.7 + (double)in[TID] / 3.0;
    out[TID] += in[TID] * 1e-300;
}

__global__ void precise(const float *in, float *out)
{
    float x = in[TID] + 1, y = __fdividef(__fdividef(__sinf(x), x), 2) + rsqrtf(x) + ((x - 9) * (x - 9));
    y = __fdividef(y, __expf(__fdividef(x, 8)));
    out[TID] = y;
}

__global__ void aliased(const float *__restrict__ in, float *const __restrict__ out, float (*__restrict__ unused)[2])
{
    for (int k = 0; k < 4; k++) out[TID] += in[k];
}

__global__ void chatty(const float *in, float *out)
{
#ifdef KERNEL_DEBUG
    if (in[TID] < 0) { // never, we hope
        printf("%d is negative\n", TID); // @chatty
    }
#endif
    if (in[TID] > 99) {
#ifdef KERNEL_DEBUG
    printf("large\n");
#endif
    } else out[TID] = in[TID]; // @chatty
}

__global__ void digits(const float *in, float *out, int base, float power)
{
    auto kernel_body = [&](int base, float power) __attribute__((always_inline)) {
    if (TID >= N) return;
    out[TID] = powf(in[TID], power) + TID % base;
    };
    if (base == 8 && power == 2.0f) kernel_body(8, 2.0f);
    else kernel_body(base, power);
}

__global__ void copy_a(const float *in, float *out) { if (TID < N) out[TID] = in[TID]; }
__global__ void copy_b(const float *in, float *out) { if (TID < N) out[TID] = in[TID]; }
__global__ void copy_c(const float *in, float *out) { if (TID < N) out[TID] = in[TID]; }
__global__ void strided(const float *in, float *out)
{
    for (int i = TID; i < N; i += gridDim.x * blockDim.x) out[i] = in[i];
}

__global__ void upright(const float *in, float *out)
{
    int x = TID, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * 32 + x] = in[y * 32 + x];
}

__global__ void sideways(const float *in, float *out)
{
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    out[row * 64 + column] = in[row * 64 + column] + row;
}

static void send(float *device, const float *host)
{
    cudaMemcpy(device, host, N * sizeof(float), cudaMemcpyHostToDevice); // @upload
}

static void show(float *out)
{
    float *host = pinned_new<float>(N);
    cudaMemcpy(host, out, N * sizeof(float), cudaMemcpyDeviceToHost); // @download
    double sum = 0;
    for (int i = 0; i < N; i++) sum += host[i] * (i % 7 + 1.0);
    printf("%.9g\n", sum);
    pinned_free(host);
    cudaMemset(out, 0, N * sizeof(float));
}

static void step(const float *from, float *to)
{
    copy_a<<<N / 256, 256>>>(from, to); // @managed
}

int main()
{
    float *host, *in, *out, *managed;
    double *sum;
    host = (float *)pinned_malloc(N * sizeof(float));
    for (int i = 0; i < N; i++) host[i] = i % 13;
    cudaMalloc(&in, N * sizeof(float));
    cudaMalloc(&out, N * sizeof(float));
    cudaMallocManaged(&sum, 2 * sizeof(double));
    cudaMallocManaged(&managed, N * sizeof(float));
    sum[0] = sum[1] = 0;
    send(in, host);
    for (int i = 0; i < N; i++) managed[i] = host[i];
    prefetch_to_gpu(managed, N * sizeof(float), 0);
    for (int i = 0; i < 2; i++)
        step(managed, out);
    show(out);

    by_macro<<<1, dim3(TILE, TILE)>>>(in, out); show(out);
    by_template<<<1, dim3(32, 32)>>>(in, out); show(out);
    flat<<<1, dim3(TILE, TILE)>>>(in, out); show(out);
    dynamic<<<1, N, words_padded(N * sizeof(float))>>>(in, out); show(out);
    capped<<<4, 256>>>(in, out); show(out);
    unbounded<<<4, 256>>>(in, out); show(out);
    swaps<<<4, 256>>>(in, out, sum); show(out);
    printf("%g\n%d\n", sum[0], ((int *)sum)[2]);
    crowded<<<4, 250>>>(in, out); show(out);
    literals<<<4, 256>>>(in, out); show(out);
    real_double<<<4, 256>>>(in, out, 2); show(out);
    precise<<<4, 256>>>(in, out); show(out);
    aliased<<<4, 256>>>(in, out, nullptr); show(out);
    chatty<<<4, 256>>>(in, out); show(out);
    digits<<<4, 256>>>(in, out, 8, 2); show(out);

    int threads = THREADS, blocks;
    blocks = (N + threads - 1) / threads;
    copy_a<<<blocks, threads>>>(in, out); show(out); // @constant
    LAUNCH(copy_b, 256); show(out);
    copy_c<<<4, 256>>>(in, out); show(out);
    strided<<<8, 128>>>(in, out); show(out);
    const int side = 4;
    dim3 block(32, 8), grid;
    grid.x = 32 / block.x;
    grid.y = 32 / block.y;
    upright<<<grid, block>>>(in, out); show(out);
    dim3 tiles(16, 2);
    sideways<<<tiles, dim3(4, 8)>>>(in, out); show(out);
    pinned_free(host);
    return cudaGetLastError();
}
