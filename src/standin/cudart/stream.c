// A stream holds no work: it is a row of the timeline, a name for some of the queue's jobs, and
// the state of its capture.
#include "standin/cudart/stream.h"

#include "standin/cudart/graph.h"
#include "standin/cudart/printed.h"
#include "standin/cudart/runner.h"
#include "standin/cudart/transfer.h"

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

Line stream_line(const Stream *stream)
{
    return (Line){place_of(stream), stream->object.serial};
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
static Stream *capture_in_the_way(const Stream *stream)
{
    Stream *other;
    for (size_t at = 0; captures && stream->is_legacy && (other = object_next(OBJECT_STREAM, &at));)
        if (other->origin && other->object.gpu == stream->object.gpu &&
            !(other->flags & cudaStreamNonBlocking))
            return other;
    return NULL;
}

static cudaError_t check_legacy(const Stream *stream)
{
    Stream *captured = capture_in_the_way(stream);
    return captured ? invalidate(captured, cudaErrorStreamCaptureImplicit) : cudaSuccess;
}

static cudaError_t submit_to_line(Line line, const Work *work)
{
    Ticket ahead = queue_ahead(line), ticket = ahead;
    cudaError_t outcome = work_submit(work, line.place, &ticket);
    Job *job = ticket.serial == ahead.serial ? NULL : queue_job(ticket);
    if (!job)
        return outcome;
    job->stream = line.stream;
    if (!work->holds_host) {
        runner_catch_up(job);
        return outcome;
    }
    runner_wait(ticket);
    REQUIRE(!runtime.gpus[line.place.device].fault, runtime.gpus[line.place.device].fault);
    return outcome;
}

cudaError_t stream_submit(Stream *stream, const Work *work)
{
    if (!stream->origin) {
        TRY(check_legacy(stream));
        return submit_to_line(stream_line(stream), work);
    }
    REQUIRE(!stream->origin->is_invalidated, cudaErrorStreamCaptureInvalidated);
    if (work->blocking)
        return invalidate(stream, cudaErrorStreamCaptureUnsupported);
    if (transfer_is_empty(work))
        return cudaSuccess;
    Node *node;
    TRY(graph_add(stream->origin->graph, (cudaGraphNode_t *)stream->tail.items, stream->tail.count,
                  work, &node));
    stream->tail.count = 0;
    ARRAY_PUSH(&stream->object.arena, &stream->tail, node);
    return cudaSuccess;
}

cudaError_t stream_end_wait(Call call)
{
    runner_settle();
    printed_after_wait();
    REQUIRE(!runtime.gpus[call.device].fault, runtime.gpus[call.device].fault);
    runtime_record(&call);
    return cudaSuccess;
}

cudaError_t stream_wait_for_device(int gpu)
{
    Call call = {.kind = EVENT_WAIT_DEVICE, .site = runtime_site(), .device = (uint32_t)gpu};
    runner_wait_for_line((Line){call});
    return stream_end_wait(call);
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

cudaError_t stream_capture_status(const Stream *stream, enum cudaStreamCaptureStatus *status)
{
    REQUIRE(!capture_in_the_way(stream), cudaErrorStreamCaptureImplicit);
    if (!stream->origin)
        ANSWER(status, cudaStreamCaptureStatusNone);
    ANSWER(status, stream->origin->is_invalidated ? cudaStreamCaptureStatusInvalidated
                                                  : cudaStreamCaptureStatusActive);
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
    if (stream->origin != stream)
        return invalidate(stream, cudaErrorStreamCaptureUnmatched);
    bool is_own = stream->mode == cudaStreamCaptureModeRelaxed ||
                  pthread_equal(stream->thread, pthread_self());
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
    *graph = is_own && joined && !stream->is_invalidated ? stream->graph : NULL;
    if (*graph)
        return cudaSuccess;
    graph_destroy(stream->graph);
    REQUIRE(is_own, cudaErrorStreamCaptureWrongThread);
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

// Null once that capture has ended.
static Stream *capture_of(const Mark *mark)
{
    Stream *origin;
    for (size_t at = 0; (origin = object_next(OBJECT_STREAM, &at));)
        if (origin->origin == origin && origin->graph->object.serial == mark->capture)
            break;
    return origin;
}

cudaError_t stream_forbid_captured(const Mark *mark, bool invalidates)
{
    if (!mark->capture)
        return cudaSuccess;
    Stream *origin = capture_of(mark);
    VALID(origin);
    origin->is_invalidated |= invalidates;
    return runtime_fail(cudaErrorCapturedEvent);
}

// This is how a stream joins a capture, and how it gives its work back.
cudaError_t stream_capture_follow(Stream *stream, const Mark *mark)
{
    if (!mark->capture)
        return mark->is_recorded ? invalidate(stream, cudaErrorStreamCaptureIsolation)
                                 : cudaSuccess;
    Stream *origin = capture_of(mark);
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
