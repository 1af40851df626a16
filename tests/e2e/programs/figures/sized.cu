// Passes twice over 2^argv[1] pairs of doubles.
#include <cstdlib>

__global__ void axpy(double *y, const double *x, double a)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += a * x[i];
}

int main(int, char **arguments)
{
    size_t n = size_t(1) << atoi(arguments[1]);
    double *x, *y;
    cudaMalloc(&x, n * sizeof *x);
    cudaMalloc(&y, n * sizeof *y);
    cudaMemset(x, 0, n * sizeof *x);
    cudaMemset(y, 0, n * sizeof *y);
    for (int round = 0; round < 2; round++)
        axpy<<<n / 256, 256>>>(y, x, 2);
}
