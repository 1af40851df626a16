// The time model: a workload in, its time on a device and what bounds it out. docs/model.md
// explains it. A call takes about a microsecond.
#pragma once

#include "device/device.h"
#include "model/workload.h"

// What can limit a launch's time. A row is X(constant, name in reports, words for people).
#define BOUNDS(X)                                                   \
    X(DRAM, "dram", "DRAM bandwidth")                               \
    X(L2, "l2", "L2 bandwidth")                                     \
    X(L1, "l1", "L1 throughput")                                    \
    X(SHARED, "shared", "shared-memory wavefronts")                 \
    X(CONSTANT, "constant", "the constant cache")                   \
    X(TEXTURE, "texture", "the texture unit")                       \
    X(ATOMICS, "atomics", "atomics")                                \
    X(ISSUE, "issue", "instruction issue")                          \
    X(FP32, "fp32", "the FP32 pipe")                                \
    X(INTEGER, "integer", "the integer pipe")                       \
    X(FP64, "fp64", "the FP64 pipe")                                \
    X(SPECIAL, "special", "the special-function pipe")              \
    X(TENSOR, "tensor", "the tensor pipe")                          \
    X(HOST_LINK, "host-link", "the link to the host's memory")      \
    X(HEAP, "heap", "the device heap")                              \
    X(CODE_FETCH, "code-fetch", "instruction fetch")                \
    X(BLOCK_START, "block-start", "the rate at which blocks start") \
    X(BARRIERS, "barriers", "waiting at barriers")                  \
    X(LATENCY, "latency", "latency")                                \
    X(LONG_WARP, "long-warp", "its longest warp")                   \
    X(SHORT_GRID, "short-grid", "too few blocks")                   \
    X(LAUNCH, "launch", "launch overhead")

typedef enum Bound {
#define X(constant, name, words) BOUND_##constant,
    BOUNDS(X)
#undef X
        BOUND_COUNT
} Bound;

extern const char *const bound_names[BOUND_COUNT];
extern const char *const bound_words[BOUND_COUNT];

// Times are sums over the workload's launches.
typedef struct Estimate {
    double us;
    Bound bound;
    double limit_us[BOUND_COUNT]; // the time under each bound, were it the only one
    double waves;                 // a launch's blocks over those that the device holds at once
    double warp_cycles;           // the life of a mean warp that never queues
} Estimate;

// The device must have a time model.
Estimate estimate(const Device *device, const Workload *workload);

// How much of the whole device's busiest unit a launch of so many blocks uses while it runs.
double estimate_busy_share(const Device *device, const Estimate *estimated, double blocks);

// Where a kernel stands under the roofline of the precision that takes the device longest.
typedef struct Roofline {
    const char *precision; // "fp32", "fp64", "fp16" or "tensor"
    double flops_per_byte; // of DRAM traffic
    double gflops, gbps;   // what the kernel reached
    double peak_gflops, peak_gbps;
} Roofline;

Roofline estimate_roofline(const Device *device, const Cost *cost, double us);
