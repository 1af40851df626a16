// Streams and events. Work is mostly done by the time it has been submitted, so a query finds it
// finished; like a wait, that moves the host on to that moment of the timeline. "Not ready" is an
// answer, and is not left for cudaGetLastError.
#include "standin/cudart/graph.h"
#include "standin/cudart/managed.h"
#include "standin/cudart/runner.h"

EXPORT cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority)
{
    ENTER();
    VALID(pStream && flags <= cudaStreamNonBlocking);
    Stream *stream = OBJECT_NEW(Stream, OBJECT_STREAM);
    stream->flags = flags;
    stream->priority = MIN(MAX(priority, GREATEST_PRIORITY), 0);
    ANSWER(pStream, (cudaStream_t)stream);
}

EXPORT cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    return cudaStreamCreateWithPriority(pStream, flags, 0);
}

EXPORT cudaError_t cudaStreamCreate(cudaStream_t *pStream)
{
    return cudaStreamCreateWithFlags(pStream, cudaStreamDefault);
}

EXPORT cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    ENTER();
    OBJECT(Stream, found, stream, OBJECT_STREAM, cudaErrorInvalidResourceHandle);
    if (found->origin == found) {
        found->is_invalidated = true;
        found->mode = cudaStreamCaptureModeRelaxed;
        stream_end_capture(found, &(Graph *){0});
    }
    object_free(&found->object);
    return cudaSuccess;
}

#define STREAM_GETTER(name, Type, value, allows_capture)        \
    EXPORT cudaError_t name(cudaStream_t hStream, Type *answer) \
    {                                                           \
        ENTER();                                                \
        STREAM(stream, hStream);                                \
        if (stream->origin && !(allows_capture))                \
            return stream_forbid_capture(stream);               \
        ANSWER(answer, value);                                  \
    }

STREAM_GETTER(cudaStreamGetFlags, unsigned, stream->flags, false)
STREAM_GETTER(cudaStreamGetPriority, int, stream->priority, true)
STREAM_GETTER(cudaStreamGetId, unsigned long long, stream->object.serial, false)
STREAM_GETTER(cudaStreamGetDevice, int, stream->object.gpu, false)

EXPORT cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                         enum cudaStreamCaptureStatus *pCaptureStatus)
{
    ENTER();
    STREAM(found, stream);
    return stream_capture_status(found, pCaptureStatus);
}

static bool is_stream_attribute(cudaLaunchAttributeID id)
{
    enum { NVLINK_SCHEDULING = 16 };
    return id == cudaLaunchAttributeAccessPolicyWindow ||
           id == cudaLaunchAttributeSynchronizationPolicy || id == cudaLaunchAttributePriority ||
           id == cudaLaunchAttributeMemSyncDomainMap || id == cudaLaunchAttributeMemSyncDomain ||
           (int)id == NVLINK_SCHEDULING;
}

static cudaLaunchAttributeValue *attributes_of(Stream *stream)
{
    if (!stream->attributes)
        stream->attributes =
            ARENA_ARRAY(&stream->object.arena, cudaLaunchAttributeValue, LAUNCH_ATTRIBUTE_COUNT);
    return stream->attributes;
}

EXPORT cudaError_t cudaStreamSetAttribute(cudaStream_t hStream, cudaLaunchAttributeID attr,
                                          const cudaLaunchAttributeValue *value)
{
    ENTER();
    STREAM(stream, hStream);
    VALID(value && is_stream_attribute(attr));
    ANSWER(&attributes_of(stream)[attr], *value);
}

EXPORT cudaError_t cudaStreamGetAttribute(cudaStream_t hStream, cudaLaunchAttributeID attr,
                                          cudaLaunchAttributeValue *value_out)
{
    ENTER();
    STREAM(stream, hStream);
    VALID(is_stream_attribute(attr));
    ANSWER(value_out, attributes_of(stream)[attr]);
}

EXPORT cudaError_t cudaStreamCopyAttributes(cudaStream_t dst, cudaStream_t src)
{
    ENTER();
    STREAM(to, dst);
    STREAM(from, src);
    memmove(attributes_of(to), attributes_of(from),
            LAUNCH_ATTRIBUTE_COUNT * sizeof *to->attributes);
    return cudaSuccess;
}

