// What the tracer does just before a launch: it captures it (gpu/capture.h), and may empty the
// caches. Call everything with the tracer's lock held.
#pragma once

#include "gpu/loaded/tracer.h"

typedef struct TracedLaunch {
    CUfunction function;
    const char *symbol;
    Dim3 grid, block;
    uint32_t dynamic_shared;
    CUstream stream;
    void **arguments, **extra; // as cuLaunchKernel takes them
    bool cooperative;
    uint32_t site;
    bool may_wait; // false while a graph is being recorded, which any wait would spoil
} TracedLaunch;

// Captures the launch unless one like it has been, and gives the number of its capture.
uint32_t launch_capture(const TracedLaunch *launch);
// Pushes everything out of L2, in the launch's stream.
bool launch_empty_caches(const TracedLaunch *launch, Error *error);
// Call this when a context is destroyed, and with it the kernel and buffer that empty L2.
void launch_forget_contexts(void);
