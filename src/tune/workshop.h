// Makes variants of one captured launch ready to run. Each step is done once for all the variants
// that share it, and the steps of a batch run side by side.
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
    ARRAY(struct Step *) all_steps;
} Workshop;

typedef struct Product {
    Changes changes;
    const char *failure;    // or null, and then the rest is there
    const Capture *capture; // the workshop's, unless macros were changed
    const PtxListing *listing;
    KernelResources resources;
    ReplayLaunch launch;
    uint64_t identity;
} Product;

// Fills products that have their changes.
void workshop_make(Workshop *workshop, Product *const *products, size_t count);
void workshop_close(Workshop *workshop);
