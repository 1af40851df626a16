// Allocations that Thrust makes in a loop.
#include "host_cases.cuh"

#include <map>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

const int N = 1 << 14, STEPS = 20;

__global__ void smooth(const float *from, float *to) { to[THREAD] = (from[THREAD] + from[(THREAD + 1024) % N]) / 2; }

// The allocator that the rule's page shows.
struct KeptScratch {
    using value_type = char;
    std::multimap<size_t, char *> spare;
    char *allocate(size_t size)
    {
        char *bytes;
        if (auto kept = spare.extract(size)) return kept.mapped();
        cudaMalloc(&bytes, size);
        return bytes;
    }
    void deallocate(char *bytes, size_t size) { spare.emplace(size, bytes); }
    ~KeptScratch() { for (auto kept : spare) cudaFree(kept.second); }
};

void scratch_of_an_algorithm(bool repaired)
{
    KeptScratch pool;
    for (int step = 0; step < STEPS; step++) {
        smooth<<<N / 256, 256>>>(x, y);
        smooth<<<N / 256, 256>>>(y, x);
        if (repaired) thrust::reduce(thrust::cuda::par(pool), x, x + N);
        else thrust::reduce(thrust::cuda::par, x, x + N); // scratch_of_an_algorithm
    }
}

void vector_in_a_loop(bool repaired)
{
    for (int step = 0; step < STEPS && !repaired; step++) {
        thrust::device_vector<float> work(1 << 19); // vector_in_a_loop
        smooth<<<N / 256, 256>>>(x, work.data().get());
        smooth<<<N / 256, 256>>>(work.data().get(), x);
    }
    thrust::device_vector<float> work(repaired ? 1 << 19 : 0);
    for (int step = 0; step < STEPS && repaired; step++) {
        smooth<<<N / 256, 256>>>(x, work.data().get());
        smooth<<<N / 256, 256>>>(work.data().get(), x);
    }
}

int main(int argc, char **argv)
{
    return run_cases(argc, argv, N, {CASE(scratch_of_an_algorithm), CASE(vector_in_a_loop)});
}
