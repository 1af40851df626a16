// The benchmark's CUDA backend, which warplint runs.
#include "bench.h"
#include "kernels.h"

static float *in, *out;
static int *keys;

void backend_open(const Job *job)
{
    cudaMalloc(&in, job->in_bytes);
    cudaMalloc(&keys, job->key_bytes);
    cudaMalloc(&out, job->out_bytes);
    cudaMemcpy(in, job->in, job->in_bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(keys, job->keys, job->key_bytes, cudaMemcpyHostToDevice);
}

void backend_clear(const Job *job)
{
    cudaMemset(out, 0, job->out_bytes);
}

void backend_run(const Job *job)
{
#define KERNEL_ROW(name, ...) name##_kernel,
    static void (*const kernels[])(const float *, const int *, float *, int) = {WORKLOADS(KERNEL_ROW)};
    dim3 block = job->dimensions == 2 ? dim3(BLOCK_SIDE, BLOCK_SIDE) : dim3(BLOCK_THREADS);
    dim3 grid(job->n / block.x, job->dimensions == 2 ? job->n / block.y : 1);
    for (int i = 0; i < job->launches; i++)
        kernels[job->workload]<<<grid, block>>>(in, keys, out, job->n);
    cudaDeviceSynchronize();
}

void backend_read(const Job *job)
{
    cudaMemcpy(job->out, out, job->out_bytes, cudaMemcpyDeviceToHost);
}
