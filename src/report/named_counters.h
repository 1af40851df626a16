// The counters that reports show, under the names that the Nsight Compute recordings give them: a
// few instruction counts, and then all of Counters, with spills added to the local ones.
#pragma once

#include "model/workload.h"

// X(name, member of MachineCounts)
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
