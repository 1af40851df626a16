// The probe's measurements of what it costs to start work, and to move data between the host and
// the device.
#pragma once

#include "gpu/probe/bench.h"

void bench_host(ProbeBench *bench);
