// Each of a few rounds uploads a new host buffer. argv[1] says how it is freed, if at all, and argv[2]
// seeds other allocations, which decide where the next one lies.
#include <cstdlib>
#include <string>
#include <sys/mman.h>

constexpr size_t BYTES = 1 << 20;

__global__ void twice(char *values) { values[threadIdx.x] *= 2; }

int main(int, char **arguments)
{
    std::string ending = arguments[1];
    srand(atoi(arguments[2]));
    auto map = [] { return (char *)mmap(nullptr, 2 * BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); };
    auto allocate = [&] { return ending == "munmap" ? map() : new char[2 * BYTES](); };
    char *values;
    cudaMalloc(&values, BYTES);
    for (int round = 0; round < 12; round++) {
        char *host = allocate(), *inside = host + BYTES / 2;
        *inside = round;
        cudaMemcpy(values, inside, BYTES, cudaMemcpyHostToDevice);
        twice<<<1, 256>>>(values);
        if (ending == "munmap")
            munmap(host, 2 * BYTES);
        else if (ending == "delete")
            delete[] host;
        if (rand() % 2)
            *(volatile char *)allocate() = 0;
    }
}
