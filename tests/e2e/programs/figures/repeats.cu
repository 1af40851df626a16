// Work whose order could change from run to run. Usage: races | threads ORDER [STRIDE].
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

enum { BLOCKS = 2048, THREADS = 256, WORDS = BLOCKS * THREADS };

__device__ unsigned own() { return blockIdx.x * THREADS + threadIdx.x; }

__global__ void last_wins(unsigned *words) { words[threadIdx.x] = blockIdx.x; }
__global__ void hashed(unsigned *words) { words[own() * 2654435761u % 1000] = blockIdx.x; }
__global__ void shifted(const unsigned *from, unsigned *to) { to[own()] = from[own()] + 1; }

__global__ void allocating(unsigned *words)
{
    __shared__ char *taken;
    if (threadIdx.x == 0) {
        taken = (char *)malloc(16 + blockIdx.x % 7 * 100);
        words[blockIdx.x] = (size_t)taken % 512;
    }
}

__global__ void add_one(float *values, int stride) { values[own() * stride] += 1; }

static void print_hash(const unsigned *words)
{
    static unsigned copy[WORDS];
    cudaMemcpy(copy, words, sizeof copy, cudaMemcpyDeviceToHost);
    unsigned hash = 0;
    for (unsigned word : copy)
        hash = hash * 31 + word;
    printf("%u\n", hash);
}

static void race()
{
    unsigned *words;
    cudaMalloc(&words, (WORDS + 1) * sizeof *words);
    cudaMemset(words, 0, WORDS * sizeof *words);
    for (auto kernel : {last_wins, hashed, allocating}) {
        kernel<<<BLOCKS, THREADS>>>(words);
        print_hash(words);
    }
    shifted<<<BLOCKS, THREADS>>>(words, words + 1);
    print_hash(words);
}

// Each digit of the order is a launch on that buffer, from a thread of its own.
static void launch_from_threads(const char *order, int stride)
{
    float *buffers[3];
    for (float *&buffer : buffers)
        cudaMalloc(&buffer, WORDS * stride * sizeof *buffer);
    for (; *order; order++)
        std::thread([&] { add_one<<<BLOCKS, THREADS, 0, cudaStreamPerThread>>>(buffers[*order - '0'], stride); }).join();
    cudaDeviceSynchronize();
}

int main(int count, char **words)
{
    if (strcmp(words[1], "races") == 0)
        race();
    else
        launch_from_threads(words[2], count > 3 ? atoi(words[3]) : 8);
}
