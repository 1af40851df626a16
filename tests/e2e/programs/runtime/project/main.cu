#include <cstdio>

extern __constant__ int factor;
extern __device__ int calls;
__device__ int weigh(int value);

__global__ void apply(int *values) { values[threadIdx.x] = weigh(threadIdx.x); }

int main()
{
    int *values, seven = 7, last, count;
    cudaMalloc(&values, 32 * sizeof(int));
    cudaMemcpyToSymbol(factor, &seven, sizeof seven);
    apply<<<1, 32>>>(values);
    cudaMemcpy(&last, values + 31, sizeof last, cudaMemcpyDeviceToHost);
    cudaMemcpyFromSymbol(&count, calls, sizeof count);
    printf("%d %d\n", last, count);
    return last != 217 || count != 32;
}
