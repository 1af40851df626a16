// What the probe's measurements share: the card, two large buffers, and ways to time and record.
#pragma once

#include "gpu/probe.h"
#include "support/dim3.h"

#define MIB ((size_t)1 << 20)
#define FIELD(name) DEVICE_FIELD_##name
#define NO_FIELD DEVICE_FIELD_COUNT

enum { BENCH_THREADS = 256 }; // a block, unless a measurement says otherwise

typedef struct Bench {
    Arena *arena;
    Probe *probe;
    const Device *nominal; // the nearest built-in device
    Card card;
    CUmodule module;
    CUdeviceptr in, out; // each of `size` bytes, a power of two far above L2's, and a little more
    size_t size;
    CUdeviceptr result;  // two words for kernels to report in
    CUtexObject texture; // the first words of `in`
    uint32_t sm_count, warps_per_sm, l2_bytes;
    double clock_mhz;
} Bench;

typedef struct BenchLaunch {
    const char *kernel;
    uint32_t blocks, threads;
    void **arguments;
    uint32_t shared_bytes;
} BenchLaunch;

void bench_launch(Bench *bench, BenchLaunch launch);
// Medians of several runs, after one that warms up.
double bench_launch_us(Bench *bench, BenchLaunch launch);
double bench_median_us(Bench *bench, double (*run_us)(Bench *, const void *), const void *context);
// Cycles for each dependent step of one of the chase_* kernels.
double bench_chain_cycles(Bench *bench, const char *kernel, uint32_t threads, int warm_steps);
uint32_t bench_full_grid(const Bench *bench); // the blocks that are resident at once
// The rate, for one SM and one cycle, of `count` things that took `us` over the device.
double bench_per_cycle(const Bench *bench, double count, double us);

static inline double bench_gbps(double bytes, double us)
{
    return bytes / us / 1000;
}

void bench_table(Bench *bench, const char *title, const char *columns); // columns between bars
void bench_row(Bench *bench, ProbeRow row);
double bench_figure(Bench *bench, DeviceField field, double value, const char *method); // = value

void bench_memory(Bench *bench);
void bench_arithmetic(Bench *bench);
void bench_host(Bench *bench);
