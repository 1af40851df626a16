// Streams and events, and the capture of a stream's work into a graph.
#pragma once

#include "standin/cudart/queue.h"

enum { GREATEST_PRIORITY = -5, LAUNCH_ATTRIBUTE_COUNT = 32 };

typedef struct Node Node;
typedef ARRAY(Node *) Nodes;

typedef struct Stream {
    Object object;
    bool is_legacy;
    unsigned flags;
    int priority;
    cudaLaunchAttributeValue *attributes; // by their ids, once one is set; they change nothing
    struct Stream *origin;                // where the capture that it is in began; else null
    Nodes tail;                           // what the next captured work depends on
    // Of a capture that began here.
    Graph *graph;
    bool is_invalidated;
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
} Stream;

typedef struct Mark {
    Object object;
    unsigned flags;
    bool is_recorded;
    Ticket reached;
    double time_us;
    uint64_t capture; // the serial of the graph, if it was last recorded during a capture
    Nodes tail;
} Mark;

// Files in streamed/ are compiled once for each meaning of the null stream.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define NULL_STREAM cudaStreamPerThread
#define STREAM_SUFFIX "_ptsz"
#else
#define NULL_STREAM cudaStreamLegacy
#define STREAM_SUFFIX ""
#endif

// Each declares a variable for what is behind a handle, or returns CUDA's error.
#define STREAM(variable, handle)                                       \
    Stream *variable = stream_find((handle) ? (handle) : NULL_STREAM); \
    REQUIRE(variable, cudaErrorInvalidResourceHandle)
#define MARK(variable, handle) \
    OBJECT(Mark, variable, handle, OBJECT_MARK, cudaErrorInvalidResourceHandle)

Stream *stream_find(cudaStream_t handle);
Call stream_call(const Stream *stream, EventKind kind);      // from the current host line
cudaError_t stream_submit(Stream *stream, const Work *work); // runs it, or captures it
Line stream_line(const Stream *stream);
// The host has waited for a stream, an event or a device, as the call says.
cudaError_t stream_end_wait(Call call);
cudaError_t stream_wait_for_device(int gpu);

cudaError_t stream_begin_capture(Stream *stream, enum cudaStreamCaptureMode mode);
cudaError_t stream_end_capture(Stream *stream, Graph **graph);
cudaError_t stream_capture_mark(Stream *stream, Mark *mark);
cudaError_t stream_capture_follow(Stream *stream, const Mark *mark);
cudaError_t stream_extend_tail(Stream *stream, const cudaGraphNode_t *nodes, size_t count);
cudaError_t stream_capture_status(const Stream *stream, enum cudaStreamCaptureStatus *status);

// For a call that a capture does not allow: fails and invalidates it, if there is one.
cudaError_t stream_forbid_capture(Stream *stream);
// The same for every capture on this GPU; or, if `unsafe_only`, for those whose mode says so.
cudaError_t stream_forbid_captures(bool unsafe_only);
// For a call that needs a real event, and not one last recorded in a capture.
cudaError_t stream_forbid_captured(const Mark *mark, bool invalidates);
extern _Thread_local enum cudaStreamCaptureMode stream_thread_mode;
