// Accesses whose help must fit the code, and costs that no edit removes. The comment on each kernel
// gives a warning that it must draw, with words of its help; a note; or rules that must say nothing
// at all: test_access_advice.py reads them.
#include "../../../../examples/rules/example.h"

__global__ void fold(const int *v, int *out) // warns: struct-layout "load 4 at a time, as `int4`"
{
    int sum = 0;
    for (int k = 0; k < 16; k++) sum ^= v[16 * THREAD + k];
    out[THREAD] = sum;
}

__global__ void epilogue(float *c, int n, float beta) // warns: struct-layout "store 4 at a time, as `float4`"
{
    int row = blockIdx.y * 16 + threadIdx.x / 16, column = blockIdx.x * 128 + threadIdx.x % 16 * 8;
    for (int j = 0; j < 8; j++) c[row * n + column + j] *= beta;
}

__global__ void corners(const double *in, double *out) // warns: struct-layout "`k * blockDim.x + threadIdx.x`"
{
    double x = in[THREAD];
    for (int k = 0; k < 8; k++) out[8 * THREAD + k] = k * x;
}

// A run whose length is an argument cannot be a fixed number of vectors.
__global__ void chunks(const float *in, float *out, int length) // warns: struct-layout "`k * blockDim.x + threadIdx.x`"
{
    for (int i = THREAD * length; i < (THREAD + 1) * length; i++) out[i] = 2 * in[i];
}

// Rows of an odd length put most runs off the 16-byte grid, where a vector would fault.
__global__ void odd_rows(float *c, int n) // warns: struct-layout "`k * blockDim.x + threadIdx.x`"
{
    for (int j = 0; j < 4; j++) c[blockIdx.x * n + threadIdx.x * 4 + j] *= 3;
}

__global__ void odd_bytes(const unsigned char *in, unsigned char *out, int n) // warns: narrow-access "not aligned for vectors"
{
    if (THREAD < n) out[blockIdx.y * n + THREAD] = ~in[blockIdx.y * n + THREAD];
}

// Wider loads would leave as many blocks, each with less to do.
__global__ void short_rows(const float *in, float *out, int n) // silent: narrow-access
{
    for (int i = threadIdx.x; i < n; i += blockDim.x) out[blockIdx.x * n + i] = 2 * in[blockIdx.x * n + i];
}

// Each thread makes two trips along a row, so it cannot take more items than two.
__global__ void strided_rows(const unsigned char *in, int *out, int width, int height) // warns: narrow-access "2 neighbouring items"
{
    int sum = 0;
    for (int x = THREAD; x < width; x += gridDim.x * blockDim.x)
        for (int y = blockIdx.y; y < height; y += gridDim.y) sum += in[y * width + x];
    out[blockIdx.y * gridDim.x * blockDim.x + THREAD] = sum;
}

struct Body {
    float x, y, z, vx, vy, vz, mass;
};

__global__ void momenta(const Body *bodies, float *out) // warns: struct-layout "struct of arrays"
{
    out[THREAD] = bodies[THREAD].vx * bodies[THREAD].mass;
}

// Fields that lie apart would cost each gather a sector for each.
__global__ void pulls(const Body *bodies, const int *other, float *out, int n) // silent: struct-layout
{
    const Body &own = bodies[THREAD];
    float sum = 0;
    for (int k = 0; k < 4; k++) {
        const Body &far = bodies[other[k * n + THREAD] % n];
        sum += far.mass * (far.x - own.x + far.y - own.y + far.z - own.z) + far.vx * far.vy * far.vz;
    }
    out[THREAD] = sum;
}

__global__ void masses(const Body *bodies, float *out) // warns: uncoalesced-access "an array of their own"
{
    out[THREAD] = bodies[THREAD].mass;
}

__global__ void wrap_halo(float *grid, int width) // notes: uncoalesced-access
{
    grid[THREAD * width] = grid[THREAD * width + width - 2];
}

__global__ void reverse_bits(const float *in, float *out) // notes: uncoalesced-access
{
    out[__brev(THREAD) >> 13] = in[THREAD];
}

__global__ void look_up(const float *table, const int *index, float *out) // warns: poor-locality "sort the indices"
{
    out[index[THREAD]] = table[THREAD];
}

__global__ void sample_field(const float *field, const float *x, float *out) // warns: poor-locality "the cell"
{
    out[THREAD] = field[(int)((x[THREAD] - 0.5f) * 1048576)];
}

__global__ void probe_hash(const float *table, const int *key, float *out) // notes: poor-locality
{
    unsigned hash = key[THREAD] * 2654435761u;
    out[THREAD] = table[(hash ^ hash >> 15) % 1048576];
}

__global__ void follow_links(const int *next, int *out, int steps) // notes: poor-locality // silent: latency-bound
{
    int at = THREAD;
    for (int s = 0; s < steps; s++) at = next[at];
    out[THREAD] = at;
}

__global__ void tally(const unsigned char *__restrict__ m, int rows, int columns, int *out) // warns: latency-bound "first load all" // silent: narrow-access
{
    int a = 0, b = 0, d = 0;
#pragma unroll 1
    for (int r = 0; r < rows; r++) {
        unsigned char v = m[(size_t)r * columns + THREAD];
        if (v == 1) a++;
        else if (v == 2) b += 3;
        else if (v == 5) d++;
    }
    out[THREAD] = a * b + d;
}

