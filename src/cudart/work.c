// Hands each kind of work to the file that knows it.
#include "cudart/work.h"

#include "cudart/graph.h"
#include "cudart/launch.h"
#include "cudart/transfer.h"

static cudaError_t free_memory(void *pointer)
{
    Allocation *allocation = allocation_at(pointer);
    VALID(allocation && !allocation->is_freed);
    allocation_free(allocation);
    return cudaSuccess;
}

static cudaError_t use_mark(cudaEvent_t handle, Call call, EventKind kind)
{
    OBJECT(Mark, mark, handle, OBJECT_MARK, cudaErrorInvalidResourceHandle);
    if (kind == EVENT_FOLLOW_MARK && !mark->is_recorded)
        return cudaSuccess;
    call.kind = kind;
    call.mark = mark->object.number;
    runtime_record(&call);
    if (kind == EVENT_MARK) {
        mark->is_recorded = true;
        mark->capture = 0;
        mark->time_us = timeline_mark_us(runtime.timeline, call.mark);
    }
    return cudaSuccess;
}

cudaError_t work_run(const Work *work, Call call)
{
    // A fault ends whatever was queued behind it; the program learns of it when it next waits.
    if (runtime.gpus[call.device].fault)
        return cudaSuccess;
    call.site = work->site;
    call.blocking = work->blocking;
    switch (work->type) {
    case cudaGraphNodeTypeKernel: return launch_run(&work->launch, call);
    case cudaGraphNodeTypeMemcpy: return transfer_copy(&work->copy, call);
    case cudaGraphNodeTypeMemset: return transfer_set(&work->set, call);
    case cudaGraphNodeTypeGraph: return graph_run(work->graph, call);
    case cudaGraphNodeTypeEventRecord: return use_mark(work->mark, call, EVENT_MARK);
    case cudaGraphNodeTypeWaitEvent: return use_mark(work->mark, call, EVENT_FOLLOW_MARK);
    case cudaGraphNodeTypeMemFree: return free_memory(work->freed);
    case cudaGraphNodeTypeMemAlloc: work->allocation->is_freed = false; return cudaSuccess;
    case cudaGraphNodeTypeHost:
        launch_flush_output();
        runtime_call_out(work->host.fn, work->host.userData);
        return cudaSuccess;
    default: return cudaSuccess;
    }
}
