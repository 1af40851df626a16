// Runs a launch in one of its GPU's sessions, and records it.
#pragma once

#include "standin/core/polling.h"
#include "standin/core/work.h"

// Whether the kernel polls global memory, and so may wait for something outside it.
bool launch_polls(const LaunchWork *launch);
// A launch that polls needs `polling`, and gives up the lock while it runs. A fault is reported as
// a GPU reports it: the launch itself succeeds, and the GPU keeps the fault for later calls.
Status launch_run(const LaunchWork *launch, Call call, Polling *polling);
