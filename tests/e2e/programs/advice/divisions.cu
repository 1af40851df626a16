// Integer division in its spellings, and loops that would unroll.
#include "arithmetic.h"

template <class Index> struct Shape { int rank; Index size[6], stride[6]; };

template <class Index> __device__ Index offset_of(Index rest, const Shape<Index> &shape)
{
    Index offset = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        offset += rest % shape.size[axis] * shape.stride[axis]; // in a helper
        rest /= shape.size[axis];
    }
    return offset;
}

__global__ void gather_wide(const float *in, float *out, const __grid_constant__ Shape<int64_t> shape) // draws: integer-division
{
    out[THREAD] = in[offset_of<int64_t>(THREAD, shape)];
}

__global__ void gather_narrow(const float *in, float *out, const __grid_constant__ Shape<unsigned> shape) // draws:
{
    out[THREAD] = in[offset_of<unsigned>(THREAD, shape)];
}

__global__ void roll_wide(const float *in, float *out, size_t n, size_t w, size_t h, size_t d) // draws: integer-division
{
    for (size_t i = THREAD; i < n; i += gridDim.x * blockDim.x) {
        size_t x = (i + 1) % w, y = (i / w + 1) % h, z = (i / (w * h) + 1) % d; // in a striding loop
        out[i] = in[(z * h + y) * w + x];
    }
}

__global__ void roll_by_literals(const float *in, float *out, long n) // draws: integer-division
{
    for (long i = THREAD; i < n; i += gridDim.x * blockDim.x)
        out[i] = in[((i / 9600 % 50 * 10 + i / 96 % 10) * 10 + i / 960 % 10) * 96 + i % 96];
}

// Its only division is the one with which the compiler counts trips.
__global__ void copy_wide(const float *in, float *out, size_t n) // draws:
{
    for (size_t i = THREAD; i < n; i += gridDim.x * blockDim.x) out[i] = in[i];
}

__global__ void squares_modulo(float *out, uint64_t prime) // draws: integer-division
{
    uint64_t x = THREAD + 70000;
    for (int k = 0; k < 8; k++) x = (x * x + k) % prime;
    out[THREAD] = x;
}

// Its first round fits in 32 bits, and the others do not.
__global__ void growing_squares(float *out, unsigned prime) // draws: integer-division
{
    unsigned x = THREAD % 4096 + 2;
#pragma unroll
    for (int k = 0; k < 12; k++) x = (uint64_t)x * x % prime; // a modular product
    out[THREAD] = x;
}

// Negative numbers take the long way, so lanes part at a branch that the source does not have.
__global__ void either_sign(float *out, const int *offsets, long step) // draws: integer-division
{
    long sum = 0;
    for (int k = 0; k < 8; k++) sum += (offsets[THREAD] + (long)k) / step;
    out[THREAD] = sum;
}

__global__ void hash_slots(float *out, uint64_t capacity) // draws: integer-division
{
    uint64_t hash = THREAD;
    unsigned sum = 0;
    for (int k = 0; k < 8; k++) sum += (hash = hash * 0x9E3779B97F4A7C15 + k) % capacity;
    out[THREAD] = sum;
}

// The numbers need their 64 bits, and the divisor is a literal already.
__global__ void hash_modulo(const float *in, float *out) // draws:
{
    uint64_t x = THREAD;
    for (int k = 0; k < 8; k++) x = (x * 0x9E3779B97F4A7C15 + k) % 1000003;
    out[THREAD] = in[x % 1000];
}

__global__ void bit_planes(float *out, const int *planes) // draws: integer-division
{
    unsigned sum = 0;
    for (unsigned size = 2; size < 1u << *planes; size *= 2) sum += THREAD % size * (THREAD / size);
    out[THREAD] = sum;
}

__global__ void signed_digits(float *out) // draws: integer-division
{
    int x = THREAD, sum = 0;
    for (int k = 0; k < 64; k++) {
        sum += x % 16 + x / 64 % 8;
        x += sum % 4 + k;
    }
    out[THREAD] = sum;
}

// No divisor is known in advance.
__global__ void common_divisor(float *out) // draws:
{
    unsigned a = 1000003, b = THREAD / 32 + 1;
    for (unsigned rest; (rest = a % b); a = b, b = rest) {}
    out[THREAD] = b;
}

__global__ void by_block_size(float *out) // draws: constant-argument
{
    unsigned x = THREAD, sum = 0;
    for (int k = 0; k < 24; k++, x = x * 5 + 1) sum += x / blockDim.x + x % blockDim.x;
    out[THREAD] = sum;
}

__global__ void blur(const float *__restrict__ in, float *__restrict__ out, int radius) // draws: constant-argument
{
    float sum = 0;
    for (int y = -radius; y <= radius; y++)
        for (int x = -radius; x <= radius; x++) sum += in[THREAD + 4096 + y * 1024 + x] * (1 + x * x + y * y);
    out[THREAD] = sum;
}

__global__ void long_loop(float *out, int steps) // draws:
{
    float x = THREAD;
    for (int s = 0; s < steps; s++) x = x * 0.5f + 1;
    out[THREAD] = x;
}

__global__ void block_sum(const float *in, float *out) // draws:
{
    __shared__ float part[256];
    part[threadIdx.x] = in[THREAD];
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    }
    if (!threadIdx.x) out[blockIdx.x] = part[0];
}

int main()
{
    float *in = values(N + 8192), *out = values(4 * N);
    gather_wide ALL(in, out, {6, {64, 8, 8, 8, 4, 4}, {1, 512, 64, 4096, 131072, 32768}});
    gather_narrow ALL(in, out, {6, {64, 8, 8, 8, 4, 4}, {1, 512, 64, 4096, 131072, 32768}});
    roll_wide ALL(in, out, 4 * N, 128, 64, 64);
    roll_by_literals ALL(in, out, 4 * N);
    copy_wide ALL(in, out, N);
    squares_modulo ALL(out, 998244353);
    growing_squares ALL(out, 998244353);
    either_sign ALL(out, values<int>(N, -2000, 2000), 60);
    hash_slots ALL(out, 1 << 20);
    hash_modulo ALL(in, out);
    bit_planes ALL(out, values<int>(1, 16, 16));
    signed_digits ALL(out);
    common_divisor ALL(out);
    by_block_size ALL(out);
    blur ALL(in, out, 2);
    long_loop<<<N / 1024, 256>>>(out, 400);
    block_sum ALL(in, out);
    return cudaDeviceSynchronize();
}
