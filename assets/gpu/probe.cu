// The kernels of `warplint probe`. Each isolates one property of the hardware; src/gpu/probe says
// how they are launched. A result that nothing needs is stored under a condition that never holds,
// so that the compiler must compute it.
#include <cuda_fp16.h>
#include <initializer_list>

__device__ __forceinline__ unsigned scramble(u64 index)
{
    return (index + 1) * 0x9e3779b97f4a7c15ull * (index | 1) >> 32;
}

KERNEL empty()
{
}

// Reports cycles and nanoseconds.
KERNEL spin(long long cycles, u64 *result)
{
    u64 begun = nanoseconds();
    long long start = clock64(), now = start;
    while (now - start < cycles)
        now = clock64();
    if (thread_index() == 0)
        result[0] = now - start, result[1] = nanoseconds() - begun;
}

// ---- Bandwidth

// Zeros would flatter the memory: they take less power to move.
KERNEL fill(unsigned *words, u64 count)
{
    for (u64 i = thread_index(); i < count; i += thread_count())
        words[i] = scramble(i);
}

#define COPY(name, Type)                                    \
    KERNEL name(const Type *in, Type *out, unsigned stride) \
    {                                                       \
        u64 i = thread_index() * stride;                    \
        out[i] = in[i];                                     \
    }
COPY(copy_1, char)
COPY(copy_2, short)
COPY(copy_4, float)
COPY(copy_8, float2)
COPY(copy_12, float3)
COPY(copy_16, float4)

// Each thread has `Items` loads in flight.
template <int Items> __device__ void copy_many(const float4 *in, float4 *out, u64 count)
{
    u64 step = thread_count() * Items;
    for (u64 i = (u64)blockIdx.x * blockDim.x * Items + threadIdx.x; i < count; i += step) {
        float4 items[Items];
        for (int k = 0; k < Items; k++)
            items[k] = in[i + k * blockDim.x];
        for (int k = 0; k < Items; k++)
            out[i + k * blockDim.x] = items[k];
    }
}

#define COPY_MANY(items)                                                \
    KERNEL copy_many_##items(const float4 *in, float4 *out, u64 count) \
    {                                                                   \
        copy_many<items>(in, out, count);                               \
    }
COPY_MANY(1)
COPY_MANY(2)
COPY_MANY(4)

__constant__ unsigned constants[256];

// Makes `rounds` accesses a thread within `mask + 1` items; `i` is the item, and `r` the round.
#define SWEEP(name, access)                                                                        \
    KERNEL name(uint4 *data, cudaTextureObject_t texture, unsigned mask, int rounds, u64 *sink)    \
    {                                                                                              \
        extern __shared__ uint4 tile[];                                                            \
        unsigned sum = 0, at = thread_index(), step = thread_count() + 32;                         \
        _Pragma("unroll 8") for (int r = 0; r < rounds; r++, at += step)                           \
        {                                                                                          \
            unsigned i = at & mask;                                                                \
            access;                                                                                \
        }                                                                                          \
        if (sink == (u64 *)data)                                                                   \
            *sink = tile[sum].x = sum;                                                             \
    }

__device__ __forceinline__ unsigned fold(uint4 item)
{
    return item.x ^ item.y ^ item.z ^ item.w;
}

SWEEP(read_l2, sum += fold(__ldcg(data + i)))
SWEEP(write_l2, data[i] = make_uint4(i, r, at, step))
SWEEP(read_l1, sum += fold(__ldca(data + i)))
SWEEP(read_shared, sum += fold(tile[i]))
SWEEP(read_texture, sum += tex1Dfetch<unsigned>(texture, i))
SWEEP(read_constant, sum += constants[i / 32 & 255])
SWEEP(read_constant_apart, sum += constants[i & 255])
SWEEP(read_scattered, i = scramble(at) & mask; sum += __ldcg(&data[i].x))

// ---- Latency

// Makes one cycle of `nodes` (a power of two) words, `spacing` words apart, in no simple order.
KERNEL link_chain(unsigned *words, unsigned nodes, unsigned spacing)
{
    for (u64 node = thread_index(); node < nodes; node += thread_count())
        words[node * spacing] = ((node * 1664525 + 1013904223) & (nodes - 1)) * spacing;
}

