// Whether accesses could become vectors, which fault unless they are aligned to their size.
#pragma once

#include "rules/kernel/shared/sketch.h"

// For each buffer, by sketch_buffer_place: whether vectors of `bytes` would be aligned in it. With
// `by_runs`, each thread's own run must start on a multiple of that; otherwise each warp's part of
// a stream must, in at least one access.
const bool *alignment_by_buffer(const Sketch *sketch, uint32_t bytes, bool by_runs);
