// Finds a launch that a kernel survives, by trying plans on a few blocks, and records a sample.
#pragma once

#include "analysis/session.h"
#include "check/plan.h"

typedef struct Launcher {
    Session *session;
    SessionModule *module;
    SessionKernel *kernel;
    Memory *memory;
    double deadline; // by process_clock; 0 for none
} Launcher;

// `plan` gets what was run or, on failure, what was tried first.
bool launch_kernel(Arena *arena, const Launcher *launcher, const Subject *subject, Plan *plan,
                   Error *error);
// A plan as a launch comment would state it: "grid=64x64 block=32x8 n=4096". It holds only what
// was not stated, and may be empty.
const char *launch_assumed(Arena *arena, const Subject *subject, const Plan *plan);
// "`in` (64 MiB of random floats), `next` (64 MiB of rising indices)", or empty if it read no
// made-up data.
const char *launch_made_up(Arena *arena, const Plan *plan);
