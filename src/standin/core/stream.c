// Makes and destroys streams and marks. A stream holds no work: it is a row of the timeline, a
// name for some of the queue's jobs, and the state of its capture.
#include "standin/core/stream.h"

#include "standin/core/gpu.h"
#include "standin/core/site.h"

#include <assert.h>

// A default stream is made on first use, and again after a reset has destroyed it.
typedef struct DefaultStream {
    Stream *stream;
    unsigned resets;
} DefaultStream;

Stream *standin_stream_new(int gpu, bool is_non_blocking, int priority)
{
    Stream *stream = OBJECT_NEW(Stream, OBJECT_STREAM, gpu);
    stream->is_non_blocking = is_non_blocking;
    stream->priority = MIN(MAX(priority, GREATEST_PRIORITY), 0);
    return stream;
}

static Stream *default_stream(DefaultStream *by_gpu, int gpu, bool is_legacy)
{
    unsigned resets = standin_gpu(gpu)->resets;
    DefaultStream *known = &by_gpu[gpu];
    if (!known->stream || known->resets != resets) {
        *known = (DefaultStream){standin_stream_new(gpu, false, 0), resets};
        known->stream->is_legacy = is_legacy;
    }
    return known->stream;
}

Stream *standin_stream_legacy(int gpu)
{
    static DefaultStream legacy[MOST_GPUS];
    return default_stream(legacy, gpu, true);
}

Stream *standin_stream_of_thread(int gpu)
{
    static _Thread_local DefaultStream per_thread[MOST_GPUS];
    return default_stream(per_thread, gpu, false);
}

void standin_stream_destroy(Stream *stream)
{
    assert(stream->origin != stream);
    object_free(&stream->object);
}

Mark *standin_mark_new(int gpu, bool is_timed)
{
    Mark *mark = OBJECT_NEW(Mark, OBJECT_MARK, gpu);
    mark->is_timed = is_timed;
    return mark;
}

void standin_mark_destroy(Mark *mark)
{
    object_free(&mark->object);
}

Work standin_describe_mark(WorkKind kind, Mark *mark)
{
    assert(kind == WORK_MARK || kind == WORK_FOLLOW_MARK);
    return (Work){kind, standin_site(), .mark = object_link(&mark->object)};
}

StreamScope stream_scope(const Stream *stream)
{
    return (StreamScope){{.stream = stream->is_legacy ? 0 : stream->object.number + 1,
                          .device = (uint32_t)stream->object.gpu,
                          .non_blocking = stream->is_non_blocking},
                         stream->object.serial};
}

Call stream_call(const Stream *stream, EventKind kind)
{
    Call call = stream_scope(stream).place;
    call.kind = kind;
    call.site = standin_site();
    return call;
}
