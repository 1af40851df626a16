// Streams, and the marks (CUDA's events) that are recorded in them. submit.h gives a stream work,
// wait.h waits for it, and capture.h turns it into a graph.
#pragma once

#include "standin/core/work.h"

#include <pthread.h>

// Which threads may not make an unsafe call, such as an allocation, during a capture.
typedef enum CaptureMode {
    CAPTURE_GLOBAL,       // the one that began it, and all whose own mode is global
    CAPTURE_THREAD_LOCAL, // the one that began it
    CAPTURE_RELAXED,      // none
} CaptureMode;

typedef struct Stream {
    ObjectHeader object;
    bool is_legacy;       // it waits for its GPU's blocking streams, and they for it
    bool is_non_blocking; // it ignores the legacy stream
    int priority;
    void *attributes;      // a front's, in the stream's arena, for the program to read back
    struct Stream *origin; // where the capture that it is in began; else null
    GraphNodes tail;       // what the next captured work depends on
    // Of a capture that began here.
    Graph *graph;
    bool is_invalidated;
    CaptureMode mode;
    pthread_t thread;
} Stream;

typedef struct Mark {
    ObjectHeader object;
    bool is_timed;
    bool is_recorded;
    Ticket reached;
    double time_us;   // on the timeline
    uint64_t capture; // the serial of the graph, if it was last recorded during a capture
    GraphNodes tail;  // of its stream at that moment
} Mark;

// What a call submits to, or waits for: a stream, or all the streams of a GPU. It stays valid if
// the stream is destroyed.
typedef struct StreamScope {
    Call place;      // as the log names it
    uint64_t stream; // its serial; 0 for all
} StreamScope;

Stream *standin_stream_new(int gpu, bool is_non_blocking, int priority);
Stream *standin_stream_legacy(int gpu);
Stream *standin_stream_of_thread(int gpu); // the calling thread's default stream
// Its work goes on. A capture that began in it must have been ended or abandoned.
void standin_stream_destroy(Stream *stream);

Mark *standin_mark_new(int gpu, bool is_timed);
void standin_mark_destroy(Mark *mark);
// `kind` is WORK_MARK or WORK_FOLLOW_MARK.
Work standin_describe_mark(WorkKind kind, Mark *mark);

StreamScope stream_scope(const Stream *stream);
Call stream_call(const Stream *stream, EventKind kind); // for the log, from the current site
