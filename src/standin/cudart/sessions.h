// Each GPU has a session, which runs its launches and keeps their profile. A session has one
// launch at a time, so a GPU gets more of them if kernels are launched while another waits.
#pragma once

#include "standin/cudart/runtime.h"

typedef struct GpuSession {
    Session *session;
    unsigned number; // among those of its GPU
    bool is_busy;    // with a launch that runs without the lock
    struct GpuSession *next;
} GpuSession;

GpuSession *sessions_first(int gpu);
GpuSession *sessions_free(int gpu); // the first that is not busy
void sessions_profile(Arena *arena, bool with_variants, Profile *profile); // adds them all
