// The probe's measurements of memory: the bandwidth and latency of each level, how a copy's speed
// depends on its pattern, and atomics.
#pragma once

#include "gpu/probe/bench.h"

void bench_memory(ProbeBench *bench);
