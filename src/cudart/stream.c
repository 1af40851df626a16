// Work is never queued, so a stream is only a row of the timeline and the state of its capture.
#include "cudart/stream.h"

#include "cudart/graph.h"
#include "cudart/launch.h"

_Thread_local enum cudaStreamCaptureMode stream_thread_mode;

static unsigned captures; // in progress

// Default streams are made on first use, and again after a reset has destroyed them.
typedef struct DefaultStream {
    Stream *stream;
    unsigned resets;
} DefaultStream;

Stream *stream_find(cudaStream_t handle)
{
    static DefaultStream legacy[MOST_GPUS];
    static _Thread_local DefaultStream per_thread[MOST_GPUS];
    if (handle != cudaStreamLegacy && handle != cudaStreamPerThread)
        return object_find(handle, OBJECT_STREAM);
    DefaultStream *known = &(handle == cudaStreamLegacy ? legacy : per_thread)[caller.gpu];
    if (!known->stream || known->resets != runtime_gpu()->resets) {
        *known = (DefaultStream){OBJECT_NEW(Stream, OBJECT_STREAM), runtime_gpu()->resets};
        known->stream->is_legacy = handle == cudaStreamLegacy;
    }
    return known->stream;
}

static Call place_of(const Stream *stream)
{
    return (Call){.stream = stream->is_legacy ? 0 : stream->object.number + 1,
                  .device = (uint32_t)stream->object.gpu,
                  .non_blocking = stream->flags & cudaStreamNonBlocking};
}

Call stream_call(const Stream *stream, EventKind kind)
{
    Call call = place_of(stream);
    call.kind = kind;
    call.site = runtime_site();
    return call;
}

static cudaError_t invalidate(Stream *stream, cudaError_t code)
{
    stream->origin->is_invalidated = true;
    return runtime_fail(code);
}

// The legacy stream waits for every blocking stream, which one that is being captured cannot give.
static cudaError_t check_legacy(const Stream *stream)
{
    Stream *other;
    for (size_t at = 0; captures && stream->is_legacy && (other = object_next(OBJECT_STREAM, &at));)
        if (other->origin && other->object.gpu == stream->object.gpu &&
            !(other->flags & cudaStreamNonBlocking))
            return invalidate(other, cudaErrorStreamCaptureImplicit);
    return cudaSuccess;
}

cudaError_t stream_submit(Stream *stream, const Work *work)
{
    if (!stream->origin) {
        TRY(check_legacy(stream));
        return work_run(work, place_of(stream));
    }
    REQUIRE(!stream->origin->is_invalidated, cudaErrorStreamCaptureInvalidated);
    if (work->blocking)
        return invalidate(stream, cudaErrorStreamCaptureUnsupported);
    Node *node;
    TRY(graph_add(stream->origin->graph, (cudaGraphNode_t *)stream->tail.items, stream->tail.count,
                  work, &node));
    stream->tail.count = 0;
    ARRAY_PUSH(&stream->object.arena, &stream->tail, node);
    return cudaSuccess;
}

cudaError_t stream_wait(Call call)
{
    launch_after_wait();
    REQUIRE(!runtime.gpus[call.device].fault, runtime.gpus[call.device].fault);
    runtime_record(&call);
    return cudaSuccess;
}

cudaError_t stream_forbid_capture(Stream *stream)
{
    return stream->origin ? invalidate(stream, cudaErrorStreamCaptureUnsupported)
                          : check_legacy(stream);
}

static bool forbids_unsafe_calls(const Stream *origin)
{
    if (stream_thread_mode == cudaStreamCaptureModeRelaxed ||
        origin->mode == cudaStreamCaptureModeRelaxed)
        return false;
    return pthread_equal(origin->thread, pthread_self()) ||
           (origin->mode == cudaStreamCaptureModeGlobal &&
            stream_thread_mode == cudaStreamCaptureModeGlobal);
}

