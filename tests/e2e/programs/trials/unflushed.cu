// Prints without flushing, says so on standard error, and then never ends. Its argument says how.
#include <cstdio>
#include <cstring>
#include <iostream>
#include <thread>
#include <unistd.h>

__global__ void spin(volatile int *flag, bool forever)
{
    while (forever && !*flag) {}
}

int main(int, char **argv)
{
    auto is = [&](const char *how) { return !strcmp(argv[1], how); };
    int *flag = nullptr;
    if (!is("early"))
        cudaMalloc(&flag, sizeof *flag);
    if (is("streams")) {
        std::ios::sync_with_stdio(false);
        std::cout << "set-up done\n";
    } else {
        printf("set-up done\n");
    }
    fputs("logged\n", fopen("log.txt", "w"));
    if (is("reading"))
        std::thread(getchar).detach();
    fputs("ready\n", stderr);
    for (volatile long line = 0;; line = line + 1) {
        if (is("printing"))
            printf("%ld\n", line);
        else if (is("reading"))
            pause();
        else if (is("kernel") || is("launches"))
            spin<<<1, 32>>>(flag, is("kernel")), cudaDeviceSynchronize();
    }
}
