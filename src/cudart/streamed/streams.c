// Streams and events. Work is done by the time it has been submitted, so a query always finds it
// finished; like a wait, that moves the host on to that moment of the timeline.
#include "cudart/graph.h"
#include "cudart/managed.h"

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

#define STREAM_GETTER(name, Type, value)                        \
    EXPORT cudaError_t name(cudaStream_t hStream, Type *answer) \
    {                                                           \
        ENTER();                                                \
        STREAM(stream, hStream);                                \
        ANSWER(answer, value);                                  \
    }

STREAM_GETTER(cudaStreamGetFlags, unsigned, stream->flags)
STREAM_GETTER(cudaStreamGetPriority, int, stream->priority)
STREAM_GETTER(cudaStreamGetId, unsigned long long, stream->object.serial)
STREAM_GETTER(cudaStreamGetDevice, int, stream->object.gpu)
STREAM_GETTER(cudaStreamIsCapturing, enum cudaStreamCaptureStatus, stream_capture_status(stream))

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
    VALID(value && (unsigned)attr < LAUNCH_ATTRIBUTE_COUNT);
    ANSWER(&attributes_of(stream)[attr], *value);
}

EXPORT cudaError_t cudaStreamGetAttribute(cudaStream_t hStream, cudaLaunchAttributeID attr,
                                          cudaLaunchAttributeValue *value_out)
{
    ENTER();
    STREAM(stream, hStream);
    VALID((unsigned)attr < LAUNCH_ATTRIBUTE_COUNT);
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

EXPORT cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    ENTER();
    STREAM(found, stream);
    TRY(stream_forbid_capture(found));
    return stream_wait(stream_call(found, EVENT_WAIT_STREAM));
}

EXPORT cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    ENTER();
    return cudaStreamSynchronize(stream);
}

// Every stream can reach all managed memory, so this only has to be valid.
EXPORT cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *devPtr, size_t length,
                                            unsigned flags)
{
    ENTER();
    STREAM(found, stream);
    VALID(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
          flags == cudaMemAttachSingle);
    return managed_find(devPtr, MAX(length, 1), &(Buffer *){0});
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
    VALID(pGraph);
    Graph *graph = NULL;
    cudaError_t outcome = stream_end_capture(found, &graph);
    *pGraph = (cudaGraph_t)graph;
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

// In a capture an event only joins streams, unless it is external: then it becomes a node.
EXPORT cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    ENTER();
    STREAM(found, stream);
    MARK(mark, event);
    REQUIRE(mark->object.gpu == found->object.gpu, cudaErrorInvalidResourceHandle);
    if (found->origin && !(flags & cudaEventRecordExternal))
        return stream_capture_mark(found, mark);
    return stream_submit(found,
                         &(Work){cudaGraphNodeTypeEventRecord, runtime_site(), .mark = event});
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
    if ((found->origin || mark->capture) && !(flags & cudaEventWaitExternal))
        return stream_capture_follow(found, mark);
    return stream_submit(found, &(Work){cudaGraphNodeTypeWaitEvent, runtime_site(), .mark = event});
}

EXPORT cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    ENTER();
    MARK(mark, event);
    REQUIRE(!mark->capture, cudaErrorCapturedEvent);
    if (!mark->is_recorded)
        return cudaSuccess;
    return stream_wait((Call){.kind = EVENT_WAIT_MARK,
                              .site = runtime_site(),
                              .mark = mark->object.number,
                              .device = (uint32_t)mark->object.gpu});
}

EXPORT cudaError_t cudaEventQuery(cudaEvent_t event)
{
    ENTER();
    return cudaEventSynchronize(event);
}
