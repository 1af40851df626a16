// Allocations and waits that Thrust makes in a loop.
#include "host_cases.cuh"

#include <cub/device/device_reduce.cuh>
#include <map>
#include <thrust/device_vector.h>
#include <thrust/extrema.h>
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

__global__ void count_pairs(const float *from, float *counts) { atomicAdd(counts + THREAD / 2, from[THREAD] / 2); }

void vector_of_counts(bool repaired)
{
    thrust::device_vector<float> kept(repaired ? 1 << 19 : 0);
    for (int step = 0; step < STEPS; step++) {
        thrust::device_vector<float> fresh(repaired ? 0 : 1 << 19); // vector_of_counts
        if (repaired) thrust::fill(kept.begin(), kept.end(), 0.0f);
        float *counts = (repaired ? kept : fresh).data().get();
        count_pairs<<<N / 256, 256>>>(x, counts);
        smooth<<<N / 256, 256>>>(counts, x);
    }
}

__global__ void grow(float *values, float sum) { values[THREAD] += 100 / sum; }
__global__ void grow_by(float *values, const float *sum) { values[THREAD] += 100 / *sum; }

void sum_feeds_a_kernel(bool repaired)
{
    for (int step = 0; step < STEPS; step++) {
        size_t scratch_bytes = N * sizeof(float);
        if (repaired) {
            cub::DeviceReduce::Sum(z, scratch_bytes, x, sums, N);
            grow_by<<<N / 256, 256>>>(x, sums);
            continue;
        }
        float sum = thrust::reduce(thrust::cuda::par, x, x + N); // sum_feeds_a_kernel
        grow<<<N / 256, 256>>>(x, sum);
    }
}

void least_element(bool)
{
    thrust::device_ptr<float> values(x);
    for (int step = 0; step < 6; step++) {
        float least = *thrust::min_element(values, values + N);
        grow<<<N / 256, 256>>>(x, least);
    }
}

int main(int argc, char **argv)
{
    return run_cases(argc, argv, N,
                     {CASE(scratch_of_an_algorithm), CASE(vector_in_a_loop), CASE(vector_of_counts),
                      CASE(sum_feeds_a_kernel), CASE(least_element)});
}
