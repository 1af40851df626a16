// The first half of the time model: what a workload asks of the hardware. That is time on each unit
// that can saturate, and the waits in a warp's life, all in SM cycles.
#pragma once

#include "device/device.h"
#include "model/estimate.h"

// The parts of a GPU at which warps queue. A row is X(constant, the Bound that it sets, whether all
// SMs share it, its figure in DEVICE_QUEUEING).
#define UNITS(X)                                                                               \
    X(DRAM, DRAM, true, dram_abruptness)                                                       \
    X(L2, L2, true, l2_abruptness)                                                             \
    X(L2_PORT, L2, false, l2_port_abruptness) /* an SM's own link to L2 */                     \
    X(ATOMICS, ATOMICS, true, atomics_abruptness)                                              \
    X(BLOCK_START, BLOCK_START, true, block_start_abruptness)                                  \
    X(L1, L1, false, l1_abruptness) /* its data banks also serve shared memory and shuffles */ \
    X(CONSTANT, CONSTANT, false, constant_abruptness)                                          \
    X(TEXTURE, TEXTURE, false, texture_abruptness)                                             \
    X(BARRIERS, BARRIERS, false, barriers_abruptness)                                          \
    X(ISSUE, ISSUE, false, issue_abruptness)                                                   \
    X(FP32, FP32, false, fp32_abruptness)                                                      \
    X(INTEGER, INTEGER, false, integer_abruptness)                                             \
    X(FP64, FP64, false, fp64_abruptness)                                                      \
    X(SPECIAL, SPECIAL, false, special_abruptness)                                             \
    X(TENSOR, TENSOR, false, tensor_abruptness)

typedef enum Unit {
#define X(constant, bound, is_shared, abruptness) UNIT_##constant,
    UNITS(X)
#undef X
        UNIT_COUNT
} Unit;

typedef struct UnitTraits {
    Bound bound;
    bool is_shared;    // by all SMs
    size_t abruptness; // its offset in a Device
} UnitTraits;

extern const UnitTraits unit_traits[UNIT_COUNT];

// Each scheduler has its own of this unit, and of those after it.
#define FIRST_SCHEDULER_UNIT UNIT_ISSUE

// Cycles, summed over all warps.
typedef struct Demand {
    double busy[UNIT_COUNT];
    double shared_memory; // the part of busy[UNIT_L1] that is for shared memory
    double compute;       // issue, dependent arithmetic, and waits for shared and constant memory
    double memory;        // waits for global and local loads and for textures
    double dram, l2;      // the parts of `memory` that end in each, and grow with its load
    double lone_trips;    // what those two would gain if all warps waited as a block's slowest does
    double barriers;      // waits at barriers, if no warp were ever late
    double crossings;     // not a sum, but for one block: fences, and waits for other blocks
} Demand;

// Cycles of the tensor cores, if all products but those of doubles reach `share` of their peak.
double demand_tensor_cycles(const Device *device, const MachineCounts *machine, double share);
// `resident_warps` are those on one SM, and `active_sms` the SMs that have any.
Demand demand_of(const Device *device, const Workload *workload, double resident_warps,
                 double active_sms, double shared_bytes_per_sm);
