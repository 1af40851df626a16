// What ends up in local memory: arrays, copies of parameters, and what is passed to calls.
#include "arithmetic.h"

__device__ void put(int *table, int k, int value) { table[k] = value; }

__global__ void constant_table(float *out) // draws: local-array
{
    int lut[128];
    for (int k = 0; k < 128; k++) put(lut, k, k * k / 3);
    out[THREAD] = lut[THREAD * 7 & 127];
}

// These values are the same in every thread too, but not in every trip.
__global__ void refilled(float *out, const int *rounds) // draws: local-array
{
    int row[64], sum = 0;
    for (int round = 1; round <= *rounds; round++) {
        for (int k = 0; k < 64; k++) row[k] = k * k / round;
        sum += row[(THREAD * 7 + sum) & 63];
    }
    out[THREAD] = sum;
}

__global__ void blocks_table(const float *in, float *out) // draws: local-array
{
    float weight[96];
    for (int k = 0; k < 96; k++) weight[k] = in[k] * in[blockIdx.x];
    out[THREAD] = weight[THREAD * 7 % 96];
}

__global__ void too_large(const float *in, float *out, int m) // draws: local-array
{
    double w[256], sum = 0;
    for (int k = 0; k < m; k++) w[k] = in[k] + THREAD;
    for (int k = 0; k < m; k++) sum += w[k] * w[m - 1 - k];
    out[THREAD] = sum;
}

// Each element needs the one before, so nothing can be done about this array.
__global__ void sweep(const float *in, float *out, int m) // draws:
{
    double c[256], x = in[THREAD];
    for (int k = 0; k < m; k++) c[k] = x = x * 0.5 + k;
    for (int k = m - 1; k >= 0; k--) x = c[k] - 0.25 * x;
    out[THREAD] = x;
}

__global__ void own_histogram(const float *in, float *out) // draws: local-array
{
    int count[40] = {}, most = 0;
    unsigned x = in[THREAD] * 1e6f;
    for (int k = 0; k < 8; k++) count[(x = x * 1664525 + 1013904223) % 40]++;
    for (int k = 0; k < 40; k++) most = max(most, count[k]);
    out[THREAD] = most;
}

__global__ void not_unrolled(const float *in, float *out) // draws: local-array
{
    float power[24], x = in[THREAD], sum = 0;
#pragma unroll 1
    for (int k = 0; k < 24; k++) power[k] = x = x * x * 0.3f + 0.5f;
#pragma unroll 1
    for (int k = 0; k < 24; k++) sum += power[k] * power[23 - k];
    out[THREAD] = sum;
}

__global__ void run_time_length(const float *in, float *out, int order) // draws: constant-argument
{
    float term[32], x = in[THREAD], sum = 0;
    for (int k = 0; k < order; k++) term[k] = x = x * x * 0.3f + 0.5f;
    for (int k = 0; k < order; k++) sum += term[k] * term[order - 1 - k];
    out[THREAD] = sum;
}

// The math library keeps an array of its own for such angles.
__global__ void huge_angles(const float *in, float *out) // draws:
{
    out[THREAD] = sinf(in[THREAD] * 1e9f);
}

struct Filter { int taps; float weight[47]; };

__device__ __noinline__ float tap(const Filter &filter, int k) { return filter.weight[k]; }

__global__ void passed_on(const float *in, float *out, Filter filter) // draws: parameter-copy
{
    out[THREAD] = in[THREAD] * tap(filter, THREAD % 47);
}

__device__ __noinline__ float tap_of_copy(Filter filter, int k) { return filter.weight[k]; }

__global__ void passed_by_value(const float *in, float *out, Filter filter) // draws: parameter-copy
{
    out[THREAD] = in[THREAD] * tap_of_copy(filter, blockIdx.x % 47);
}

__global__ void written(const float *in, float *out, Filter filter) // draws: parameter-copy
{
    float sum = 0;
    filter.weight[0] = in[THREAD];
    for (int k = 0; k < filter.taps; k++) sum += filter.weight[k] * in[THREAD];
    out[THREAD] = sum;
}

