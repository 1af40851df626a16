// What a repair would do to the counts. To price a repair, copy the workload, edit the cost of the
// instructions at fault (or its shape, or its resources), and estimate it again:
//
//     Workload repaired = group->workload;
//     Cost better = site->cost;
//     cost_coalesce(&better);
//     workload_replace(&repaired, &site->cost, &better);
//     speedup = estimate(device, &group->workload).us / estimate(device, &repaired).us;
#pragma once

#include "model/workload.h"

// Scales the machine instructions, and leaves the memory counters as they are.
void cost_scale_instructions(Cost *cost, double factor);
// Adds instructions that full warps run.
void cost_add_instructions(Cost *cost, MachinePipe pipe, double warps);
// Adds loads of shared memory that have no bank conflict.
void cost_add_shared(Cost *cost, double instructions, double wavefronts);
// Fills the stalls between dependent instructions with those of other, independent chains.
void cost_interleave(const Device *device, Cost *cost, double chains);
// Keeps a fraction of the accesses. Those dropped were cache hits, so reads beyond L1 remain.
void cost_drop_repeats(Cost *cost, double kept);
// Keeps a fraction of the loads. Those dropped were of data that other blocks fetch too, so reads
// of L2 fall with them, and only DRAM's remain.
void cost_fetch_less(Cost *cost, double kept);
// Sets how often warps wait for global memory.
void cost_set_global_waits(Cost *cost, double waits);
// Makes each global request touch this many sectors and lines. The caches' traffic follows.
void cost_respread(Cost *cost, double sectors, double lines);
// Makes each global request touch its ideal sectors, in the fewest lines.
void cost_coalesce(Cost *cost);
// Puts the lanes in the order of their addresses, so that each sector is fetched only once.
void cost_localise(Cost *cost);
// Removes the loads and stores of spilled registers. It serves for a whole workload's cost too.
void cost_drop_spills(Cost *cost);
// Puts the same lanes in `factor` times as many warps: what each warp does scales, and the bytes do
// not.
void cost_repack(Cost *cost, double factor);

// Exchanges one part of a workload's cost for another.
void workload_replace(Workload *workload, const Cost *before, const Cost *after);
// Puts the same threads in other blocks. Rescales all work if warps become fuller or emptier.
void workload_reshape(Workload *workload, Dim3 block);
