// One item that a stream runs now, or that a graph keeps for later.
#pragma once

#include "cudart/allocation.h"
#include "cudart/module.h"

typedef struct Graph Graph;

typedef struct LaunchWork {
    Kernel *kernel;
    Dim3 grid, block;
    size_t dynamic_shared;
    bool cooperative;
    const char *parameters; // packed as the kernel takes them
} LaunchWork;

typedef struct SetWork {
    struct cudaMemsetParams rows;
    size_t depth, slice_pitch;
} SetWork;

typedef struct Work {
    enum cudaGraphNodeType type;
    uint32_t site;
    bool blocking;
    union {
        LaunchWork launch;
        struct cudaMemcpy3DParms copy; // every copy is one of these
        SetWork set;
        struct cudaHostNodeParams host;
        cudaEvent_t mark;
        Allocation *allocation; // to bring into use
        void *freed;
        Graph *graph;
    };
} Work;

// `call` says where the work runs: its stream, its device, and whether it is in a graph.
cudaError_t work_run(const Work *work, Call call);
