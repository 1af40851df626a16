// Everything that the time of a launch depends on, as a plain value. To price a repair, copy the
// workload, change the cost of the instructions at fault (or its shape, or its resources), and
// estimate it again:
//
//     Workload repaired = group->workload;
//     Cost better = site->cost;
//     cost_coalesce(&better);
//     workload_replace(&repaired, &site->cost, &better);
//     speedup = estimate(device, &group->workload).us / estimate(device, &repaired).us;
#pragma once

#include "device/occupancy.h"
#include "machine/machine.h"
#include "model/counters.h"
#include "support/dim3.h"

// The work of one instruction, or of many. Only doubles, and all of them add up.
typedef struct Cost {
    Counters counters;
    MachineCounts machine;
} Cost;

// How unevenly work is spread. Each is a ratio of instructions run, less one: zero is even.
typedef struct Imbalance {
    double in_block;   // a block's busiest warp over its mean warp: the block stays that long
    double at_barrier; // the same taken from barrier to barrier, so it is at least `in_block`
    double by_exit;    // the part of `in_block` from warps that end early, not from ones that wait
    double longest;    // the launch's busiest block over its mean block
} Imbalance;

// What holds up a mean block, one after another, while word goes to or from the rest of the device.
// No repair of another instruction, and no other grid, makes these fewer.
typedef struct Crossings {
    double device_fences, system_fences;
    double waits; // in a loop that polls global memory
} Crossings;

typedef struct Workload {
    double launches; // `blocks` and `cost` are sums over this many launches
    double blocks;
    double cold_code; // distinct instructions run, summed over launches that found none cached
    Dim3 block;
    uint32_t dynamic_shared_bytes;
    KernelResources resources;
    Imbalance imbalance;
    Crossings crossings;
    Cost cost;
} Workload;

void cost_add(Cost *total, const Cost *part, double times); // negative times subtract, down to 0
void cost_scale(Cost *cost, double factor);

// Repairs of one memory instruction's cost. Each keeps all the counters consistent.
// Each request now touches this many sectors and lines. Cache traffic follows, down to footprint.
void cost_respread(Cost *cost, double sectors, double lines);
void cost_coalesce(Cost *cost);    // the same, with the ideal sectors in the fewest lines
void cost_localise(Cost *cost);    // coalesced, and DRAM moves each byte once
void cost_drop_spills(Cost *cost); // also for a whole workload's cost

Crossings crossings_part(const Crossings *all, double count); // that many, of the same kinds

void workload_replace(Workload *workload, const Cost *before, const Cost *after);
// The same threads in other blocks. Rescales all work if warps become fuller or emptier.
void workload_reshape(Workload *workload, Dim3 block);
double workload_warps(const Workload *workload); // over all its launches
OccupancyRequest workload_request(const Workload *workload);

// The counters that reports show, named as Nsight Compute recordings name them: these instruction
// counts, then all of Counters with spills added to the local ones. X(name, member of
// MachineCounts)
#define INSTRUCTION_COUNTERS(X)                     \
    X(warp_instructions, warp_instructions)         \
    X(thread_instructions, thread_instructions)     \
    X(fp32_thread_instructions, threads[PIPE_FP32]) \
    X(fp64_thread_instructions, fp64_threads)       \
    X(spill_load_sectors, spill_load_sectors)       \
    X(spill_store_sectors, spill_store_sectors)

#define X(name, ...) NAMED_##name,
enum { INSTRUCTION_COUNTERS(X) COUNTERS(X) NAMED_COUNTER_COUNT };
#undef X

extern const char *const cost_counter_names[NAMED_COUNTER_COUNT];
extern const bool cost_counter_is_estimated[NAMED_COUNTER_COUNT]; // by the cache models

void cost_named_counters(const Cost *cost, double values[NAMED_COUNTER_COUNT]);
