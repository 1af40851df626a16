// What the tracer does just before a launch. Call it with the tracer's lock held.
#pragma once

#include "gpu/loaded/tracer.h"

typedef struct Launch {
    CUfunction function;
    const char *symbol;
    Dim3 grid, block;
    uint32_t dynamic_shared;
    CUstream stream;
    void **arguments, **extra; // as cuLaunchKernel takes them
    bool cooperative;
    uint32_t site;
    bool may_wait; // false while a graph is being recorded, which any wait would spoil
} Launch;

// Captures the launch unless one like it has been, and gives the number of its capture.
uint32_t launch_capture(const Launch *launch);
// Pushes everything out of L2, in the launch's stream.
bool launch_empty_caches(const Launch *launch, Error *error);
// A context is gone, and with it all that we had in it.
void launch_forget_contexts(void);
