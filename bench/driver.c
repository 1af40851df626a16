// The `main` of each benchmark program: makes a workload's input, and times a backend on it.
//     PROGRAM WORKLOAD SIZE LAUNCHES REPEATS
// Prints the best time of the repeats, a checksum of the result, and the bytes in its buffers.
#include "bench.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORKLOAD_ROW(name, dimensions, floats, keys) {#name, dimensions, floats, keys},
static const struct {
    const char *name;
    int dimensions, floats, keys;
} workloads[] = {WORKLOADS(WORKLOAD_ROW)};

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33);
}

static Job make_job(Workload workload, int n, int launches)
{
    Job job = {workload, workloads[workload].name, n, workloads[workload].dimensions, launches};
    size_t items = job.dimensions == 2 ? (size_t)n * n : (size_t)n;
    size_t floats = items * workloads[workload].floats + 1,
           keys = items * workloads[workload].keys + 1;
    job.in = malloc(job.in_bytes = floats * sizeof(float));
    job.keys = malloc(job.key_bytes = keys * sizeof(int));
    job.out = malloc(job.out_bytes = items * sizeof(float));
    if (!job.in || !job.keys || !job.out)
        abort();
    for (size_t i = 0; i < floats; i++)
        job.in[i] = (float)(next_random() % 8);
    for (size_t i = 0; i < keys; i++)
        job.keys[i] = (int)(next_random() % items);
    return job;
}

static double checksum(const Job *job)
{
    double sum = 0;
    for (size_t i = 0; i < job->out_bytes / sizeof(float); i++) {
        int count;
        memcpy(&count, &job->out[i], sizeof count);
        sum += (job->workload == WORKLOAD_histogram ? (double)count : job->out[i]) *
               (double)(i % 251 + 1);
    }
    return sum;
}

int main(int count, char **arguments)
{
    Workload workload = 0;
    while (count == 5 && workload < WORKLOAD_COUNT &&
           strcmp(workloads[workload].name, arguments[1]) != 0)
        workload++;
    if (count != 5 || workload == WORKLOAD_COUNT) {
        fputs("usage: PROGRAM WORKLOAD SIZE LAUNCHES REPEATS\n", stderr);
        return 2;
    }
    Job job = make_job(workload, atoi(arguments[2]), atoi(arguments[3]));
    backend_open(&job);
    double best = INFINITY;
    for (int repeats = atoi(arguments[4]); repeats > 0; repeats--) {
        backend_clear(&job);
        double start = seconds();
        backend_run(&job);
        best = fmin(best, seconds() - start);
    }
    backend_read(&job);
    printf("%.9f %.12g %zu\n", best, checksum(&job), job.in_bytes + job.key_bytes + job.out_bytes);
    free(job.in);
    free(job.keys);
    free(job.out);
    return 0;
}
