// Whether accesses could become vectors, which fault unless they are aligned to their size.
#pragma once

#include "rules/kernel/shared/sketch.h"

// Keeps the answers, since each takes a pass over the sites. Set `by_runs`, and zero the rest.
typedef struct Alignments {
    // Each thread's own run must start on a multiple of the vector's size. Otherwise each warp's
    // part of a stream must, in at least one access.
    bool by_runs;
    const bool *known[WIDEST_ACCESS_BYTES + 1]; // by the vector's bytes, and then by buffer
} Alignments;

// Whether vectors of `bytes` would be aligned in the site's buffer.
bool alignment_holds(const Sketch *sketch, Alignments *alignments, const SketchSite *site,
                     uint32_t bytes);
