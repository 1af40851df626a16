// Repeated launches whose counts depend on what came before. `wide` touches so many lines that the
// model of L2 narrows its sample, for it and for the launches that follow soon.
#include <cstdio>

__global__ void narrow(const int *in, int *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i] + in[i + 1] + in[i * 17 % 65536];
}

__global__ void wide(const int *in, int *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i * 32];
}

int main()
{
    enum { THREADS = 700 << 10 };
    int *table, *big, *a, *b, last;
    cudaMalloc(&table, 1 << 20), cudaMalloc(&big, THREADS * 128), cudaMalloc(&a, THREADS * 4), cudaMalloc(&b, 1 << 18);
    for (int turn = 0; turn < 60; turn++) {
        if (turn < 9 || turn > 48)
            wide<<<THREADS / 256, 256>>>(big, a);
        if (turn % 7 == 6)
            cudaMemset(table + (1 << 17), turn, 1 << 19);
        if (turn == 20)
            cudaMemset(big, 0, THREADS * 128), cudaMemset(big, 0, THREADS * 128);
        narrow<<<256, 256>>>(table, b);
    }
    cudaMemcpy(&last, b, sizeof last, cudaMemcpyDeviceToHost);
    printf("%d\n", last);
}
