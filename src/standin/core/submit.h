// Giving a stream work. Most work is done before the call returns (see queue.h for what is not).
// When it would have run on a GPU is the timeline's business.
#pragma once

#include "standin/core/stream.h"

// Runs the work, or adds it to the graph that the stream is being captured into.
Status standin_submit(Stream *stream, const Work *work);
// For a copy or a memset: also decides, as CUDA does, whether the host waits for it. `blocking`
// says that the program's call takes no stream.
Status standin_submit_transfer(Stream *stream, Work *work, bool blocking);

// Record a mark, and make the stream wait for one. In a capture these only join streams, unless
// the mark is external: then they become nodes.
Status standin_submit_mark(Stream *stream, Mark *mark, bool is_external);
Status standin_submit_follow(Stream *stream, Mark *mark, bool is_external);
