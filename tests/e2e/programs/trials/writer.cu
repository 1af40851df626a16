// Fails unless it finds no trace of an earlier run. Then it changes two files, runs its argument in
// a shell, and launches a kernel with a bank conflict.
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

#ifndef SIDE
#define SIDE 1024
#endif
#ifndef ROWS
#define ROWS 8
#endif

__global__ void transpose(float *out, const float *in)
{
    __shared__ float tile[32][32];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int y = threadIdx.y; y < 32; y += ROWS) tile[y][x] = in[(top + y) * SIDE + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += ROWS) out[(left + y) * SIDE + top + x] = tile[x][y];
}

static bool put(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    return file && fputs("trial\n", file) >= 0 && fclose(file) == 0;
}

int main(int argc, char **argv)
{
    if (!put("only-once", "wx") || !put("log.txt", "a") || !put("results.txt", "w")) return 1;
    if (argc > 1 && system(argv[1]) != 0) return 1;
    float *in, *out;
    cudaMalloc(&in, SIDE * SIDE * sizeof(float));
    cudaMalloc(&out, SIDE * SIDE * sizeof(float));
    transpose<<<dim3(SIDE / 32, SIDE / 32), dim3(32, ROWS)>>>(out, in);
    return cudaDeviceSynchronize();
}
