// Code that ptxas moves into a loop or out of one, so that it runs more or less often than its PTX.
#include "common.h"

// More values than registers: some are loaded again on every trip, in place of being spilled.
KERNEL reloaded(const double *__restrict__ terms, double *out, int trips)
{
    double term[160], sum = 0;
#pragma unroll
    for (int k = 0; k < 160; k++) term[k] = terms[threadIdx.x * 160 + k];
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
#pragma unroll
        for (int k = 0; k < 160; k++) sum = sum * term[k] + 1;
    out[threadIdx.x] = sum;
}

// Most warps leave before the loop, whose division is prepared outside it.
KERNEL lifted(int *out, int count, int step, int by)
{
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += step) out[blockIdx.x * count + i] = i / by;
}

int main()
{
    double *terms = random_values<double>(32 * 160), *sums = zeros<double>(32);
    int *quotients = zeros<int>(4 * 32);
    reloaded<<<1, 32>>>(terms, sums, 3);
    checksum("reloaded", sums, 32);
    lifted<<<4, 256>>>(quotients, 32, 256, 3);
    checksum("lifted", quotients, 4 * 32);
}
