// The rules of stream capture. A capture's state is kept in the stream where it began, its origin.
#include "standin/core/capture.h"

#include "standin/core/graph.h"
#include "standin/core/require.h"

static unsigned captures; // in progress
static _Thread_local CaptureMode thread_mode;

// As object_next, for the origins of the captures in progress.
static Stream *next_origin(size_t *position)
{
    Stream *stream;
    while (captures && (stream = object_next(OBJECT_STREAM, position)))
        if (stream->origin == stream)
            return stream;
    return NULL;
}

void standin_capture_invalidate(Stream *stream)
{
    if (stream->origin)
        stream->origin->is_invalidated = true;
}

static Status invalidate(Stream *stream, Status status)
{
    standin_capture_invalidate(stream);
    return status;
}

// The legacy stream waits for every blocking stream, which it cannot do for one that is captured.
static Stream *capture_in_the_way(const Stream *stream)
{
    Stream *other;
    for (size_t at = 0; captures && stream->is_legacy && (other = object_next(OBJECT_STREAM, &at));)
        if (other->origin && other->object.gpu == stream->object.gpu && !other->is_non_blocking)
            return other;
    return NULL;
}

Status standin_capture_forbid(Stream *stream)
{
    if (stream->origin)
        return invalidate(stream, STATUS_CAPTURE_FORBIDS);
    Stream *captured = capture_in_the_way(stream);
    return captured ? invalidate(captured, STATUS_CAPTURE_IMPLICIT) : STATUS_OK;
}

static bool forbids_unsafe_calls(const Stream *origin)
{
    if (thread_mode == CAPTURE_RELAXED || origin->mode == CAPTURE_RELAXED)
        return false;
    return pthread_equal(origin->thread, pthread_self()) ||
           (origin->mode == CAPTURE_GLOBAL && thread_mode == CAPTURE_GLOBAL);
}

Status standin_capture_forbid_unsafe(void)
{
    Stream *origin;
    for (size_t at = 0; (origin = next_origin(&at));)
        if (forbids_unsafe_calls(origin))
            return standin_capture_forbid(origin);
    return STATUS_OK;
}

Status capture_forbid_on(int gpu)
{
    Stream *origin;
    for (size_t at = 0; (origin = next_origin(&at));)
        if (origin->object.gpu == gpu)
            return standin_capture_forbid(origin);
    return STATUS_OK;
}

// The origin of the capture that the mark was last recorded in; null once that has ended.
static Stream *capture_of(const Mark *mark)
{
    Stream *origin;
    for (size_t at = 0; (origin = next_origin(&at));)
        if (origin->graph->object.serial == mark->capture)
            break;
    return origin;
}

Status capture_forbid_mark(const Mark *mark, bool invalidates)
{
    if (!mark->capture)
        return STATUS_OK;
    Stream *origin = capture_of(mark);
    VALID(origin);
    origin->is_invalidated |= invalidates;
    return STATUS_CAPTURED_MARK;
}

Status standin_capture_swap_mode(CaptureMode *mode)
{
    VALID(mode && (unsigned)*mode <= CAPTURE_RELAXED);
    CaptureMode before = thread_mode;
    thread_mode = *mode;
    ANSWER(mode, before);
}

Status standin_capture_state(const Stream *stream, CaptureState *state)
{
    REQUIRE(!capture_in_the_way(stream), STATUS_CAPTURE_IMPLICIT);
    if (!stream->origin)
        ANSWER(state, CAPTURE_NONE);
    ANSWER(state, stream->origin->is_invalidated ? CAPTURE_INVALIDATED : CAPTURE_ACTIVE);
}

Status standin_capture_begin(Stream *stream, CaptureMode mode)
{
    REQUIRE(!stream->is_legacy, STATUS_CAPTURE_FORBIDS);
    REQUIRE(!stream->origin, STATUS_BAD_STATE);
    VALID((unsigned)mode <= CAPTURE_RELAXED);
    stream->origin = stream;
    stream->graph = standin_graph_new();
    stream->graph->is_held = true;
    stream->is_invalidated = false;
    stream->mode = mode;
    stream->thread = pthread_self();
    stream->tail.count = 0;
    captures++;
    return STATUS_OK;
}