// Reports the cycles of `steps` dependent steps, after `warm_steps` that fill the caches.
#define CHAIN(name, Type, step)                                                                  \
    KERNEL name(unsigned *words, cudaTextureObject_t texture, int warm_steps, int steps,         \
                u64 *result)                                                                     \
    {                                                                                            \
        __shared__ unsigned links[32];                                                           \
        links[threadIdx.x % 32] = steps < 0;                                                     \
        Type x = threadIdx.x, y = warm_steps;                                                    \
        long long start = 0;                                                                     \
        _Pragma("unroll 1") for (int count : {warm_steps, steps})                                \
        {                                                                                        \
            start = clock64();                                                                   \
            _Pragma("unroll 1") for (int s = 0; s < count; s += 64)                              \
                _Pragma("unroll") for (int k = 0; k < 64; k++) step;                             \
        }                                                                                        \
        result[0] = clock64() - start;                                                           \
        result[1] = x + y + links[0];                                                            \
    }

CHAIN(chase_l1, unsigned, x = __ldca(words + x))
CHAIN(chase_l2, unsigned, x = __ldcg(words + x))
CHAIN(chase_shared, unsigned, x = *(volatile unsigned *)((char *)links + x))
CHAIN(chase_constant, unsigned, x = *(unsigned *)((char *)constants + x))
CHAIN(chase_texture, unsigned, x = tex1Dfetch<unsigned>(texture, x))
CHAIN(chase_fp32, float, x = x * y + y)
CHAIN(chase_fp64, double, x = x * y + y)
CHAIN(chase_special, float, asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)))
CHAIN(chase_barrier, unsigned, __syncthreads())

// ---- Arithmetic

// Makes 128 steps a round, over independent `chains` of `x`.
#define RATE(name, Type, chains, step)                            \
    KERNEL name(const Type *seed, int rounds, Type *sink)         \
    {                                                             \
        [[maybe_unused]] Type a = seed[threadIdx.x], b = seed[1]; \
        Type values[chains];                                      \
        for (int c = 0; c < chains; c++)                          \
            values[c] = seed[threadIdx.x + c + 1];                \
        _Pragma("unroll 1") for (int r = 0; r < rounds; r++)      \
            _Pragma("unroll") for (int k = 0; k < 128; k++)       \
        {                                                         \
            Type &x = values[k % chains];                         \
            step;                                                 \
        }                                                         \
        for (int c = 0; c < chains; c++)                          \
            if (seed == sink)                                     \
                sink[c] = values[c];                              \
    }

// One 16x8x16 product in half precision: 128 operations a lane.
__device__ __forceinline__ void multiply_tiles(uint2 &sum, uint2 a, uint2 b)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, "
                 "{%4, %5}, {%0, %1};"
                 : "+r"(sum.x), "+r"(sum.y)
                 : "r"(a.x), "r"(a.y), "r"(b.x), "r"(b.y));
#elif __CUDA_ARCH__ >= 750
    for (unsigned half : {b.x, b.y})
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, "
                     "{%0, %1};"
                     : "+r"(sum.x), "+r"(sum.y)
                     : "r"(a.x), "r"(a.y), "r"(half));
#endif
}

// The addend is a constant, since three register operands can conflict in the register banks.
RATE(fma_1, float, 1, x = x * a + 1)
RATE(fma_2, float, 2, x = x * a + 1)
RATE(fma_4, float, 4, x = x * a + 1)
RATE(fma_8, float, 8, x = x * a + 1)
RATE(rate_fp64, double, 8, x = x * a + 1)
// One value in the low half of a register, which the compiler cannot pair with another.
RATE(rate_half, __half, 1, x = __hfma(x, a, __float2half(1)))
RATE(rate_half2, __half2, 4, x = __hfma2(x, a, __float2half2_rn(1)))
RATE(rate_integer, unsigned, 4, x = __funnelshift_l(x, a, b))
RATE(rate_special, float, 4, asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)))
RATE(rate_tensor, uint2, 4, multiply_tiles(x, a, b))

// ---- Atomics and managed memory

KERNEL add_atomically(float *sums, unsigned mask, unsigned spacing)
{
    atomicAdd(sums + (thread_index() & mask) * spacing, 1.0f);
}

KERNEL increment(float *values)
{
    values[thread_index()] += 1.0f;
}
