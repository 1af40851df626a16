// Stream capture: while it lasts, a stream's work becomes the nodes of a graph and does not run.
// Other streams join a capture by waiting for a mark recorded in it. A call that a capture does
// not allow fails, and invalidates it.
#pragma once

#include "standin/core/stream.h"

typedef enum CaptureState { CAPTURE_NONE, CAPTURE_ACTIVE, CAPTURE_INVALIDATED } CaptureState;

Status standin_capture_begin(Stream *stream, CaptureMode mode);
// The graph is null if this fails, and is destroyed if `graph` is null.
Status standin_capture_end(Stream *stream, Graph **graph);
void standin_capture_abandon(Stream *stream);    // if one began in it
void standin_capture_invalidate(Stream *stream); // if it is in one
Status standin_capture_state(const Stream *stream, CaptureState *state);
// Adds nodes to those that the stream's next work depends on, or puts them in their place.
Status standin_capture_depend_on(Stream *stream, void *const *nodes, size_t count, bool replaces);
// Swaps the calling thread's own mode with this one. It needs no lock.
Status standin_capture_swap_mode(CaptureMode *mode);

// For a call that cannot be captured. Fails if the stream is in a capture, or is the legacy stream
// and would have to wait for one.
Status standin_capture_forbid(Stream *stream);
// For an unsafe call. Fails if the mode of any capture forbids those to this thread.
Status standin_capture_forbid_unsafe(void);
// For a call that waits for a whole GPU. Fails if any of its streams has begun a capture.
Status capture_forbid_on(int gpu);
// For a call that needs a real mark. Fails if it was last recorded in a capture.
Status capture_forbid_mark(const Mark *mark, bool invalidates);

// What submit.h's calls do in a capture.
Status capture_add(Stream *stream, const Work *work);
Status capture_mark(Stream *stream, Mark *mark);
Status capture_follow(Stream *stream, const Mark *mark);
