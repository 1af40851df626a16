// The benchmark's baseline: the same work as kernels.h, as the plain loops that a C programmer
// would write.
#include "bench.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

typedef void Loop(const float *in, const int *keys, float *out, int n);

#define UNUSED __attribute__((unused))
#define LOOP(name) \
    static void name##_loop(UNUSED const float *in, UNUSED const int *keys, float *out, int n)

LOOP(stream)
{
    for (int i = 0; i < n; i++)
        out[i] = 2.0F * in[i] + in[n + i];
}

LOOP(stencil)
{
    for (int y = 1; y < n - 1; y++)
        for (int i = y * n + 1; i < y * n + n - 1; i++)
            out[i] = 0.5F * in[i] + 0.125F * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

LOOP(product)
{
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += in[y * n + k] * in[n * n + k * n + x];
            out[y * n + x] = sum;
        }
}

static void multiply_tiles(const float *a, const float *b, float *c, int n, bool adds)
{
    for (int y = 0; y < BLOCK_SIDE; y++)
        for (int x = 0; x < BLOCK_SIDE; x++) {
            float sum = adds ? c[y * n + x] : 0;
            for (int k = 0; k < BLOCK_SIDE; k++)
                sum += a[y * n + k] * b[k * n + x];
            c[y * n + x] = sum;
        }
}

LOOP(tiled)
{
    for (int y = 0; y < n; y += BLOCK_SIDE)
        for (int x = 0; x < n; x += BLOCK_SIDE)
            for (int k = 0; k < n; k += BLOCK_SIDE)
                multiply_tiles(in + y * n + k, in + n * n + k * n + x, out + y * n + x, n, k > 0);
}

LOOP(reduce)
{
    for (int group = 0; group < n / BLOCK_THREADS; group++) {
        float sum = 0;
        for (int i = 0; i < BLOCK_THREADS; i++)
            sum += in[group * BLOCK_THREADS + i];
        out[group] = sum;
    }
}

LOOP(gather)
{
    for (int row = 0; row < n; row++) {
        float sum = 0;
        for (int k = 0; k < 8; k++)
            sum += in[keys[k * n + row]];
        out[row] = sum;
    }
}

LOOP(diverge)
{
    for (int i = 0; i < n; i++) {
        int steps = 0;
        for (unsigned value = i % 65536 + 1; value != 1; steps++)
            value = value % 2 ? 3 * value + 1 : value / 2;
        out[i] = (float)steps;
    }
}

LOOP(histogram)
{
    int *counts = (int *)(void *)out;
    for (int i = 0; i < n; i++)
        counts[keys[i] % 256]++;
}

LOOP(math)
{
    for (int i = 0; i < n; i++) {
        float x = in[i] + 0.3F;
        out[i] = sinf(x) * expf(-0.5F * x) + logf(x + 2.0F);
    }
}

LOOP(tiny)
{
    for (int i = 0; i < n; i++)
        out[i] += in[i];
}

void backend_open(UNUSED const Job *job)
{
}

void backend_clear(const Job *job)
{
    memset(job->out, 0, job->out_bytes);
}

void backend_run(const Job *job)
{
#define LOOP_ROW(name, ...) name##_loop,
    static Loop *const loops[] = {WORKLOADS(LOOP_ROW)};
    for (int i = 0; i < job->launches; i++)
        loops[job->workload](job->in, job->keys, job->out, job->n);
}

void backend_read(UNUSED const Job *job)
{
}
