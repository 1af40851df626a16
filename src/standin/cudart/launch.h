// Checking a launch as the driver would, and running it.
#pragma once

#include "standin/cudart/work.h"

typedef struct LaunchRequest {
    const void *host_function;
    dim3 grid, block;
    size_t dynamic_shared;
    void **arguments;
    LaunchOptions options;
} LaunchRequest;

uint32_t launch_take_site(void); // of the <<<>>> that led here, or else of the current call
void launch_read_attribute(cudaLaunchAttributeID id, const cudaLaunchAttributeValue *value,
                           LaunchOptions *options);
// Passes the code on. If it is an error, the report will say that a launch did not run.
cudaError_t launch_note_refusal(uint32_t site, cudaError_t code);
// The work's parameters last until the next call.
cudaError_t launch_prepare(const LaunchRequest *request, int gpu, Work *work);
bool launch_polls(const LaunchWork *launch); // so that it may wait for something outside it
// Such a launch needs `polling`, and gives up the lock while it runs.
cudaError_t launch_run(const LaunchWork *launch, Call call, Polling *polling);
