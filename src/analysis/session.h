// A session loads device code, runs its launches under the observers, and keeps their profile.
// It is the one way in which `run`, `check` and `run --gpu` analyse a launch.
//
// A session is not thread-safe, and sessions that share observers need one lock around all their
// calls. To end a launch from another thread, set its `stop` flag.
#pragma once

#include "observe/announce.h"
#include "profile/profile.h"

#include <pthread.h>

typedef struct Session Session;
typedef struct SessionModule SessionModule;

typedef struct SessionKernel {
    const char *name; // readable: see name_readable
    const PtxFunction *function;
    KernelResources resources;
    bool polls; // it may wait for a write to global memory; known once it is decoded
    struct KernelRecord *record; // the session's own
} SessionKernel;

typedef struct SessionLaunch {
    // The session sets `jobs`, `multiprocessors` and `resident_blocks`, and adds its observers
    // after any that the caller gives. If `blocks` names a sample, counts are scaled to the whole
    // grid.
    ExecLaunch exec;
    const Call *call; // the program's, if the settings have a log
    ProfileLine launched_at;
    uint64_t repeats;    // how many like launches this one stands for; 0 means 1
    double total_blocks; // in all of those launches, if their grids differ; or 0
    double measured_us;  // their time on a real GPU, summed; or 0
    // Optional: the caller's lock, which is let go while the kernel runs. Meanwhile the session may
    // load, find and decode kernels, and do nothing else.
    pthread_mutex_t *lock;
} SessionLaunch;

typedef struct SessionResult {
    ExecResult exec;
    double estimated_us;      // of one launch; the device's `kernel_us` is part of it
    double busy_share;        // of the device's busiest unit, over that time
    uint64_t resident_blocks; // that the whole device holds at once
    // What it read and wrote, valid until the next launch. Null without a log, or if it is unknown.
    const BufferUses *uses;
} SessionResult;

// Makes a process's observers, and the first session of GPU 0.
Session *session_create(const SessionSettings *settings);
// Makes one more session, with the settings and observers of `first`, which must outlive it.
Session *session_create_beside(Session *first, unsigned gpu);
void session_destroy(Session *session);
Observers *session_observers(const Session *session); // to announce the host's events to
struct Skim *session_skim(const Session *session);    // null without --skim

// Loads units of device code that link together: one, or several with -rdc=true. Their texts and
// cubins must outlive the session. Fails if one has no PTX, or PTX that does not parse.
SessionModule *session_load(Session *session, const DeviceCode *codes, size_t count, Error *error);
PtxModule *session_module_ptx(const SessionModule *module);
ExecModule *session_module_exec(const SessionModule *module); // for its variables
// Finds a kernel, the same one every time. It is not decoded until its first launch.
SessionKernel *session_kernel(SessionModule *module, const char *symbol, Error *error);
// The type of the functor that a generic kernel was made to call, as "Scale"; or null.
const char *session_functor(SessionKernel *kernel);
// Decodes a kernel ahead of its first launch, so that `polls` is known.
bool session_decode(Session *session, SessionKernel *kernel, Error *error);

// On failure the message names the kernel and the user's line, and what ran is still recorded.
bool session_launch(Session *session, SessionKernel *kernel, const SessionLaunch *request,
                    SessionResult *result, Error *error);

// A profile of what has run so far, with no logs or problems. It does not refer to the session.
// `with_variants` runs ptxas for the what-if assemblies: leave it off in a checkpoint or a crash.
void session_profile(Session *session, Arena *arena, bool with_variants, Profile *profile);
