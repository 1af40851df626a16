// An observer watches an analysed run: what the host does to device memory, and every launch.
//
// To add one, define `const Observer NAME_observer` in a file of this folder, and add its name to
// observer_list.def. It then sees the launches of `run`, of `check` and of the samples of `run
// --gpu`, and gives its results to the rules as observations (observations.h).
//
// A process has one instance of each, however many GPUs it uses. The hooks below are called one at
// a time, in the order of the list. Only the hooks that `begin_launch` returns run on the workers.
#pragma once

#include "exec/exec.h"
#include "observe/buffer_use.h"
#include "observe/keeping.h"
#include "observe/observations.h"
#include "observe/settings.h"

// One end of a copy, or the target of a memset.
typedef struct DataEnd {
    const Buffer *buffer; // null for pageable host memory
    Range range;
} DataEnd;

// How the bytes that a copy brings compare with those that they replace.
typedef enum CopyContents {
    CONTENTS_TO_COMPARE,
    // Under --skim.
    CONTENTS_SAME,    // as far as a sample of them shows
    CONTENTS_UNKNOWN, // they were not moved, or are too many to compare
} CopyContents;

// A copy, or a memset, which has no `from` and no `bytes`.
typedef struct HostWrite {
    const Call *call; // null if the settings have no log
    DataEnd from, to;
    bool dense;        // every byte of the ranges moves: there are no gaps between rows
    const void *bytes; // the source's, if they have been set aside; null if they are in place
    double device_us;  // its modelled time
    bool stays_in_l2;  // the bytes pass through the GPU's L2, where the next launch may find them
    CopyContents contents;
    bool is_doubtful; // under --skim: the bytes at either end may differ from those of a whole run
} HostWrite;

// The call that made a launch, with what is known only once the launch has been estimated.
typedef struct HostLaunch {
    const Call *call;
    Dim3 grid, block;
    bool prints; // or has another effect that memory does not show
    double estimated_us;
    const PtxFunction *kernel; // optional, with
    const char *parameters;    // its arguments
} HostLaunch;

// A session runs one launch at a time. Launches of different sessions overlap, with other events
// between them, when a kernel waits for the host or for another kernel.
typedef struct SessionId {
    unsigned gpu;
    unsigned number; // among the sessions of that GPU, from 0
} SessionId;

static inline bool session_id_equal(SessionId a, SessionId b)
{
    return a.gpu == b.gpu && a.number == b.number;
}

// Stays in place from `begin_launch` to `end_launch`, so workers' hooks can point to it.
typedef struct ObservedLaunch {
    const char *kernel; // its readable name
    const PtxListing *listing;
    const ExecLaunch *exec; // its shape, arguments and number of workers
    const Call *call;       // null if the settings have no log
    SessionId session;
    bool is_analysed; // false if --kernel leaves it out, and then its observations are dropped
    // One for each worker; `begin_launch` and `end_launch` may use any.
    WorkerObservations *observations;
    Arena arena; // for `begin_launch` to keep what it needs until `end_launch`

    // In `end_launch`: how the launch went, and the context of the observer's own hooks.
    const ExecResult *result;
    void *context;

    // What two of the observers exchange with the session.
    struct Counting *counting; // see counting/counting.h; null if no access is to be counted
    const BufferUses *uses;    // what it touched, from the dataflow's `end_launch`; null if unknown
} ObservedLaunch;

// A launch that --skim has left out, or has run only in part, or on data that was never computed.
typedef struct PassedLaunch {
    SessionId session;
    bool is_analysed;
    bool has_run;           // some of it; if not, it had no `begin_launch` and no `end_launch`
    bool is_whole;          // all of it
    const BufferUses *uses; // a guess at what all of it would have touched
    bool is_sure;           // of the ranges that it writes
    // It may have read any part of the buffers in `uses` that it reads at all, and of these too.
    const Buffer *const *also_read;
    size_t also_read_count;
    bool may_read_anything; // or have an effect that memory does not show
} PassedLaunch;

// Every hook is optional. `state` is what `create` returned, or null if there is no `create`.
typedef struct Observer {
    // Returns null to decline, and is then told of nothing. The settings outlive the observer.
    void *(*create)(const SessionSettings *settings);
    void (*destroy)(void *state);

    // `check` and `run --gpu` announce each buffer that they set up as allocated and copied to.
    // A module's variables and the heap of malloc in a kernel are never announced as allocated.
    void (*allocate)(void *state, const Buffer *buffer);
    // Its contents are no longer wanted: the program has freed it, or a reset initialises it again.
    // If queued work or a graph still holds a freed buffer, it is released again as each lets go.
    void (*release)(void *state, const Buffer *buffer);
    // A copy with a `call` is announced before its bytes move; any other write, perhaps after.
    void (*copy)(void *state, const HostWrite *copy);
    void (*set)(void *state, const HostWrite *set);

    // Returns its hooks for the executor's events in this launch: access, atomic, fence, barrier,
    // warp synchronisation, asynchronous copy and its wait (see exec/observer.h). Zeroed for none.
    ExecObserver (*begin_launch)(void *state, ObservedLaunch *launch);
    // Called even if the launch failed. Returning false fails it, with `error`.
    bool (*end_launch)(void *state, ObservedLaunch *launch, Error *error);

    // A launch that would do just what an earlier one did is repeated instead of run, if every
    // observer can repeat it. One that watches launches and lacks these three has them all run.
    //
    // May follow `end_launch` of a launch that succeeded, once `launch->arena` has gone. Returns
    // what the other two need, in `room`. `kept` is null, or its answer for an earlier run.
    void *(*keep_launch)(void *state, const ObservedLaunch *launch, void *kept, Keeping *room);
    bool (*can_repeat)(void *state, const ObservedLaunch *launch, const void *kept);
    // Does all that `begin_launch`, its hooks and `end_launch` would have, observations included.
    // Memory is already as the launch leaves it. Returning false fails the launch, with `error`.
    bool (*repeat_launch)(void *state, ObservedLaunch *launch, const void *kept, Error *error);

    // Follows the launch's `end_launch`, if it has one.
    void (*pass_launch)(void *state, const PassedLaunch *launch);
    // Follows `end_launch`, `repeat_launch` or `pass_launch`, if the settings have a log.
    void (*launch_call)(void *state, const HostLaunch *launch);

    // The program has ended of itself, with success. Its profile is saved next.
    void (*finish)(void *state);
} Observer;

extern const Observer *const observer_list[]; // list.c; it ends with null
