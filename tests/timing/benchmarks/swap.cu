// Sums by compare-and-swap, by the number of threads and of words.
#include "timer.h"

__global__ void add(int *words, int count, bool is_scattered)
{
    int *word = &words[(is_scattered ? scatter(THREAD) : THREAD) % count], seen = *word, expected;
    do {
        expected = seen;
        seen = atomicCAS(word, expected, expected + 1);
    } while (seen != expected);
}

int main()
{
    int *words = zeros<int>(1 << 16);
    for (int blocks : {4, 32, 256, 1024})
        for (int count : {1, 16, 256, 4096, 65536})
            for (bool is_scattered : {false, true})
                if (blocks <= 32 * count)
                    measure([&] { add<<<blocks, 256>>>(words, count, is_scattered); },
                            "%d blocks, %d words, %s", blocks, count, is_scattered ? "scattered" : "in order");
}
