// Launches one kernel, and then behaves or misbehaves as its argument says.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>

__global__ void fill(float *values) { values[threadIdx.x] = threadIdx.x; }
__global__ void overrun(float *values) { values[threadIdx.x + 64] = 1; }
__global__ void askew(float *values) { *(float *)((char *)values + 2) = 1; }
__global__ void spin(float *values) { for (float x = values[1]; x > 0; x = x * x) values[2] = x; }
__global__ void by_warpgroup(float *values) { asm volatile("wgmma.fence.sync.aligned;"); }

int main(int argc, char **argv)
{
    std::string mood = argc > 1 ? argv[1] : "";
    float *values, first = 0;
    cudaMalloc(&values, 64 * sizeof(float));
    if (mood == "idle") return 0;
    fill<<<1, 64>>>(values);
    cudaMemcpy(&first, values + 7, sizeof first, cudaMemcpyDeviceToHost);
    printf("value %g\n", first);
    fflush(stdout);

    if (mood == "echo")
        for (int c; (c = getchar()) != EOF;) putchar(c);
    if (mood == "needs-input" && getchar() != 'y') return 1;
    if (mood == "terminal") printf("terminal %d\n", isatty(0) && isatty(1) && tcgetpgrp(0) == getpgrp());
    if (mood == "fail") return 5;
    if (mood == "crash") raise(SIGSEGV);
    if (mood == "overrun") overrun<<<1, 32>>>(values);
    if (mood == "askew") askew<<<1, 1>>>(values);
    if (mood == "spin") spin<<<1, 32>>>(values);
    if (mood == "unsupported") by_warpgroup<<<1, 128>>>(values);
    if (mood == "many")
        for (;;) fill<<<1, 64>>>(values);
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
