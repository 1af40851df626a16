// For programs that check themselves. Each holds named cases, and prints "ok NAME" for one whose
// every expectation held. They pass on a real GPU too, which is what makes them an oracle.
#pragma once
#include <cstdio>
#include <cstring>
#include <cuda_runtime.h>
#include <vector>

#define TID ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define FAILS(code, ...) expect_code(code, __VA_ARGS__, __FILE__, __LINE__)
#define OK(...) FAILS(cudaSuccess, (__VA_ARGS__))
#define CASE(name)                        \
    static void name();                   \
    static Case name##_case(#name, name); \
    static void name()

struct Case {
    const char *name;
    void (*run)();
    static std::vector<Case> &all()
    {
        static std::vector<Case> cases;
        return cases;
    }
    Case(const char *name, void (*run)()) : name(name), run(run)
    {
        all().push_back(*this);
    }
};

static int failures;

static inline void expect(bool holds, const char *text, const char *file, int line)
{
    if (!holds)
        printf("%s:%d: not true: %s\n", file, line, text), failures++;
}

static inline void expect_code(cudaError_t wanted, cudaError_t got, const char *file, int line)
{
    if (got != wanted)
        printf("%s:%d: got %s\n", file, line, cudaGetErrorName(got)), failures++;
    if (got != cudaSuccess)
        cudaGetLastError();
}

template <class T> T *upload(const std::vector<T> &host)
{
    T *device;
    OK(cudaMalloc(&device, host.size() * sizeof(T)));
    OK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    return device;
}

template <class T> std::vector<T> download(const T *device, size_t count)
{
    std::vector<T> host(count);
    OK(cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
}

template <class T = int> std::vector<T> sequence(size_t count, T first = 0)
{
    std::vector<T> values(count);
    for (T &value : values)
        value = first++;
    return values;
}

// Runs the case that is named, or all.
static inline int run_cases(int argc, char **argv)
{
    for (const Case &each : Case::all()) {
        if (argc > 1 && strcmp(argv[1], each.name))
            continue;
        int before = failures;
        each.run();
        OK(cudaGetLastError());
        printf("%s %s\n", failures == before ? "ok" : "FAILED", each.name);
        fflush(stdout);
    }
    return failures > 0;
}
