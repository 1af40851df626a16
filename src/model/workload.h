// The input of the time model: everything that the time of a launch depends on, as a plain value.
// A copy can be edited and estimated again, which is how a repair is priced.
#pragma once

#include "binary/cubin.h"
#include "device/occupancy.h"
#include "machine/counts.h"
#include "model/counters.h"
#include "support/dim3.h"

// The work of one instruction, or the sum for many. It holds only doubles that can be added up.
typedef struct Cost {
    Counters counters;
    MachineCounts machine;
} Cost;

// How unevenly work is spread. Each is a ratio of instructions run, less one: zero is even.
typedef struct Imbalance {
    double in_block;   // a block's busiest warp over its mean warp: the block stays that long
    double at_barrier; // `in_block`, taken anew at each barrier, so never less than it
    double by_exit;    // the part of `in_block` from warps that end early, not from ones that wait
    double longest;    // the launch's busiest block over its mean block
    double heaviest;   // the same by all of a block's warps, where `longest` is by its busiest
    double by_trips;   // `in_block`, in waits for L2 and not in instructions
    // These two are plain ratios.
    double spread;        // the standard deviation of a block's work, over the mean
    double after_longest; // the share of all work that starts after the busiest block does
} Imbalance;

// What a launch's longest warp does beyond a mean one. That is often a loop which the others hardly
// enter, so the mean says little of what it costs.
typedef struct LongWarp {
    double lead; // imbalance_lead when `cost` was found; 0 if no warp stands out
    Cost cost;   // summed over launches, and a part of the workload's
} LongWarp;

// How often a mean block is held up by a round trip to the rest of the device. These trips happen
// one after another. No repair of another instruction, and no other grid, makes them fewer.
typedef struct Crossings {
    double device_fences, system_fences;
    double waits; // in a loop that polls global memory
    double turns; // those of the waits that are for its number to come up, one block after another
} Crossings;

typedef struct Workload {
    double launches; // `blocks` and `cost` are sums over this many launches
    double blocks;
    double cold_launches; // those that found nothing in the caches, not even their code
    double cold_code;     // distinct instructions run, summed over launches that found none cached
    double joint_trips;   // the share of l2_trips that are waited for together with an earlier one
    Dim3 block;
    uint32_t dynamic_shared_bytes;
    KernelResources resources;
    Imbalance imbalance;
    Crossings crossings;
    Cost cost;
    LongWarp long_warp;
} Workload;

void cost_add(Cost *total, const Cost *part, double times); // negative times subtract, down to 0
void cost_scale(Cost *cost, double factor);

double imbalance_lead(const Imbalance *imbalance); // the longest warp over the mean one, less one

// `count` crossings, of each kind in the same proportion as in `all`.
Crossings crossings_part(const Crossings *all, double count);

double workload_warps(const Workload *workload);             // over all its launches
double workload_long_warps(const Workload *workload);        // in one block, as long as the longest
OccupancyRequest workload_request(const Workload *workload); // what one of its blocks needs
