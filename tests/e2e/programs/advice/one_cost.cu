// The stores to `totals` are strided, but what costs is that they are made at every step.
#include "../../../../examples/rules/example.h"

__global__ void total(const float *in, float *totals, int n, int steps)
{
    for (int step = 0; step < steps; step++) totals[8 * THREAD] += in[step * n + THREAD];
}

int main()
{
    const int n = 1 << 16, steps = 32;
    total<<<n / 256, 256>>>(random_values(n * steps), random_values(8 * n), n, steps);
    check(cudaDeviceSynchronize());
}
