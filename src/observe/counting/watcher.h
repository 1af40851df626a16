// One worker's part in a recording: it takes each access to its tap, and to the cache models' logs.
#pragma once

#include "observe/counting/l2.h"
#include "observe/counting/recorder.h"
#include "observe/counting/tap.h"

enum { MOST_RECORDED_BUFFERS = 64 };

// Sums over blocks, in PTX instructions.
typedef struct Balance {
    uint64_t blocks, work;
    uint64_t busiest;      // of each block's busiest warp
    uint64_t most_busiest; // the greatest of those
} Balance;

typedef struct Uses {
    RecordedUse items[MOST_RECORDED_BUFFERS];
    size_t count;
} Uses;

typedef struct Tracer {
    struct Watcher *watcher;
    L1Block *block;
} Tracer;

typedef struct Watcher {
    _Alignas(128) const uint32_t *tap_of; // the sites', nearer to hand
    const Sites *sites;
    Tap *taps; // all unused between launches
    Arena arena;
    size_t tap_capacity;
    bool active; // in this launch
    Balance balance;
    uint64_t watched_blocks;
    Uses uses;
    Tracer tracers[L1_MOST_BLOCKS + 1];
    size_t tracer_count;
    L2Log log;
} Watcher;

// Makes it active, as its worker starts on a launch.
void watcher_open(Watcher *watcher, const Sites *sites, L2 *l2);
ExecWatch watcher_watch_block(Watcher *watcher, L1Block *traced); // which may be null
// For a block that is not counted. L2 still needs it, to see what blocks share.
ExecWatch watcher_pass_block(Watcher *watcher);

// Keeps the oldest buffers, oldest first, so that the order of calls does not matter.
void uses_note(Uses *uses, RecordedUse use);

static inline const Buffer *buffer_older(const Buffer *a, const Buffer *b)
{
    return !a || (b && b->id < a->id) ? b : a;
}
