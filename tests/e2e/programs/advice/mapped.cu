// Kernels that are given pinned host memory.
#include "../../../../examples/rules/example.h"

const int WORDS = 1 << 18;

__global__ void read_once(const int *on_host, int *out)
{
    out[THREAD] = on_host[THREAD];
}

__global__ void read_again_and_again(const int *on_host, int *out)
{
    out[THREAD] += on_host[THREAD];
}

__global__ void gather(const int *on_host, const int *keys, int *out)
{
    out[THREAD] = on_host[keys[THREAD]];
}

__global__ void write_with_gaps(int *on_host)
{
    on_host[2 * THREAD] = THREAD;
}

__global__ void count(int *on_host)
{
    if (threadIdx.x == 0) atomicAdd(on_host, 1);
}

__global__ void follow(const int *on_host, int *out)
{
    int at = 0;
    for (int k = 0; k < 200; k++) at += 1024 + on_host[at];
    *out = at;
}

__global__ void one_result(int *on_host, int *out)
{
    if (THREAD == 0) *on_host = out[0];
}

int main()
{
    int *on_host, *out = random_values<int>(WORDS);
    check(cudaMallocHost(&on_host, WORDS * sizeof(int)));
    for (int i = 0; i < WORDS; i++) on_host[i] = 0;
    read_once<<<WORDS / 256, 256>>>(on_host, out);
    for (int i = 0; i < 8; i++) read_again_and_again<<<WORDS / 256, 256>>>(on_host, out);
    gather<<<WORDS / 256, 256>>>(on_host, random_values<int>(WORDS, 0, WORDS), out);
    follow<<<1, 1>>>(on_host, out);
    write_with_gaps<<<WORDS / 512, 256>>>(on_host);
    count<<<256, 128>>>(on_host);
    one_result<<<132, 128>>>(on_host, out);
    check(cudaDeviceSynchronize());
}