// Lets every stream of the capture go. True if the origin had waited for the work of them all.
static bool release_streams(Stream *origin)
{
    bool joined = true;
    Stream *other;
    for (size_t at = 0; (other = object_next(OBJECT_STREAM, &at));) {
        if (other->origin != origin)
            continue;
        joined = joined && (other == origin || graph_all_lead_to(&other->tail, &origin->tail));
        other->origin = NULL;
    }
    captures--;
    origin->graph->is_held = false;
    return joined;
}

Status standin_capture_end(Stream *stream, Graph **graph)
{
    if (graph)
        *graph = NULL;
    REQUIRE(stream->origin, STATUS_BAD_STATE);
    if (stream->origin != stream)
        return invalidate(stream, STATUS_CAPTURE_UNMATCHED);
    bool is_own = stream->mode == CAPTURE_RELAXED || pthread_equal(stream->thread, pthread_self());
    bool joined = release_streams(stream);
    if (graph && is_own && joined && !stream->is_invalidated)
        ANSWER(graph, stream->graph);
    graph_free(stream->graph);
    REQUIRE(is_own, STATUS_CAPTURE_WRONG_THREAD);
    REQUIRE(!stream->is_invalidated, STATUS_CAPTURE_INVALIDATED);
    return joined ? STATUS_OK : STATUS_CAPTURE_UNJOINED;
}

void standin_capture_abandon(Stream *stream)
{
    if (stream->origin != stream)
        return;
    release_streams(stream);
    graph_free(stream->graph);
}

Status capture_add(Stream *stream, const Work *work)
{
    REQUIRE(!stream->origin->is_invalidated, STATUS_CAPTURE_INVALIDATED);
    if (work->blocking)
        return invalidate(stream, STATUS_CAPTURE_FORBIDS);
    if (work_moves_nothing(work))
        return STATUS_OK;
    GraphNode *node;
    TRY(standin_graph_add(stream->origin->graph, (void **)stream->tail.items, stream->tail.count,
                          work, &node));
    stream->tail.count = 0;
    ARRAY_PUSH(&stream->object.arena, &stream->tail, node);
    return STATUS_OK;
}

Status capture_mark(Stream *stream, Mark *mark)
{
    REQUIRE(!stream->origin->is_invalidated, STATUS_CAPTURE_INVALIDATED);
    mark->capture = stream->origin->graph->object.serial;
    mark->tail.count = 0;
    ARRAY_EACH (node, &stream->tail)
        ARRAY_PUSH(&mark->object.arena, &mark->tail, *node);
    return STATUS_OK;
}

Status standin_capture_depend_on(Stream *stream, void *const *nodes, size_t count, bool replaces)
{
    REQUIRE(stream->origin, STATUS_BAD_STATE);
    if (replaces)
        stream->tail.count = 0;
    return graph_collect(stream->origin->graph, nodes, count, &stream->object.arena, &stream->tail);
}

// This is how a stream joins a capture, and how the origin takes that stream's work back.
Status capture_follow(Stream *stream, const Mark *mark)
{
    if (!mark->capture)
        return mark->is_recorded ? invalidate(stream, STATUS_CAPTURE_ISOLATION) : STATUS_OK;
    Stream *origin = capture_of(mark);
    VALID(origin);
    if (stream->is_legacy)
        return invalidate(origin, STATUS_CAPTURE_IMPLICIT);
    if (stream->origin && stream->origin != origin)
        return invalidate(stream, STATUS_CAPTURE_MERGE);
    bool joins = !stream->origin;
    stream->origin = origin;
    return standin_capture_depend_on(stream, (void **)mark->tail.items, mark->tail.count, joins);
}
