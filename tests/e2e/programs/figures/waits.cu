// Grid barriers in many spellings. Usage: BLOCKS STEPS [KERNEL]. Each kernel checks that no block passes a barrier early.
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda/atomic>

struct Meeting {
    unsigned arrived, early, lock, turn, spins;
    unsigned *counter; // to `arrived`
};

typedef volatile unsigned Flag;

template <class Wait> __device__ void meet(Meeting *meeting, unsigned steps, Wait wait)
{
    for (unsigned step = 1; step <= steps; step++) {
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            atomicAdd(&meeting->arrived, 1);
            wait(&meeting->arrived, step * gridDim.x);
        }
        __syncthreads();
    }
    if (*(Flag *)&meeting->arrived != steps * gridDim.x)
        meeting->early = 1;
}

#define BARRIER(name, ...) \
    __global__ void name(Meeting *meeting, unsigned steps) { meet(meeting, steps, [=](unsigned *word, unsigned goal) { __VA_ARGS__ }); }

__device__ __noinline__ unsigned peek(unsigned *word) { return *(Flag *)word; }

BARRIER(by_volatile, while (*(Flag *)word < goal);)
BARRIER(by_adding_zero, while (atomicAdd(word, 0) < goal);)
BARRIER(by_swapping, while (atomicCAS(word, 0, 0) < goal);)
BARRIER(by_maximum, while (atomicMax(word, 0) < goal);)
BARRIER(by_acquiring, cuda::atomic_ref<unsigned, cuda::thread_scope_device> seen(*word); while (seen.load(cuda::memory_order_acquire) < goal);)
BARRIER(by_library, cuda::atomic_ref<unsigned, cuda::thread_scope_device> seen(*word); for (unsigned old; (old = seen.load(cuda::memory_order_relaxed)) < goal;) seen.wait(old, cuda::memory_order_relaxed);)
BARRIER(by_fencing, while (*word < goal) __threadfence();)
BARRIER(by_calling, while (peek(word) < goal);)
BARRIER(by_pointer, while (atomicOr(meeting->counter, 0) < goal);)
BARRIER(backing_off, for (unsigned ns = 8; *(Flag *)word < goal; ns = min(2 * ns, 256u)) __nanosleep(ns);)
BARRIER(counting_spins, unsigned spins = 0; while (*(Flag *)word < goal) spins++; meeting->spins = spins;)
BARRIER(with_a_timeout, long long start = clock64(); while (*(Flag *)word < goal && clock64() - start < 1000000);)

__global__ void as_a_block(Meeting *meeting, unsigned steps)
{
    __shared__ unsigned seen;
    for (unsigned step = 1; step <= steps; step++) {
        if (threadIdx.x == 0)
            atomicAdd(&meeting->arrived, 1);
        do {
            __syncthreads();
            if (threadIdx.x == 0)
                seen = *(Flag *)&meeting->arrived;
            __syncthreads();
        } while (seen < step * gridDim.x);
    }
    if (seen != steps * gridDim.x)
        meeting->early = 1;
}

// The last block goes first, so each of the others waits long.
__global__ void taking_turns(Meeting *meeting, unsigned steps)
{
    Flag *turn = &meeting->turn;
    if (threadIdx.x == 0)
#pragma unroll 1
        for (unsigned own = gridDim.x - 1 - blockIdx.x; own < steps * gridDim.x; own += gridDim.x) {
            while (*turn != own); // waits for its turn
            *turn = own + 1;
        }
}

// The holder of the lock waits for the last block, while the others try for it.
__global__ void behind_a_lock(Meeting *meeting, unsigned)
{
    if (threadIdx.x != 0)
        return;
    atomicAdd(&meeting->arrived, 1);
    while (atomicCAS(&meeting->lock, 0, 1));
    while (*(Flag *)&meeting->arrived < gridDim.x);
    atomicExch(&meeting->lock, 0);
}

__global__ void cooperating(Meeting *, unsigned steps)
{
    for (unsigned step = 0; step < steps; step++)
        cooperative_groups::this_grid().sync();
}

// It polls a flag as it goes, and is no wait for all that.
__global__ void searching(Meeting *meeting, unsigned steps)
{
    unsigned hash = threadIdx.x;
    for (unsigned tries = 0; tries < 10 * steps && !*(Flag *)&meeting->turn; tries++)
        if ((hash = hash * 2654435761u ^ tries) == 0xdeadbeef)
            meeting->turn = 1;
}

#define NAMED(kernel) {#kernel, kernel}

int main(int count, char **words)
{
    const struct {
        const char *name;
        void (*run)(Meeting *, unsigned);
    } kernels[] = {NAMED(by_volatile), NAMED(by_adding_zero), NAMED(by_swapping),    NAMED(by_maximum),     NAMED(by_acquiring),
                   NAMED(by_library),  NAMED(by_fencing),     NAMED(by_calling),     NAMED(by_pointer),     NAMED(backing_off),
                   NAMED(as_a_block),  NAMED(counting_spins), NAMED(with_a_timeout), NAMED(taking_turns),   NAMED(behind_a_lock),
                   NAMED(cooperating), NAMED(searching)};
    unsigned blocks = atoi(words[1]), steps = atoi(words[2]);
    Meeting *meeting, seen;
    cudaMalloc(&meeting, sizeof seen);
    for (auto kernel : kernels) {
        if (count > 3 && strcmp(words[3], kernel.name))
            continue;
        seen = {0, 0, 0, 0, 0, &meeting->arrived};
        cudaMemcpy(meeting, &seen, sizeof seen, cudaMemcpyHostToDevice);
        void *arguments[] = {&meeting, &steps};
        if (kernel.run == cooperating)
            cudaLaunchCooperativeKernel((void *)cooperating, blocks, 128, arguments);
        else
            kernel.run<<<blocks, 128>>>(meeting, steps);
        cudaError_t status = cudaMemcpy(&seen, meeting, sizeof seen, cudaMemcpyDeviceToHost);
        printf("%s %s\n", kernel.name, status ? cudaGetErrorName(status) : seen.early ? "early" : "ok");
    }
}
