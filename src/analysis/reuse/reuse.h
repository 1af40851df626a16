// Reuse: a launch that would do just what an earlier one did is not run. Memory is left as it would
// have been, and the observers repeat what they saw. Whatever cannot be proved to repeat is run.
//
// With WARPLINT_DUMP_REUSE=FILE, a line is appended for each launch: `reused NAME` or `ran NAME`.
#pragma once

#include "analysis/reuse/store.h"
#include "observe/announce.h"

typedef struct Reuse Reuse;

// What reuse knows of one kernel. A zeroed one is ready.
typedef struct KernelReuse {
    bool is_surveyed;
    bool uses_textures;
    bool watches;                          // it has a load that is meant to see others' writes
    bool uses_host_memory;                 // which the host may read or change meanwhile
    ARRAY(uint32_t) unrepeatable;          // instructions; a launch that runs one is not kept
    int64_t keeping_credit, digest_credit; // see reuse.c
    unsigned hopeful_keeps;                // whole, with no sign that they recur, since one did
    unsigned look_ups_owed;                // even in debt, so that a keep gets its chance
} KernelReuse;

// One launch. The caller gives the first three members.
typedef struct ReuseAttempt {
    KernelReuse *kernel;
    const ExecKernel *code;
    ObservedLaunch *observed;

    LaunchKey key;
    bool may_keep, was_key_seen, was_host_still;
    unsigned same_key_count; // of the kept launches
    KeptLaunch *same;        // one whose effect on memory this launch has
    KeptLaunch *similar;     // or else one whose effect it seems to have
    uint64_t previous_use;   // of either
    bool was_digested;       // memory, before the run, on the strength of `similar`
    // The launch's own hook, which is called through one that notes the wait.
    bool (*polling)(void *context, ExecPolling how, bool has_moved);
    void *polling_context;
    bool has_waited;
} ReuseAttempt;

// One for all the sessions that share the observers. Null if there is to be no reuse.
Reuse *reuse_create(const SessionSettings *settings, Observers *observers);
void reuse_destroy(Reuse *reuse);

// If the launch can be reused, leaves memory as it would, fills `result` and returns true: the
// caller goes on to announce_repeat, with `attempt->same->observed`. `exec` may be given a hook.
bool reuse_try(Reuse *reuse, ReuseAttempt *attempt, ExecLaunch *exec, ExecResult *result);
// Follows announce_launch_end of every launch for which that returned false.
void reuse_learn(Reuse *reuse, ReuseAttempt *attempt, bool succeeded);
