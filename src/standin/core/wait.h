// The host's waits for a GPU, a stream or a mark, and its queries about them.
//
// Work is mostly done by the time it has been submitted, so a query finds it finished. Like a wait,
// that moves the host on to that moment of the timeline. Each yields the GPU's fault, if it has
// one.
#pragma once

#include "standin/core/stream.h"

Status standin_wait_for_gpu(int gpu);
// With `only_asks`, these yield STATUS_NOT_READY where they would wait.
Status standin_wait_for_stream(Stream *stream, bool only_asks);
Status standin_wait_for_mark(const Mark *mark, bool only_asks);
// The time between two marks on the timeline, or STATUS_NOT_READY.
Status standin_time_between(const Mark *first, const Mark *last, float *milliseconds);

// Records a wait that is over, and shows what kernels have printed.
Status wait_end(Call call);
