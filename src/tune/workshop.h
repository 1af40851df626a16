// The workshop builds variants of one captured launch, ready to run. Each step is done once for all
// the variants that share it, and the steps of a batch run side by side.
#pragma once

#include "gpu/replay.h"
#include "run/gpu.h"
#include "tune/space.h"

typedef struct Workshop {
    Arena *arena;
    Gpu *gpu;
    const Program *program;
    RecordRequest record; // how the program was run
    const Capture *capture;
    size_t capture_number; // among the whole captures of kernels of its name, from 1
    const char *folder;    // for builds
    Replay *replay;        // rests while the program runs; may be null
    size_t jobs;
    double deadline; // by process_clock: after it, the program is not built or run for new macros
    Map steps;
    ARRAY(struct VariantStep *) all_steps;
} Workshop;

typedef struct BuiltVariant {
    Changes changes;
    const char *failure;    // why it could not be built; if null, the rest is filled in
    const Capture *capture; // the workshop's, unless macros were changed
    const PtxListing *listing;
    KernelResources resources;
    ReplayLaunch launch;
    uint64_t identity;
} BuiltVariant;

// Builds variants, of which only `changes` is filled in so far.
void workshop_make(Workshop *workshop, BuiltVariant *const *variants, size_t count);
void workshop_close(Workshop *workshop);
