// Threads that take turns: at a word, at a lock, or in the heap.
#include "../../../../examples/rules/example.h"

__device__ unsigned scatter(unsigned x)
{
    x *= 2654435761u;
    x = (x ^ x >> 15) * 2246822519u;
    return x ^ x >> 13;
}

__global__ void nearest(int *best)
{
    const int distance = 5 + (65535 - THREAD) / 16;
    int *word = &best[THREAD % 16], seen = *word, expected;
    do {
        expected = seen;
        seen = atomicCAS(word, expected, expected < 0 || distance < expected ? distance : expected);
    } while (seen != expected);
}

__global__ void nearest_repaired(int *best)
{
    atomicMin(&best[THREAD % 16], 5 + (65535 - THREAD) / 16);
}

// Run in order, only the first warp would swap. On a GPU, all of the first wave does.
__global__ void tests_first(int *best)
{
    const int value = THREAD;
    for (int seen = *best; value < seen;) {
        const int expected = seen;
        seen = atomicCAS(best, expected, value);
        if (seen == expected) break;
    }
}

__global__ void scattered_sums(float *sums)
{
    int *word = (int *)&sums[scatter(THREAD) % 1024], seen = *word, expected;
    do {
        expected = seen;
        seen = atomicCAS(word, expected, __float_as_int(__int_as_float(expected) + 1));
    } while (seen != expected);
}

__global__ void scattered_sums_repaired(float *sums)
{
    atomicAdd(&sums[scatter(THREAD) % 1024], 1.0f);
}

__global__ void slots(int *counts, int *out)
{
    out[THREAD] = atomicAdd(&counts[scatter(THREAD) % 64], 1);
}

__global__ void slots_repaired(int *counts, int *out)
{
    __shared__ int own[64];
    if (threadIdx.x < 64) own[threadIdx.x] = 0;
    __syncthreads();
    const int bin = scatter(THREAD) % 64, place = atomicAdd(&own[bin], 1);
    __syncthreads();
    if (threadIdx.x < 64) own[threadIdx.x] = atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
    __syncthreads();
    out[THREAD] = own[bin] + place;
}

// ptxas sums each of these over the warp, with one vote for all the copies of the loop's body.
__global__ void summed_by_ptxas(int *totals, const int *in)
{
    for (int i = threadIdx.x; i < 3000; i += 128) atomicAdd(&totals[blockIdx.x], in[i] & 3);
}

__global__ void ticket_lock(int *tickets, volatile int *served, volatile int *total)
{
    if (threadIdx.x) return;
    const int ticket = atomicAdd(tickets, 1);
    while (*served != ticket) {}
    *total = *total + 1;
    __threadfence();
    *served = ticket + 1;
}

struct Node {
    Node *next;
    int value;
};

__global__ void lists(Node **heads)
{
    Node *head = nullptr;
    for (int k = 0; k < 3; k++) head = new Node{head, k};
    heads[THREAD] = head;
}

__global__ void scratch_for_a_block(int *out, int count)
{
    __shared__ int *scratch;
    if (threadIdx.x == 0) scratch = (int *)malloc(count * sizeof(int));
    __syncthreads();
    if (threadIdx.x < count) scratch[threadIdx.x] = THREAD;
    __syncthreads();
    out[THREAD] = scratch[threadIdx.x % count];
    __syncthreads();
    if (threadIdx.x == 0) free(scratch);
}

int *zeros()
{
    return upload(std::vector<int>(1 << 16));
}

int main()
{
    nearest<<<256, 256>>>(upload(std::vector<int>(16, -1)));
    nearest_repaired<<<256, 256>>>(upload(std::vector<int>(16, 1 << 30)));
    tests_first<<<1024, 256>>>(upload(std::vector<int>(1, 1 << 30)));
    scattered_sums<<<256, 256>>>((float *)zeros());
    scattered_sums_repaired<<<256, 256>>>((float *)zeros());
    slots<<<256, 256>>>(zeros(), zeros());
    slots_repaired<<<256, 256>>>(zeros(), zeros());
    summed_by_ptxas<<<256, 128>>>(zeros(), zeros());
    ticket_lock<<<132, 128>>>(zeros(), zeros(), zeros());
    lists<<<8, 128>>>((Node **)zeros());
    scratch_for_a_block<<<132, 128>>>(zeros(), 4);
    check(cudaDeviceSynchronize());
}
