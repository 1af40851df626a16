// Waits whose place to poll moves. Usage: BLOCKS [KERNEL]. Flags start at 0, but for those past the last block's.
#include <cstdio>
#include <cstdlib>
#include <cstring>

typedef volatile int Flag;

// Each block waits for the next, and its counter moves only once that is done.
template <bool together> __device__ void follow_next(Flag *flags)
{
    for (int own = blockIdx.x * 32 + threadIdx.x; own >= 0;) {
        int next = flags[own + 32];
        if (next > 0) {
            flags[own] = next + 1;
            own -= 32 * gridDim.x;
        }
        if (together)
            __syncthreads();
    }
}

__global__ void chained(Flag *flags) { follow_next<false>(flags); }
__global__ void chained_together(Flag *flags) { follow_next<true>(flags); }

#define BARRIER(name, ...)                  \
    __global__ void name(Flag *flags)       \
    {                                       \
        int blocks = gridDim.x;             \
        if (threadIdx.x == 0) {             \
            flags[32 * blockIdx.x] = 1;     \
            __VA_ARGS__                     \
            flags[32 * blockIdx.x + 1] = 1; \
        }                                   \
        __syncthreads();                    \
    }

BARRIER(by_cursor, for (int i = 0; i < blocks;) if (flags[32 * i]) i++;)
BARRIER(by_turns, for (unsigned seen = 0, i = 0; seen != (1u << blocks) - 1; i = (i + 1) % blocks) if (flags[32 * i]) seen |= 1u << i;)
BARRIER(starting_over, again: for (int i = 0; i < blocks; i++) if (!flags[32 * i]) goto again;)
// It does nothing but poll, and yet each turn gets it further.
BARRIER(searching, for (int i = 2; !flags[i] || i < 32 * blocks; i++);)

#define NAMED(kernel) {#kernel, kernel}

int main(int count, char **words)
{
    const struct {
        const char *name;
        void (*run)(Flag *);
    } kernels[] = {NAMED(chained), NAMED(chained_together), NAMED(by_cursor), NAMED(by_turns), NAMED(starting_over), NAMED(searching)};
    int blocks = atoi(words[1]), *flags, first[2];
    cudaMalloc(&flags, 128 * (blocks + 1));
    for (auto kernel : kernels) {
        if (count > 2 && strcmp(words[2], kernel.name))
            continue;
        cudaMemset(flags, 0, 128 * blocks);
        cudaMemset(flags + 32 * blocks, 1, 128);
        kernel.run<<<blocks, 32>>>(flags);
        cudaError_t status = cudaMemcpy(first, flags, sizeof first, cudaMemcpyDeviceToHost);
        printf("%s %s\n", kernel.name, !status && first[1] ? "ok" : "failed");
    }
}
