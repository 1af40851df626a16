// Built with -rdc=true: the kernel calls into library.cu, which calls back.
#include "../arithmetic.h"

__device__ double outer(double x);

__device__ double inner(double x) { return x * 0.5 + 1; }

__global__ void apply(double *a) { a[THREAD] = outer(a[THREAD] + THREAD); }

int main()
{
    apply ALL(values<double>(N));
    return cudaDeviceSynchronize();
}
