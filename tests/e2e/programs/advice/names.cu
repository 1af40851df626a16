// Kernels whose names would be alike, or say little. Build it with names_other.cu.
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/for_each.h>

void in_other_file(double *values);

template <class Body> __global__ void for_all(int n, Body body)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        body(i);
}

template <class Body> void launch(int n, Body body) { for_all<<<n / 256, 256>>>(n, body); }

__global__ void bump(float *values) { values[threadIdx.x] += 1; }
__global__ void bump(double *values) { values[threadIdx.x] += 1; }
static __global__ void init(double *values) { values[threadIdx.x] = 1; }

__global__ void compute_the_momentum_flux_across_the_faces_of_each_cell_along_x(double *flux) { flux[threadIdx.x] += 2; }
__global__ void compute_the_momentum_flux_across_the_faces_of_each_cell_along_y(double *flux) { flux[threadIdx.x] += 3; }

struct FirstOfTheLongPolicyNames {};
struct SecondOfTheLongPolicyNames {};
namespace {
template <class A, class B, int STAGES> __global__ void staged(double *values) { values[threadIdx.x] *= STAGES; }
}

struct Halve {
    __device__ void operator()(double &value) const { value /= 2; }
};

void advect(double *a, int n)
{
    launch(n, [=] __device__(int i) { a[i] += 1; });
    launch(n, [=] __device__(int i) { // the second lambda
        a[i] *= 2;
    });
}

int main()
{
    const int n = 1024;
    double *a;
    cudaMalloc(&a, n * sizeof(double));
    thrust::fill(thrust::device, (float *)a, (float *)a + n, 1.0f);
    thrust::fill(thrust::device, a, a + n, 1.0);
    thrust::for_each(thrust::device, a, a + n, Halve());
    advect(a, n);
    bump<<<1, 256>>>((float *)a);
    bump<<<1, 256>>>(a);
    init<<<1, 256>>>(a);
    in_other_file(a);
    compute_the_momentum_flux_across_the_faces_of_each_cell_along_x<<<1, 256>>>(a);
    compute_the_momentum_flux_across_the_faces_of_each_cell_along_y<<<1, 256>>>(a);
    staged<FirstOfTheLongPolicyNames, SecondOfTheLongPolicyNames, 2><<<1, 256>>>(a);
    staged<FirstOfTheLongPolicyNames, SecondOfTheLongPolicyNames, 3><<<1, 256>>>(a);
    return cudaDeviceSynchronize();
}
