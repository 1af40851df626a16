__constant__ int factor = 2;
__device__ int calls;

__device__ int weigh(int value)
{
    atomicAdd(&calls, 1);
    return factor * value;
}
