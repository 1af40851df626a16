// Streams, their capture, and events, which the core calls marks.
#include "standin/core/capture.h"
#include "standin/core/memory.h"
#include "standin/core/submit.h"
#include "standin/core/wait.h"
#include "standin/cudart/front.h"

SAME_VALUE(CAPTURE_GLOBAL, cudaStreamCaptureModeGlobal);
SAME_VALUE(CAPTURE_THREAD_LOCAL, cudaStreamCaptureModeThreadLocal);
SAME_VALUE(CAPTURE_RELAXED, cudaStreamCaptureModeRelaxed);
SAME_VALUE(CAPTURE_NONE, cudaStreamCaptureStatusNone);
SAME_VALUE(CAPTURE_ACTIVE, cudaStreamCaptureStatusActive);
SAME_VALUE(CAPTURE_INVALIDATED, cudaStreamCaptureStatusInvalidated);

enum { LAUNCH_ATTRIBUTE_COUNT = 32 };

EXPORT cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority)
{
    ENTER();
    VALID(flags <= cudaStreamNonBlocking);
    ANSWER(pStream, (cudaStream_t)standin_stream_new(current_gpu, flags, priority));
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
    standin_capture_abandon(found);
    standin_stream_destroy(found);
    return cudaSuccess;
}

#define STREAM_GETTER(name, Type, value, allows_capture)        \
    EXPORT cudaError_t name(cudaStream_t hStream, Type *answer) \
    {                                                           \
        ENTER();                                                \
        STREAM(stream, hStream);                                \
        if (stream->origin && !(allows_capture))                \
            return translate(standin_capture_forbid(stream));   \
        ANSWER(answer, value);                                  \
    }

STREAM_GETTER(cudaStreamGetFlags, unsigned, stream->is_non_blocking ? cudaStreamNonBlocking : 0,
              false)
STREAM_GETTER(cudaStreamGetPriority, int, stream->priority, true)
STREAM_GETTER(cudaStreamGetId, unsigned long long, stream->object.serial, false)
STREAM_GETTER(cudaStreamGetDevice, int, stream->object.gpu, false)

EXPORT cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                         enum cudaStreamCaptureStatus *pCaptureStatus)
{
    ENTER();
    STREAM(found, stream);
    return translate(standin_capture_state(found, (CaptureState *)pCaptureStatus));
}

static bool is_stream_attribute(cudaLaunchAttributeID id)
{
    enum { NVLINK_SCHEDULING = 16 };
    return id == cudaLaunchAttributeAccessPolicyWindow ||
           id == cudaLaunchAttributeSynchronizationPolicy || id == cudaLaunchAttributePriority ||
           id == cudaLaunchAttributeMemSyncDomainMap || id == cudaLaunchAttributeMemSyncDomain ||
           (int)id == NVLINK_SCHEDULING;
}

// By their ids. They change nothing.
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
            LAUNCH_ATTRIBUTE_COUNT * sizeof(cudaLaunchAttributeValue));
    return cudaSuccess;
}

EXPORT cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    ENTER();
    STREAM(found, stream);
    return translate(standin_wait_for_stream(found, false));
}

EXPORT cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    ENTER();
    STREAM(found, stream);
    return translate(standin_wait_for_stream(found, true));
}

// Every stream can reach all managed memory, so this only has to be valid.
EXPORT cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *devPtr, size_t length,
                                            unsigned flags)
{
    ENTER();
    STREAM(found, stream);
    VALID(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
          flags == cudaMemAttachSingle);
    TRY_CORE(standin_capture_forbid(found));
    Buffer *buffer;
    TRY_CORE(standin_memory_find_managed(devPtr, 1, &buffer));
    VALID(buffer->bytes == devPtr && (!length || length == buffer->size));
    return cudaSuccess;
}

EXPORT cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    ENTER();
    STREAM(found, stream);
    return translate(standin_capture_begin(found, (CaptureMode)mode));
}

EXPORT cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    ENTER();
    STREAM(found, stream);
    return translate(standin_capture_end(found, (Graph **)pGraph));
}

EXPORT cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
    return translate(standin_capture_swap_mode((CaptureMode *)mode));
}

EXPORT cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    ENTER();
    bool is_timed = !(flags & cudaEventDisableTiming);
    VALID(flags < 2 * cudaEventInterprocess && !(flags & cudaEventInterprocess && is_timed));
    ANSWER(event, (cudaEvent_t)standin_mark_new(current_gpu, is_timed));
}

EXPORT cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

EXPORT cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    ENTER();
    MARK(mark, event);
    standin_mark_destroy(mark);
    return cudaSuccess;
}

EXPORT cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    ENTER();
    STREAM(found, stream);
    MARK(mark, event);
    VALID(flags <= cudaEventRecordExternal);
    return translate(standin_submit_mark(found, mark, flags));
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
    return translate(standin_submit_follow(found, mark, flags));
}

EXPORT cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    ENTER();
    MARK(mark, event);
    return translate(standin_wait_for_mark(mark, false));
}

EXPORT cudaError_t cudaEventQuery(cudaEvent_t event)
{
    ENTER();
    MARK(mark, event);
    return translate(standin_wait_for_mark(mark, true));
}
