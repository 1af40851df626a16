// What the rule examples share. Each rule has a slow kernel and a repaired one, shown on its page
// in docs/rules. A program runs every pair, and checks that both give the same results.
#pragma once
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define THREAD ((int)(blockIdx.x * blockDim.x + threadIdx.x))

const int N = 1 << 22;

inline void check(cudaError_t error)
{
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
}

template <class T> T *upload(const std::vector<T> &host)
{
    const size_t bytes = host.size() * sizeof(T);
    void *device = nullptr;
    check(cudaMalloc(&device, bytes));
    check(cudaMemcpy(device, host.data(), bytes, cudaMemcpyDefault));
    return static_cast<T *>(device);
}

inline unsigned next_random()
{
    static unsigned long long state = 1;
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return (unsigned)(state >> 33);
}

template <class T = float> T *random_values(size_t count, float low = 0.5f, float high = 1.5f)
{
    std::vector<T> host(count);
    for (T &value : host) value = (T)(low + (high - low) * (next_random() % 65536 / 65536.0f));
    return upload(host);
}

// Sums the results, in any order, and clears them for the next kernel.
template <class T> double take(T *device, size_t count)
{
    check(cudaGetLastError());
    std::vector<T> host(count);
    check(cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
    check(cudaMemset(device, 0, count * sizeof(T)));
    double sum = 0;
    for (T value : host) sum += (double)value;
    return sum;
}

// Call it after the slow kernel and again after the repaired one.
inline void agree(const char *rule, double sum)
{
    static double slow;
    static bool has_slow;
    has_slow = !has_slow;
    if (has_slow) {
        slow = sum;
        return;
    }
    bool same = sum != 0 && std::fabs(sum - slow) <= 2e-3 * std::fabs(slow);
    printf("%s: %s\n", rule, same ? "same results" : "DIFFERENT RESULTS");
    if (!same) exit(1);
}
