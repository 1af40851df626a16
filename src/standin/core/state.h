// What the stand-in's core keeps for the whole process and for each thread, and the one lock that
// covers it. Fronts do not see this; entry.h is their way in.
#pragma once

#include "analysis/session.h"
#include "binary/call_site.h"
#include "model/timeline.h"
#include "process/settings.h"
#include "process/status.h"
#include "standin/core/status.h"

#include <pthread.h>

typedef enum ProcessPhase {
    PHASE_LOADED, // the program has at most registered its code
    PHASE_RUNNING,
    PHASE_FORKED,    // this is the child of a running process, and has no GPU
    PHASE_SIGNALLED, // the profile is being saved, and then the process dies
    PHASE_EXITING,
} ProcessPhase;

typedef struct CoreState {
    pthread_mutex_t lock;
    pthread_cond_t changed; // queued work has moved on, or memory may have been written
    _Atomic ProcessPhase phase;
    atomic_bool stop;           // ends the running launches
    unsigned unlocked_launches; // of kernels that poll, which run without the lock
    Arena arena;                // lasts as long as the process
    // The rest is set when the phase becomes PHASE_RUNNING.
    RunSettings settings;
    ProcessStatus *status; // a mapped file, which `warplint run` reads
    const char *profile_path;
    const Device *device; // every GPU is one of these
    int gpu_count;
    Memory *memory; // of all the GPUs
    CallSites *call_sites;
    EventLog log;
    Observers *observers; // of all the sessions
    struct Skim *skim;    // theirs too; null without --skim
    Timeline *timeline;
} CoreState;

// The library call that a thread is in. Calls may nest: the outermost is described here, and
// holds the lock.
typedef struct LibraryCall {
    unsigned depth;
    bool in_host_function; // the thread is one of ours, and runs a function of the program's
    const char *function;
    const void *return_address;
    StatusNamer *name_status;
} LibraryCall;

extern CoreState core;
extern _Thread_local LibraryCall caller;

// Unlocks on the way back to the program. Never returns if a signal is ending the process.
void state_unlock(void);
// Gives up the lock until the condition is signalled, or process_clock reaches `until`, which may
// be infinite.
void state_wait(pthread_cond_t *condition, double until);

// `warplint run` shows the first problem of a process as an error, and its first remark as a note.
void state_report(const Error *problem);
__attribute__((format(printf, 1, 2))) void state_remark(const char *format, ...);
