// One item that a stream runs, or that a graph keeps for later.
#pragma once

#include "standin/cudart/allocation.h"
#include "standin/cudart/module.h"

typedef struct Graph Graph;
typedef struct Polling Polling;
typedef Reference Ticket; // for a job in the queue; zeroed, it stands for work that is done

// The launch attributes that make a difference here.
typedef struct LaunchOptions {
    bool cooperative;
    SharedMode shared_mode;
} LaunchOptions;

typedef struct LaunchWork {
    Kernel *kernel;
    Dim3 grid, block;
    size_t dynamic_shared;
    LaunchOptions options;
    const char *parameters; // packed as the kernel takes them
} LaunchWork;

typedef struct SetWork {
    struct cudaMemsetParams rows;
    size_t depth, slice_pitch;
} SetWork;

typedef struct HostWork {
    struct cudaHostNodeParams call;
    cudaStreamCallback_t callback; // in place of `call.fn`, and with `stream` to tell it
    cudaStream_t stream;
} HostWork;

typedef struct Work {
    enum cudaGraphNodeType type;
    uint32_t site;
    bool blocking;      // the call that submits it takes no stream
    bool holds_host;    // that call returns only when it is done
    bool reads_in_turn; // even from pageable memory, which is otherwise read during the call
    const char *staged; // the source of a queued copy, as it was when that call was made
    union {
        LaunchWork launch;
        struct cudaMemcpy3DParms copy; // every copy is one of these
        SetWork set;
        HostWork host;
        Reference mark;
        Allocation *allocation; // to bring into use, or to free
        Graph *graph;
    };
} Work;

// `call` says where the work runs: its stream, its device, and whether it is in a graph.
// The ticket comes in as what the work must follow, and goes out as the work's own.
cudaError_t work_submit(const Work *work, Call call, Ticket *ticket);
void work_run_queued(const Work *work, Call call, Polling *polling);
