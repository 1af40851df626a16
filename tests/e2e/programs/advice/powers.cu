// Powers, precise math, a zero that widens, and debug calls.
#include "arithmetic.h"

#include <cassert>

#define SUM(expression)                         \
    float x = in[THREAD], sum = 0;              \
    for (int k = 0; k < 6; k++, x += 0.0625f) { \
        sum += expression;                      \
    }                                           \
    out[THREAD] = sum;

__global__ void cubes(const float *in, float *out) { SUM(powf(x - 1, 3)) } // draws: slow-math
__global__ void inverse_squares(const float *in, float *out) { SUM(powf(x, -2.0f)) } // draws: slow-math
__global__ void widened_squares(const float *in, float *out) { SUM(pow(x - 1, 2)) } // draws: slow-math
__global__ void double_roots(const float *in, float *out) { SUM(pow((double)x, 1.5)) } // draws: slow-math
__global__ void octaves(const float *in, float *out) { SUM(powf(2, x)) } // draws: slow-math
__global__ void decay(const float *in, float *out) { SUM(powf(2.7182818f, -x)) } // draws: slow-math
__global__ void alternating(const double *in, double *out) { out[THREAD] = pow(-1, THREAD) * in[THREAD] + pow(-1, THREAD / 64); } // draws: slow-math
__global__ void decibels(const double *in, double *out) { out[THREAD] = pow(10.0, in[THREAD]) + pow(10.0, in[THREAD] / 20); } // draws: slow-math
__global__ void fractions(const float *in, float *out) { SUM(powf(x, 1.4f) * logf(x)) } // draws: slow-math
__global__ void signed_bases(const float *in, float *out) { SUM(powf(x - 1, (int)(x * 4))) } // draws:

__global__ void chosen_zero(const float *in, float *out) // draws: double-promotion
{
    float x = in[THREAD], low = 0, high = 0;
    for (int k = 0; k < 32; k++, x = x * 0.97f + 0.02f) {
        low += x < 1 ? x : 0.0;
        high += x < 1 ? 0.0 : x;
    }
    out[THREAD] = low - high;
}

// A sum that is double on purpose also starts from a zero.
__global__ void double_sum(const float *in, float *out) // draws:
{
    float x = in[THREAD];
    double sum = 0;
    for (int k = 0; k < 32; k++, x = x * 0.97f + 0.02f) sum += x;
    out[THREAD] = sum;
}

__global__ void checked(const float *in, float *out) // draws: debug-call
{
    float x = in[THREAD];
    for (int s = 0; s < 32; s++) {
        if (x < 0) printf("negative at step %d\n", s);
        x = x * 0.9f + 0.2f;
        if (x > 9) printf("too large at step %d\n", s);
        assert(x != 7);
    }
    out[THREAD] = x;
}

__global__ void only_checks(const float *in) // draws:
{
    float x = in[THREAD];
    for (int s = 0; s < 32; s++) x = x * x * 0.2f + 0.5f;
    if (x > 9) printf("thread %d diverges\n", THREAD);
}

int main()
{
    float *in = values(N), *out = values(N);
    cubes ALL(in, out);
    inverse_squares ALL(in, out);
    widened_squares ALL(in, out);
    double_roots ALL(in, out);
    decay ALL(in, out);
    alternating ALL(values<double>(N), values<double>(N));
    octaves ALL(in, out);
    decibels ALL(values<double>(N), values<double>(N));
    fractions ALL(in, out);
    signed_bases ALL(in, out);
    chosen_zero ALL(in, out);
    double_sum ALL(in, out);
    checked ALL(in, out);
    only_checks ALL(in);
    return cudaDeviceSynchronize();
}
