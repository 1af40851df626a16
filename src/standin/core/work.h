// Work: one item that a stream runs, or that a graph keeps for later. The standin_describe_
// functions check a request and make work of it; submit.h and graph.h take it from there.
#pragma once

#include "standin/core/allocation.h"
#include "standin/core/kernel.h"
#include "standin/core/texels.h"

typedef struct Graph Graph;
typedef struct GraphNode GraphNode;
typedef ARRAY(GraphNode *) GraphNodes;

// Leads to a job in the queue until that is done. Zeroed, it stands for work that is done.
typedef ObjectLink Ticket;

typedef enum WorkKind {
    WORK_EMPTY,
    WORK_LAUNCH,
    WORK_COPY,
    WORK_SET, // a memset
    WORK_HOST,
    WORK_GRAPH,
    WORK_MARK,        // records a mark
    WORK_FOLLOW_MARK, // waits for one
    WORK_ALLOCATE,
    WORK_FREE,
    WORK_KIND_COUNT,
} WorkKind;

typedef struct LaunchOptions {
    bool cooperative;
    SharedMode shared_mode;
} LaunchOptions;

typedef struct LaunchWork {
    GpuKernel *kernel;
    Dim3 grid, block;
    size_t dynamic_shared;
    LaunchOptions options;
    const char *parameters; // packed as the kernel takes them
} LaunchWork;

// What the program says of a copy's two ends. One that it puts on the device must lie in a buffer.
typedef enum CopyDirection {
    COPY_HOST_TO_HOST,
    COPY_HOST_TO_DEVICE,
    COPY_DEVICE_TO_HOST,
    COPY_DEVICE_TO_DEVICE,
    COPY_ANY_DIRECTION,
} CopyDirection;

// One end of a copy: a corner in an array, or in memory that is laid out in rows and slices.
typedef struct CopyEnd {
    const void *array; // its handle, or null for memory
    size_t x, y, z;    // `x` counts texels in an array, and bytes in memory
    void *start;
    size_t pitch;
    size_t row_width; // kept only for the program to read back
    size_t slice_rows;
    bool was_allocated; // when the copy was described, so it must still be when the copy runs
} CopyEnd;

// Every shape of copy is a box. Its width counts texels if either end is an array, and else bytes.
typedef struct CopyWork {
    CopyEnd to, from;
    BoxSize size;
    CopyDirection direction; // may be any number that the program gave
} CopyWork;

typedef struct SetWork {
    void *start;
    size_t pitch, slice_pitch;
    unsigned value, element_size; // 1, 2 or 4 bytes
    BoxSize size;                 // the width counts elements
} SetWork;

// A function of the program's. Each library has its own types for those, so the front gives `call`
// to make the call. It is run without the lock, on a thread of the core's.
typedef struct HostWork {
    void (*call)(const struct HostWork *host, Status fault);
    void (*function)(void);
    void *argument, *stream; // for `call` to pass on
    bool runs_after_fault;   // which ends all other work of the GPU
} HostWork;

typedef struct Work {
    WorkKind kind;
    uint32_t site;
    bool blocking;      // the call that submits it takes no stream
    bool holds_host;    // that call returns only when the work is done
    bool reads_in_turn; // even from pageable memory, which is otherwise read during the call
    const char *staged; // the source of a queued copy, as it was when that call was made
    union {
        LaunchWork launch;
        CopyWork copy;
        SetWork set;
        HostWork host;
        ObjectLink mark;
        Allocation *allocation; // to bring into use, or to free
        Graph *graph;
    };
} Work;

static inline bool box_is_empty(BoxSize size)
{
    return !size.width || !size.height || !size.depth;
}

// Whether it is a copy or a memset of nothing, which no graph keeps.
static inline bool work_moves_nothing(const Work *work)
{
    return (work->kind == WORK_COPY && box_is_empty(work->copy.size)) ||
           (work->kind == WORK_SET && box_is_empty(work->set.size));
}
