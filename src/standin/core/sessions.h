// The analysis sessions of each GPU. A session runs launches and keeps their profile. It runs one
// at a time, so a GPU gets another if a kernel is launched while an earlier one still waits.
#pragma once

#include "analysis/session.h"

typedef struct GpuSession {
    Session *session;
    unsigned number; // among those of its GPU
    bool is_busy;    // with a launch that runs without the lock
    struct GpuSession *next;
} GpuSession;

void sessions_start(void); // makes the first of GPU 0, and with it the observers
GpuSession *sessions_first(int gpu);
GpuSession *sessions_idle(int gpu); // the first that is not busy
// Adds the launches of every session to the profile.
void sessions_profile(Arena *arena, bool with_variants, Profile *profile);
