// What the probe's measurements share: the open card, two large buffers, and ways to time a kernel
// and to record a result.
#pragma once

#include "gpu/probe/results.h"
#include "support/dim3.h"

#define MIB ((size_t)1 << 20)
#define FIELD(name) DEVICE_FIELD_##name
#define NO_FIELD DEVICE_FIELD_COUNT

enum { BENCH_THREADS = PROBED_WARPS * WARP_SIZE }; // a block, unless a measurement says otherwise

typedef struct ProbeBench {
    Arena *arena;
    Probe *probe;
    const Device *nominal; // the nearest built-in device
    Card card;
    CUmodule module;
    CUdeviceptr in, out; // each of `size` bytes, a power of two far above L2's, and a little more
    size_t size;
    CUdeviceptr result;  // two words for kernels to report in
    CUtexObject texture; // over the first MiB of `in`
    uint32_t sm_count, warps_per_sm, l2_bytes;
    double clock_mhz;
} ProbeBench;

typedef struct BenchLaunch {
    const char *kernel;
    uint32_t blocks, threads;
    void **arguments;
    uint32_t shared_bytes;
} BenchLaunch;

void bench_launch(ProbeBench *bench, BenchLaunch launch);
// Medians of several runs, after one that warms up.
double bench_launch_us(ProbeBench *bench, BenchLaunch launch);
double bench_median_us(ProbeBench *bench, double (*run_us)(ProbeBench *, const void *),
                       const void *context);
// Cycles for each dependent step of one of the chase_* kernels.
double bench_chain_cycles(ProbeBench *bench, const char *kernel, uint32_t threads, int warm_steps);
uint32_t bench_full_grid(const ProbeBench *bench); // the blocks that are resident at once
// The rate, for one SM and one cycle, of `count` things that took `us` over the device.
double bench_per_cycle(const ProbeBench *bench, double count, double us);

static inline double bench_gbps(double bytes, double us)
{
    return bytes / us / 1000;
}

void bench_table(ProbeBench *bench, const char *title, const char *columns); // as in "GB/s|ns"
void bench_row(ProbeBench *bench, ProbeRow row);                             // of the last table
// Records a figure for the device file, unless `field` is NO_FIELD. Returns `value`.
double bench_figure(ProbeBench *bench, DeviceField field, double value, const char *method);
