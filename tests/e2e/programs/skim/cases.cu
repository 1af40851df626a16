// Programs for --skim, most of them far too large to run whole. The first argument names one.
#include <cassert>
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sys/resource.h>

const size_t GIB = size_t{1} << 30;

template <typename T> T *allocate(size_t count)
{
    T *buffer;
    if (cudaMalloc(&buffer, count * sizeof(T)) != cudaSuccess)
        exit(9);
    return buffer;
}

template <typename T> T fetch(const T *from)
{
    T value;
    if (cudaMemcpy(&value, from, sizeof value, cudaMemcpyDeviceToHost) != cudaSuccess)
        exit(9);
    return value;
}

__device__ size_t thread_number()
{
    return blockIdx.x * size_t{blockDim.x} + threadIdx.x;
}

__global__ void fill(unsigned *out, unsigned value)
{
    out[thread_number()] = value;
}

__global__ void every_other(const unsigned *in, unsigned *out)
{
    out[thread_number()] = in[8 * thread_number()] + 1;
}

__global__ void striding(const unsigned *in, unsigned *out, size_t count)
{
    for (size_t i = thread_number(); i < count; i += size_t{gridDim.x} * blockDim.x)
        out[i] = in[i] + 1;
}

// `fill` should have made each index 1.
__global__ void gather(const unsigned *indices, const unsigned *table, unsigned *out)
{
    out[threadIdx.x] = table[indices[threadIdx.x * 4099] - 1];
}

__global__ void count_up(const unsigned *steps, unsigned *out)
{
    unsigned step = steps[threadIdx.x * 4099], hash = 1;
    for (unsigned at = 0; at < 100; at += step)
        hash = hash * 31 + at;
    out[threadIdx.x] = hash;
}

__global__ void hash_rounds(unsigned *data, int rounds, float time)
{
    unsigned hash = data[thread_number()] + (unsigned)time;
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
        hash = hash * 31 + round;
    data[thread_number()] = hash;
}

__global__ void relax(const unsigned *data, unsigned *is_done)
{
    if (!threadIdx.x)
        *is_done = data[123456789];
}

// Each block waits for the one before it.
__global__ void chain(volatile unsigned *sums)
{
    if (threadIdx.x)
        return;
    unsigned before = 1;
    while (blockIdx.x && !(before = sums[blockIdx.x - 1]))
        continue;
    sums[blockIdx.x] = before + 1;
}

__global__ void rounds_together(unsigned *data, int rounds)
{
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        data[thread_number()] += round;
        cooperative_groups::this_grid().sync();
    }
}

// Ones, of which --skim computes only a few.
unsigned *vast_ones()
{
    unsigned *ones = allocate<unsigned>(GIB);
    fill<<<GIB / 256, 256>>>(ones, 1);
    return ones;
}

void sized(size_t blocks)
{
    unsigned *in = allocate<unsigned>(blocks * 256 * 8), *out = allocate<unsigned>(blocks * 256);
    for (int turn = 0; turn < 3; turn++)
        every_other<<<blocks, 256>>>(in, out);
    printf("%u\n", fetch(out + 5));
}

void vast()
{
    size_t count = 6 * GIB;
    unsigned *zeros = allocate<unsigned>(count), *full = allocate<unsigned>(count), *out = allocate<unsigned>(count);
    cudaMemset(full, 0xff, count * 4);
    cudaMemset(zeros, 0, count * 4);
    cudaMemset(zeros + count / 2, 1, 4);
    cudaMemset(out + 7, 1, 4);
    cudaMemcpy(out, zeros, count * 4, cudaMemcpyDeviceToDevice);
    printf("%x %x %x %x\n", fetch(full + count - 1), fetch(out + 7), fetch(out + count / 2), fetch(out + count - 1));
    striding<<<528, 256>>>(full, out, count);
    void *host = malloc(GIB);
    for (int turn = 0; turn < 200; turn++)
        cudaMemcpy(host, out + turn % 2, GIB, cudaMemcpyDeviceToHost);
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

// The arguments change in every launch: one that makes no difference, and two that do.
void repeats(int turns)
{
    unsigned *data = allocate<unsigned>(4096 * 256);
    for (int turn = 0; turn < turns; turn++) {
        hash_rounds<<<4096 - 4000 * turn / turns, 256>>>(data, 2 << turn % 5, turn * 0.1f);
        fill<<<1, 32>>>(data, turn);
    }
}

// Each result is read, but only by a block that is unlikely to run.
__global__ void rarely(const unsigned *rare, unsigned *out)
{
    out[thread_number()] = blockIdx.x == 1234567 ? rare[threadIdx.x] : 0;
}

void flows()
{
    static unsigned host[1 << 20];
    unsigned *rare = allocate<unsigned>(1 << 20), *out = allocate<unsigned>(GIB);
    cudaMemcpy(out, host, sizeof host, cudaMemcpyHostToDevice); // needless
    for (int turn = 0; turn < 4; turn++) {
        cudaMemcpy(rare, host, sizeof host, cudaMemcpyHostToDevice);
        rarely<<<GIB / 256, 256>>>(rare, out);
        cudaMemcpy(host, out + 1234567 * 256, sizeof host, cudaMemcpyDeviceToHost);
    }
}

int main(int, char **arguments)
{
    std::string name = arguments[1];
    unsigned *small = allocate<unsigned>(1 << 16);
    if (name == "sized")
        sized(atol(arguments[2]));
    if (name == "vast")
        vast();
    if (name == "repeats")
        repeats(atoi(arguments[2]));
    if (name == "long")
        hash_rounds<<<1 << 20, 256>>>(allocate<unsigned>(1 << 28), 100000, 0);
    if (name == "flows")
        flows();
    if (name == "exit")
        return fetch(vast_ones() + 123456789) != 1;
    if (name == "assert")
        assert(fetch(vast_ones() + 123456789) == 1);
    if (name == "small-exit") {
        fill<<<4, 256>>>(small, 1);
        return fetch(small);
    }
    if (name == "own-fault") {
        vast_ones();
        fill<<<1024, 256>>>(small, 1);
    }
    if (name == "fault")
        gather<<<1, 256>>>(vast_ones() + 1000000, small, small);
    if (name == "guess") {
        unsigned *ones = vast_ones();
        every_other<<<4, 256>>>(ones, small);
        gather<<<1, 1>>>(small, ones + 1, small + 4096);
    }
    if (name == "endless")
        count_up<<<1, 256>>>(vast_ones() + 1000000, small);
    if (name == "converge")
        for (unsigned *ones = vast_ones(); !fetch(small);)
            relax<<<1, 32>>>(ones, small);
    if (name == "chain")
        chain<<<1 << 26, 32>>>(allocate<unsigned>(1 << 26));
    if (name == "together") {
        int rounds = 10000000;
        void *given[] = {&small, &rounds};
        cudaLaunchCooperativeKernel((void *)rounds_together, 32, 256, given);
    }
    return cudaDeviceSynchronize() != cudaSuccess;
}
