// What warplint's own kernels share. This text is put before probe.cu and replay.cu.
#define KERNEL extern "C" __global__ void

typedef unsigned long long u64;

__device__ __forceinline__ u64 thread_index()
{
    return (u64)blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ u64 thread_count()
{
    return (u64)gridDim.x * blockDim.x;
}

__device__ __forceinline__ u64 nanoseconds()
{
    u64 time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

// Keeps a stream busy while the host queues the work that is to be timed.
KERNEL hold(u64 duration)
{
    for (u64 start = nanoseconds(); nanoseconds() - start < duration;)
        ;
}
