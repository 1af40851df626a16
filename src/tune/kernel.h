// Tunes one captured launch: searches its variants, and records the best.
#pragma once

#include "tune/tune.h"
#include "tune/workshop.h"

typedef struct KernelJob {
    const TuneRequest *request;
    Macros macros;
    Bytes helpers; // CARD_REPLAY_KERNELS, compiled
    const TraceShape *shape;
    double budget; // seconds
} KernelJob;

bool kernel_tune(Workshop *workshop, const KernelJob *job, TunedKernel *tuned, Error *error);