cudaError_t stream_forbid_captures(bool unsafe_only)
{
    Stream *stream;
    for (size_t at = 0; captures && (stream = object_next(OBJECT_STREAM, &at));)
        if (stream->origin == stream &&
            (unsafe_only ? forbids_unsafe_calls(stream) : stream->object.gpu == caller.gpu))
            return stream_forbid_capture(stream);
    return cudaSuccess;
}

enum cudaStreamCaptureStatus stream_capture_status(const Stream *stream)
{
    if (!stream->origin)
        return cudaStreamCaptureStatusNone;
    return stream->origin->is_invalidated ? cudaStreamCaptureStatusInvalidated
                                          : cudaStreamCaptureStatusActive;
}

cudaError_t stream_begin_capture(Stream *stream, enum cudaStreamCaptureMode mode)
{
    REQUIRE(!stream->is_legacy, cudaErrorStreamCaptureUnsupported);
    REQUIRE(!stream->origin, cudaErrorIllegalState);
    VALID((unsigned)mode <= cudaStreamCaptureModeRelaxed);
    stream->origin = stream;
    stream->graph = OBJECT_NEW(Graph, OBJECT_GRAPH);
    stream->graph->is_held = true;
    stream->is_invalidated = false;
    stream->mode = mode;
    stream->thread = pthread_self();
    stream->tail.count = 0;
    captures++;
    return cudaSuccess;
}

cudaError_t stream_end_capture(Stream *stream, Graph **graph)
{
    REQUIRE(stream->origin, cudaErrorIllegalState);
    REQUIRE(stream->origin == stream, cudaErrorStreamCaptureUnmatched);
    REQUIRE(stream->mode == cudaStreamCaptureModeRelaxed ||
                pthread_equal(stream->thread, pthread_self()),
            cudaErrorStreamCaptureWrongThread);
    bool joined = true;
    Stream *other;
    for (size_t at = 0; (other = object_next(OBJECT_STREAM, &at));) {
        if (other->origin != stream)
            continue;
        joined = joined && (other == stream || graph_all_lead_to(&other->tail, &stream->tail));
        other->origin = NULL;
    }
    captures--;
    stream->graph->is_held = false;
    *graph = joined && !stream->is_invalidated ? stream->graph : NULL;
    if (*graph)
        return cudaSuccess;
    graph_destroy(stream->graph);
    return runtime_fail(stream->is_invalidated ? cudaErrorStreamCaptureInvalidated
                                               : cudaErrorStreamCaptureUnjoined);
}

cudaError_t stream_capture_mark(Stream *stream, Mark *mark)
{
    REQUIRE(!stream->origin->is_invalidated, cudaErrorStreamCaptureInvalidated);
    mark->capture = stream->origin->graph->object.serial;
    mark->tail.count = 0;
    ARRAY_EACH (node, &stream->tail)
        ARRAY_PUSH(&mark->object.arena, &mark->tail, *node);
    return cudaSuccess;
}

cudaError_t stream_extend_tail(Stream *stream, const cudaGraphNode_t *nodes, size_t count)
{
    return graph_collect(stream->origin->graph, nodes, count, &stream->object.arena, &stream->tail);
}

// This is how a stream joins a capture, and how it gives its work back.
cudaError_t stream_capture_follow(Stream *stream, const Mark *mark)
{
    if (!mark->capture)
        return mark->is_recorded ? invalidate(stream, cudaErrorStreamCaptureIsolation)
                                 : cudaSuccess;
    Stream *origin;
    for (size_t at = 0; (origin = object_next(OBJECT_STREAM, &at));)
        if (origin->origin == origin && origin->graph->object.serial == mark->capture)
            break;
    VALID(origin);
    if (stream->is_legacy)
        return invalidate(origin, cudaErrorStreamCaptureImplicit);
    if (stream->origin && stream->origin != origin)
        return invalidate(stream, cudaErrorStreamCaptureMerge);
    if (!stream->origin)
        stream->tail.count = 0;
    stream->origin = origin;
    return stream_extend_tail(stream, (cudaGraphNode_t *)mark->tail.items, mark->tail.count);
}