// Its state is serial, but what it reads is known ahead.
__global__ void smooth(const float *in, float *out, int n, int steps) // warns: latency-bound "first load all"
{
    float state = 0;
    for (int t = 0; t < steps; t++) out[t * n + THREAD] = state = 0.9f * state + in[t * n + THREAD];
}

__global__ void one_recurrence(float *x, int steps) // notes: latency-bound
{
    float value = x[THREAD];
    for (int s = 0; s < steps; s++) value = 3.7f * value * (1 - value);
    x[THREAD] = value;
}

// Each label is read by every warp, but the warp must wait for its own value anyway.
__global__ void sum_by_label(const float *x, const int *label, float *out, int rows) // silent: missed-reuse
{
    float even = 0, odd = 0;
    for (int r = blockIdx.x; r < rows; r += gridDim.x) {
        float value = x[r * blockDim.x + threadIdx.x];
        even += label[r] & 1 ? 0 : value;
        odd += label[r] & 1 ? value : 0;
    }
    out[THREAD] = even * odd;
}

// In constant memory this table is three times slower.
__global__ void long_polynomial(const float *in, const float *weights, float *out, int terms) // notes: missed-reuse // silent: read-only-path
{
    float x = in[THREAD] - 1, y = 0;
    for (int k = 0; k < terms; k++) y = y * x + weights[k];
    out[THREAD] = y;
}

// Fewer threads would need as much local memory, and would swap as often.
__global__ void large_stack(const double *in, double *out, int m) // silent: narrow-access
{
    double w[256], sum = 0;
    for (int k = 0; k < m; k++) w[k] = in[k] + THREAD;
    for (int k = 0; k < m; k++) sum += w[k] * w[m - 1 - k];
    out[THREAD] = sum;
}

__global__ void nearest(int *best) // silent: narrow-access
{
    int *own = &best[THREAD % 16], old = *own, assumed;
    do {
        assumed = old;
        old = atomicCAS(own, assumed, min(assumed, -THREAD));
    } while (old != assumed);
}

// Each of four neighbouring items would need its own divisions.
__global__ void pad_rows(const float *in, float *out, long long width, long long height) // silent: narrow-access
{
    long long i = THREAD, x = i % width, y = i / width % height, z = i / width / height;
    out[(z * (height + 1) + y) * (width + 32) + x] = in[i];
}

__global__ void waves(const float *a, const float *b, float *out, int n) // notes: missed-reuse
{
    float x = out[THREAD], sum = 0;
    for (int k = 0; k < n; k++) sum += a[k] * __expf(x * b[k] - k);
    out[THREAD] = sum;
}

__global__ void long_curve(const float *in, float *out, int n) // notes: local-array
{
    float curve[200], carry = in[THREAD];
    n += carry < 0;
    for (int k = 0; k < n; k++) curve[k] = carry = __logf(__sinf(carry) + 2 + k);
    for (int turn = 0; turn < 2; turn++)
        for (int k = 0; k < n; k++) curve[k] *= __expf(carry = __fdividef(carry, 1 + curve[k]));
    out[THREAD] = curve[n / 2];
}

int main()
{
    const int n = 1 << 18, blocks = n / 256;
    float *in = random_values(N), *out = upload(std::vector<float>(N));
    std::vector<int> places(4 * n);
    for (int &place : places) place = next_random() % (4 * n);
    int *index = upload(places);
    fold<<<blocks, 256>>>((int *)in, (int *)out);
    epilogue<<<dim3(8, 64), 256>>>(out, 1024, 3);
    corners<<<blocks, 256>>>((double *)in, (double *)out);
    chunks<<<blocks / 2, 256>>>(in, out, 8);
    odd_rows<<<2048, 256>>>(out, 1025);
    odd_bytes<<<dim3(8, 2000), 256>>>((unsigned char *)in, (unsigned char *)out, 2001);
    short_rows<<<16384, 64>>>(in, out, 32);
    strided_rows<<<dim3(4, 64), 256>>>((unsigned char *)in, (int *)out, 2048, 2048);
    momenta<<<2 * blocks, 256>>>((Body *)in, out);
    pulls<<<blocks / 2, 256>>>((Body *)in, index, out, n / 2);
    masses<<<2 * blocks, 256>>>((Body *)in, out);
    wrap_halo<<<128, 256>>>(out, 128);
    reverse_bits<<<2 * blocks, 256>>>(in, out);
    look_up<<<2 * blocks, 256>>>(in, index, out);
    sample_field<<<4 * blocks, 256>>>(out, in, random_values(4 * n));
    probe_hash<<<2 * blocks, 256>>>(in, index, out);
    follow_links<<<blocks / 4, 256>>>(index, (int *)out, 16);
    tally<<<800, 256>>>((unsigned char *)in, 80, 800 * 256, (int *)out);
    smooth<<<256, 256>>>(in, out, 65536, 32);
    one_recurrence<<<132, 128>>>(out, 2048);
    sum_by_label<<<1056, 256>>>(in, index, out, 1056 * 15);
    long_polynomial<<<2 * blocks, 256>>>(in, random_values(128), out, 128);
    large_stack<<<256, 256>>>((double *)in, (double *)out, 128);
    nearest<<<64, 256>>>((int *)out);
    pad_rows<<<4 * blocks, 256>>>(in, out, 192, 100);
    waves<<<396, 256>>>(in, in + 1024, out, 256);
    long_curve<<<1056, 64>>>(in, out, 80);
    check(cudaDeviceSynchronize());
}