static cudaError_t await_stream(cudaStream_t handle, bool only_asks)
{
    STREAM(stream, handle);
    TRY(stream_forbid_capture(stream));
    TRY(stream_forbid_captures(true));
    Call call = stream_call(stream, EVENT_WAIT_STREAM);
    Line line = stream_line(stream);
    for (Job *job; only_asks && (job = queue_last(line, UINT64_MAX));)
        if (!runner_is_done(object_remember(&job->object)))
            return cudaErrorNotReady;
    runner_wait_for_line(line);
    return stream_end_wait(call);
}

EXPORT cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    ENTER();
    return await_stream(stream, false);
}

EXPORT cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    ENTER();
    return await_stream(stream, true);
}

// Every stream can reach all managed memory, so this only has to be valid.
EXPORT cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *devPtr, size_t length,
                                            unsigned flags)
{
    ENTER();
    STREAM(found, stream);
    VALID(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
          flags == cudaMemAttachSingle);
    TRY(stream_forbid_capture(found));
    Buffer *buffer;
    TRY(managed_find(devPtr, 1, &buffer));
    VALID(buffer->bytes == devPtr && (!length || length == buffer->size));
    return cudaSuccess;
}

EXPORT cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    ENTER();
    STREAM(found, stream);
    return stream_begin_capture(found, mode);
}

EXPORT cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    ENTER();
    STREAM(found, stream);
    Graph *graph = NULL;
    cudaError_t outcome = stream_end_capture(found, &graph);
    if (pGraph)
        *pGraph = (cudaGraph_t)graph;
    else if (graph)
        graph_destroy(graph);
    return outcome;
}

EXPORT cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
    VALID(mode && (unsigned)*mode <= cudaStreamCaptureModeRelaxed);
    enum cudaStreamCaptureMode before = stream_thread_mode;
    stream_thread_mode = *mode;
    ANSWER(mode, before);
}

EXPORT cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    ENTER();
    VALID(event && flags < 2 * cudaEventInterprocess);
    VALID(!(flags & cudaEventInterprocess) || flags & cudaEventDisableTiming);
    Mark *mark = OBJECT_NEW(Mark, OBJECT_MARK);
    mark->flags = flags;
    ANSWER(event, (cudaEvent_t)mark);
}

EXPORT cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

EXPORT cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    ENTER();
    MARK(mark, event);
    object_free(&mark->object);
    return cudaSuccess;
}

static cudaError_t submit_mark(Stream *stream, enum cudaGraphNodeType type, Mark *mark)
{
    return stream_submit(stream,
                         &(Work){type, runtime_site(), .mark = object_remember(&mark->object)});
}

// In a capture an event only joins streams, unless it is external: then it becomes a node.
EXPORT cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    ENTER();
    STREAM(found, stream);
    MARK(mark, event);
    VALID(flags <= cudaEventRecordExternal);
    REQUIRE(found->origin || !flags, cudaErrorIllegalState);
    REQUIRE(mark->object.gpu == found->object.gpu, cudaErrorInvalidResourceHandle);
    if (found->origin && !flags)
        return stream_capture_mark(found, mark);
    return submit_mark(found, cudaGraphNodeTypeEventRecord, mark);
}

EXPORT cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    ENTER();
    return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

EXPORT cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    ENTER();
    STREAM(found, stream);
    MARK(mark, event);
    VALID(flags <= cudaEventWaitExternal);
    REQUIRE(found->origin || !flags, cudaErrorIllegalState);
    if ((found->origin || mark->capture) && !flags)
        return stream_capture_follow(found, mark);
    return submit_mark(found, cudaGraphNodeTypeWaitEvent, mark);
}

static cudaError_t await_mark(cudaEvent_t handle, bool only_asks)
{
    MARK(mark, handle);
    TRY(stream_forbid_captured(mark, true));
    TRY(stream_forbid_captures(true));
    if (!mark->is_recorded)
        return cudaSuccess;
    Call call = {.kind = EVENT_WAIT_MARK,
                 .site = runtime_site(),
                 .mark = mark->object.number,
                 .device = (uint32_t)mark->object.gpu};
    Ticket reached = mark->reached;
    if (only_asks && !runner_is_done(reached))
        return cudaErrorNotReady;
    runner_wait(reached);
    return stream_end_wait(call);
}

EXPORT cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    ENTER();
    return await_mark(event, false);
}

EXPORT cudaError_t cudaEventQuery(cudaEvent_t event)
{
    ENTER();
    return await_mark(event, true);
}