__global__ void only_read(const float *in, float *out, Filter filter) // draws:
{
    out[THREAD] = in[THREAD] * filter.weight[blockIdx.x % 47];
}

// Nothing is copied, but the lanes take turns in the constant cache.
__global__ void read_by_lane(const float *in, float *out, Filter filter) // draws: constant-divergence
{
    out[THREAD] = in[THREAD] * filter.weight[THREAD * 7 % 47];
}

struct Vector { float x, y, z; };

__device__ __noinline__ void advance(Vector &p, Vector &v)
{
    p = {p.x + v.x, p.y + v.y, p.z + v.z};
    v = {v.x - p.y * 0.1f, v.y - p.z * 0.1f, v.z - p.x * 0.1f};
}

__global__ void by_reference(const float *in, float *out) // draws: call-overhead
{
    Vector p = {in[THREAD], 1, 2}, v = {1, 0, 0};
    for (int s = 0; s < 8; s++) advance(p, v);
    out[THREAD] = p.x + p.y + p.z;
}

__device__ float halve(float x) { return x * 0.5f + 1; }
__device__ float square(float x) { return x * x * 0.1f; }
__device__ float (*steps[])(float) = {halve, square};

__global__ void by_pointer(const float *in, float *out) // draws: call-overhead
{
    float x = in[THREAD];
    for (int s = 0; s < 16; s++) x = steps[(blockIdx.x + s) % 2](x);
    out[THREAD] = x;
}

// Its stores to the array keep its loads from being issued together.
__global__ void most_frequent(const int *__restrict__ keys, int *__restrict__ out, int n) // draws: local-array
{
    int counts[64] = {}, most = 0;
    for (int row = 0; row < 32; row++) counts[keys[row * n + THREAD] & 63]++;
    for (int key = 0; key < 64; key++) most = max(most, counts[key]);
    out[THREAD] = most;
}

__device__ float add(float a, float b) { return a + b; }
__device__ float larger(float a, float b) { return fmaxf(a, b); }
__device__ float (*folds[])(float, float) = {add, larger};

// The calls keep its loads from being issued together.
__global__ void fold_columns(const float *__restrict__ in, float *__restrict__ out, int kind, int n) // draws: call-overhead
{
    float (*fold)(float, float) = folds[kind], result = 0;
    for (int row = 0; row < 32; row++) result = fold(result, in[row * n + THREAD]);
    out[THREAD] = result;
}

__device__ int leaves(int depth) { return depth < 2 ? 1 : leaves(depth - 1) + leaves(depth - 2); }

// Recursion cannot be inlined.
__global__ void recursive(float *out, const int *depth) // draws:
{
    out[THREAD] = leaves(*depth);
}

int main()
{
    float *in = values(N), *out = values(N);
    Filter filter = {6};
    constant_table<<<N / 1024, 256>>>(out);
    refilled<<<N / 1024, 256>>>(out, values<int>(1, 3, 3));
    blocks_table<<<N / 1024, 256>>>(in, out);
    too_large<<<132, 256>>>(in, out, 256);
    sweep<<<132, 256>>>(in, out, 256);
    own_histogram<<<N / 1024, 256>>>(in, out);
    not_unrolled ALL(in, out);
    run_time_length ALL(in, out, 24);
    huge_angles ALL(in, out);
    passed_on<<<N / 1024, 256>>>(in, out, filter);
    passed_by_value<<<N / 1024, 256>>>(in, out, filter);
    written<<<N / 1024, 256>>>(in, out, filter);
    only_read ALL(in, out, filter);
    read_by_lane ALL(in, out, filter);
    by_reference<<<N / 1024, 256>>>(in, out);
    by_pointer ALL(in, out);
    most_frequent<<<512, 128>>>(values<int>(32 << 16, 0, 4096), (int *)out, 1 << 16);
    fold_columns<<<512, 256>>>(values(32 << 17), out, 0, 1 << 17);
    recursive<<<N / 1024, 256>>>(out, values<int>(1, 6, 6));
    return cudaDeviceSynchronize();
}
