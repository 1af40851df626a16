// The probe's measurements of arithmetic: the rate and latency of each pipe, and how many warps and
// independent chains it takes to fill one.
#pragma once

#include "gpu/probe/bench.h"

void bench_arithmetic(ProbeBench *bench);
