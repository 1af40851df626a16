// Measures the GPU at hand with microbenchmarks, for `warplint probe`. The kernels are in
// assets/gpu/probe.cu, and the measurements in gpu/probe/.
#pragma once

#include "gpu/probe/results.h"

bool probe_run(Arena *arena, Probe *probe, Error *error);
