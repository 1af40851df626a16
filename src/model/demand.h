// What a workload asks of the hardware: time on each unit that can saturate, and the waits in a
// warp's life. All in SM cycles.
#pragma once

#include "model/estimate.h"

// X(constant, bound, shared by all SMs, abruptness)
//
// A unit that is busy a share `u` of the time holds warps up for `u` to the power of its
// abruptness of theirs. Steady pipes with many ready warps queue only when nearly full; memory,
// whose requests come in bursts, queues earlier.
#define UNITS(X)                                                                   \
    X(DRAM, DRAM, true, 8)                                                         \
    X(L2, L2, true, 10)                                                            \
    X(L2_PORT, L2, false, 6) /* an SM's own link to L2 */                          \
    X(ATOMICS, ATOMICS, true, 16)                                                  \
    X(BLOCK_START, BLOCK_START, true, 24)                                          \
    X(L1, L1, false, 5) /* its data banks also serve shared memory and shuffles */ \
    X(CONSTANT, CONSTANT, false, 12)                                               \
    X(TEXTURE, TEXTURE, false, 8)                                                  \
    X(BARRIERS, BARRIERS, false, 8)                                                \
    X(ISSUE, ISSUE, false, 9)                                                      \
    X(FP32, FP32, false, 24)                                                       \
    X(INTEGER, INTEGER, false, 7)                                                  \
    X(FP64, FP64, false, 16)                                                       \
    X(SPECIAL, SPECIAL, false, 6)                                                  \
    X(TENSOR, TENSOR, false, 12)

typedef enum Unit {
#define X(constant, bound, is_shared, abruptness) UNIT_##constant,
    UNITS(X)
#undef X
        UNIT_COUNT
} Unit;

enum { PROBED_WARPS = 8 }; // in the blocks for which a device gives barrier and turnover times

// Sums over all warps.
typedef struct Demand {
    double busy[UNIT_COUNT];
    double shared_memory; // the part of the L1's time that is for it
    double compute;       // issue, dependent arithmetic, and waits for shared and constant memory
    double memory;        // waits for global and local loads and for textures
    double dram, l2;      // the parts of those that end in each, and lengthen when it is busy
    double barriers;      // if no warp were ever late
    double crossings;     // not a sum, but for one block: fences, and waits for other blocks
} Demand;

// What the tensor cores need, if all products but those of doubles reach `share` of their peak.
double demand_tensor_cycles(const Device *device, const MachineCounts *machine, double share);
// `resident_warps` is on one SM, and `active_sms` have any.
Demand demand_of(const Device *device, const Workload *workload, double resident_warps,
                 double active_sms, double shared_bytes_per_sm);
