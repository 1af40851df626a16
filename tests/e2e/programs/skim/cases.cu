// Programs for --skim, most of them far too large to run whole. The first argument names one.
#include <cassert>
#include <cooperative_groups.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sys/resource.h>
#include <unistd.h>
#include <vector>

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

void print_peak_kib()
{
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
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
    print_peak_kib();
}

__global__ void scatter(unsigned *out, size_t count, int turns)
{
    for (int turn = 0; turn < turns; turn++)
        out[((thread_number() * turns + turn) * 0x9e3779b97f4a7c15 >> 20) % count] = 1;
}

// Each way would take 16 GiB of RAM in a whole run.
void hoard(const std::string &way)
{
    size_t count = 4 * GIB, piece = count / 256;
    unsigned *all = allocate<unsigned>(count);
    std::vector<unsigned> host(piece, 1);
    for (size_t at = 0; at < count; at += piece) {
        if (way == "memsets")
            cudaMemset(allocate<unsigned>(piece), at / piece % 2, piece * 4);
        if (way == "rows")
            cudaMemset2D(all + at, 4096, 0, 4000, piece / 1024);
        if (way == "uploads")
            cudaMemcpy(all + at, host.data(), piece * 4, cudaMemcpyHostToDevice);
    }
    if (way == "copy") {
        cudaMemset(all, 1, count * 4);
        cudaMemcpy(allocate<unsigned>(count), all, count * 4, cudaMemcpyDeviceToDevice);
    }
    bool loops = way == "loop";
    scatter<<<loops || way == "scatter" ? 1 << 15 : 1, 256>>>(all, count, loops ? 200 : 1);
    print_peak_kib();
}

// The RAM of a buffer that is freed can be had again.
void recycle()
{
    for (int turn = 0; turn < 24; turn++) {
        unsigned *buffer = allocate<unsigned>(1 << 24);
        cudaMemset2D(buffer, 4096, 1, 4000, 1 << 14);
        fill<<<1, 32>>>(buffer, 0);
        cudaFree(buffer);
    }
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

__global__ void tally(float *sums, int turns)
{
    for (int turn = 0; turn < turns; turn++)
        atomicAdd(sums + 32 * blockIdx.x, turn);
}

__global__ void tally_together(float *sums, int turns)
{
    for (int turn = 0; turn < turns; turn++)
        atomicAdd(sums, turn);
}

__device__ void churn(unsigned *data, int rounds)
{
    unsigned hash = threadIdx.x;
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
        hash = hash * 31 + round;
    data[thread_number()] = hash;
}

__constant__ int setting;

__global__ void by_setting(unsigned *data)
{
    churn(data, setting);
}

__global__ void by_step(unsigned *data, int step)
{
    churn(data, step >= 900 && step < 1000 ? 200 : 4);
}

__global__ void by_length(unsigned *data, const int *lengths)
{
    churn(data, lengths[blockIdx.x]);
}

// A tenth of the launches, late in the run, do most of the work.
void phases()
{
    unsigned *data = allocate<unsigned>(1 << 20);
    for (int step = 0; step < 1200; step++) {
        int rounds = step >= 900 && step < 1000 ? 200 : 4;
        cudaMemcpyToSymbol(setting, &rounds, sizeof rounds);
        by_setting<<<2048, 256>>>(data);
        by_step<<<2048, 256>>>(data, step);
    }
}

void skewed()
{
    std::vector<int> host(1 << 20, 100);
    for (size_t i = 0; i < host.size(); i += 101)
        host[i] = 20000;
    int *lengths = allocate<int>(host.size());
    cudaMemcpy(lengths, host.data(), host.size() * 4, cudaMemcpyHostToDevice);
    by_length<<<host.size(), 256>>>(allocate<unsigned>(host.size() * 256), lengths);
}

// `turns` launches between each upload and its download, and all of that `passes` times.
void pipeline(int passes, int turns)
{
    size_t count = 1 << 25;
    unsigned *host, *back, *in = allocate<unsigned>(count), *out = allocate<unsigned>(count);
    cudaMallocHost(&host, count * 4);
    cudaMallocHost(&back, count * 4);
    fetch(vast_ones() + 123456789);
    for (int pass = 0; pass < passes; pass++) {
        cudaMemcpy(in, host, count * 4, cudaMemcpyHostToDevice);
        for (int turn = 0; turn < turns; turn++)
            striding<<<count / 256, 256>>>(in, out, count);
        cudaMemcpy(back, out, count * 4, cudaMemcpyDeviceToHost);
    }
}

__global__ void signal_once(unsigned *out, volatile unsigned *flag)
{
    out[thread_number()] = 1;
    if (thread_number() == 123456789)
        *flag = 1;
}

// There are too few registers for the weights, so ptxas loads some again in each trip.
__global__ void __launch_bounds__(1024, 2) reloading(const float *__restrict__ weights, float *out, int trips)
{
    float kept[48], x = threadIdx.x;
#pragma unroll
    for (int i = 0; i < 48; i++)
        kept[i] = weights[i];
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
#pragma unroll
        for (int i = 0; i < 48; i++)
            x = x * 0.5f + kept[i];
    out[thread_number()] = x;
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
    if (name == "hoard")
        hoard(arguments[2]);
    if (name == "recycle")
        recycle();
    if (name == "phases")
        phases();
    if (name == "skewed")
        skewed();
    if (name == "pipeline")
        pipeline(atoi(arguments[2]), atoi(arguments[3]));
    if (name == "tally") {
        tally<<<12000, 256>>>(allocate<float>(1 << 20), 400);
        tally_together<<<12000, 256>>>(allocate<float>(1), 400);
    }
    if (name == "decide") {
        unsigned *ones = vast_ones();
        hash_rounds<<<1, 32>>>(small, 1, 0);
        every_other<<<1, 32>>>(ones + 123456789, small);
        striding<<<1 + 100 * fetch(small), 256>>>(small, small, 1 << 16);
    }
    if (name == "blind-exit")
        return vast_ones() != nullptr;
    if (name == "blind-crash" && vast_ones())
        abort();
    if (name == "killed" && fetch(vast_ones() + 123456789) != 1)
        raise(SIGKILL);
    if (name == "overrun")
        every_other<<<GIB / 8 / 256 + 1, 256>>>(vast_ones(), allocate<unsigned>(GIB));
    if (name == "spin") {
        unsigned *flag;
        cudaHostAlloc(&flag, sizeof *flag, cudaHostAllocMapped);
        *flag = 0;
        signal_once<<<GIB / 256, 256>>>(allocate<unsigned>(GIB), flag);
        while (!*(volatile unsigned *)flag)
            usleep(1000);
    }
    if (name == "reloading") {
        float *weights = allocate<float>(48), *out = allocate<float>(64 * 256);
        for (int step = 0; step < atoi(arguments[2]); step++)
            reloading<<<64, 256>>>(weights, out, 16);
    }
    if (name == "chain")
        chain<<<1 << 26, 32>>>(allocate<unsigned>(1 << 26));
    if (name == "together") {
        int rounds = 10000000;
        void *given[] = {&small, &rounds};
        cudaLaunchCooperativeKernel((void *)rounds_together, 32, 256, given);
    }
    return cudaDeviceSynchronize() != cudaSuccess;
}
