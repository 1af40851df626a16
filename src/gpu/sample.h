// Gets the counters of launches that ran on a real GPU, by running a sample of each capture's
// blocks on the CPU.
#pragma once

#include "analysis/session.h"
#include "gpu/trace.h"

// Adds a trace to an empty profile: its log, and each kernel with its measured time. A kernel that
// cannot be run gets no counters, and a caveat that says why; its launches are added to the trace's
// `uncounted`. `settings.memory` is not used.
void sample_trace(Arena *arena, Trace *trace, SessionSettings settings, Profile *profile);

// The work of a captured launch that takes about `us`, from a small and quick sample.
bool sample_workload(const Capture *capture, double us, SessionSettings settings,
                     Workload *workload, Error *error);
