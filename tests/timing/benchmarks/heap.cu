// malloc and free in a kernel, by the number of warps, of lanes and of rounds.
#include "timer.h"

__global__ void take_and_give(int *out, int every, int bytes, int rounds)
{
    for (int round = 0; threadIdx.x % every == 0 && round < rounds; round++) {
        volatile int *piece = (int *)malloc(bytes);
        if (!piece) return;
        *piece = round;
        out[THREAD] = *piece;
        free((void *)piece);
    }
}

int main()
{
    int *out = zeros<int>(1 << 20);
    const auto time = [&](int blocks, int threads, int every, int bytes, int rounds) {
        measure([&] { take_and_give<<<blocks, threads>>>(out, every, bytes, rounds); },
                "%d blocks of %d, one thread in %d, %d bytes, %d rounds", blocks, threads, every, bytes, rounds);
    };
    for (int threads : {1, 32}) time(1, threads, 1, 16, 16);
    for (int every : {1, 32, 128})
        for (int blocks : {1, 4, 16, 64, 132, 264, 528}) time(blocks, 128, every, 16, 1);
    time(16, 128, 1, 16, 8);
    for (int bytes : {64, 256, 1024}) time(32, 128, 1, bytes, 1);
}
