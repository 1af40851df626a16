// What the benchmark's programs share. Each is driver.c with a backend: scalar.c, opencl.c or
// cuda.cu.
#pragma once

#include <stddef.h>

// X(name, dimensions, floats read, keys read): the last two are for each item of the grid.
// clang-format off
#define WORKLOADS(X) \
    X(stream, 1, 2, 0) X(stencil, 2, 1, 0) X(product, 2, 2, 0) X(tiled, 2, 2, 0) \
    X(reduce, 1, 1, 0) X(gather, 1, 1, 8) X(diverge, 1, 0, 0) X(histogram, 1, 0, 1) \
    X(math, 1, 1, 0) X(tiny, 1, 1, 0)
// clang-format on

#define WORKLOAD_NAME(name, ...) WORKLOAD_##name,
typedef enum Workload { WORKLOADS(WORKLOAD_NAME) WORKLOAD_COUNT } Workload;

enum { BLOCK_THREADS = 256, BLOCK_SIDE = 16 };

typedef struct Job {
    Workload workload;
    const char *name;
    int n, dimensions, launches;
    size_t in_bytes, key_bytes, out_bytes;
    float *in, *out;
    int *keys;
} Job;

#ifdef __cplusplus
extern "C" {
#endif
void backend_open(const Job *job);
void backend_clear(const Job *job);
void backend_run(const Job *job); // the only part that is timed; it waits for the end
void backend_read(const Job *job);
#ifdef __cplusplus
}
#endif
