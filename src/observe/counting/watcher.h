// A watcher counts the memory accesses of one worker, for a recorder (recorder.h). It hands each
// access to its instruction's tap, which counts it (tap.h), and to the logs of the cache models.
#pragma once

#include "observe/counting/balance.h"
#include "observe/counting/l2.h"
#include "observe/counting/recorder.h"
#include "observe/counting/tap.h"

enum { MOST_RECORDED_BUFFERS = 64 };

typedef struct RecordedUses {
    RecordedUse items[MOST_RECORDED_BUFFERS];
    size_t count;
} RecordedUses;

// The state of a block that is also traced for the model of L1.
typedef struct TracedBlock {
    struct Watcher *watcher;
    L1Block *trace;
} TracedBlock;

// The hooks for one instruction set.
typedef struct WatcherHooks {
    void (*observe)(void *watcher, const ExecTeamAccess *access);
    void (*observe_and_trace)(void *traced_block, const ExecTeamAccess *access);
    void (*only_log)(void *watcher, const ExecTeamAccess *access);
} WatcherHooks;

extern const WatcherHooks watcher_hooks_portable, watcher_hooks_avx2, watcher_hooks_avx512;
const WatcherHooks *watcher_hooks_for(ExecPath path);

typedef struct Watcher {
    _Alignas(128) const uint32_t *tap_of; // a copy of `sites->tap_of`, to save a load
    const Sites *sites;
    const Device *device;
    Tap *taps;           // cleared before each launch
    ExecRepeat *repeats; // cleared after each
    const WatcherHooks *hooks;
    Arena arena;
    size_t tap_capacity, repeat_capacity;
    size_t open_taps; // those of its latest launch
    bool active;      // its worker has begun a block of this launch
    Balance balance;
    uint64_t watched_blocks;
    RecordedUses uses;
    TracedBlock traced[L1_MOST_BLOCKS + 1];
    size_t traced_count;
    L2Log log;
} Watcher;

// Makes a watcher active, when its worker begins its first block of a launch.
void watcher_open(Watcher *watcher, const Device *device, const Sites *sites, L2 *l2);
// Brings its counts up to date, when its worker has no more blocks.
void watcher_close(Watcher *watcher);
ExecWatch watcher_watch_block(Watcher *watcher, L1Block *trace); // null if it is not traced
// For a block that is not counted. L2 still needs it, to see what blocks share.
ExecWatch watcher_pass_block(Watcher *watcher);

// Notes the buffer and the kind of an access, when those are new to its tap.
void watcher_note_target(Watcher *watcher, Tap *tap, const ExecTeamAccess *access);

// Adds a use. A full list drops its youngest buffer, so the order of calls does not matter.
void uses_note(RecordedUses *uses, RecordedUse use);

static inline const Buffer *buffer_older(const Buffer *a, const Buffer *b)
{
    return !a || (b && b->id < a->id) ? b : a;
}
