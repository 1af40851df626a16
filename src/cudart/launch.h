// Checking a launch as the driver would, and running it.
#pragma once

#include "cudart/work.h"

typedef struct LaunchRequest {
    const void *host_function;
    dim3 grid, block;
    size_t dynamic_shared;
    void **arguments;
    bool cooperative;
} LaunchRequest;

uint32_t launch_take_site(void); // of the <<<>>> that led here, or else of the current call
void launch_read_attribute(cudaLaunchAttributeID id, const cudaLaunchAttributeValue *value,
                           bool *cooperative);
// The work's parameters last until the next call.
cudaError_t launch_prepare(const LaunchRequest *request, int gpu, Work *work);
cudaError_t launch_run(const LaunchWork *launch, Call call);

// As on a GPU, what kernels print appears when the host next waits for them.
void launch_flush_output(void);
void launch_after_wait(void); // that, and a checkpoint
