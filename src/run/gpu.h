// Runs a program on the real GPU, under the tracer (gpu/loaded/tracer.h), and reads its traces.
// `run --gpu`, `fix --gpu` and `tune` are built on this.
#pragma once

#include "gpu/card.h"
#include "gpu/statistics.h"
#include "gpu/trace.h"
#include "run/record.h"
#include "run/run.h"

typedef ARRAY(Trace) Traces; // one for each process

typedef struct Gpu {
    Arena *arena;
    CardFacts facts;
    const Device *device; // the device file that models the card
    const char *remark;   // for the user, if that file is not the card's own; or null
    const char *folder;   // for builds and captures
    Progress progress;
} Gpu;

// `devices` has the name or file that the user chose, if any. With no GPU or driver, it fails with
// one line that says so.
bool gpu_open(Arena *arena, const Strings *devices, Gpu *gpu, Error *error);
void gpu_close(Gpu *gpu);
Build gpu_build(const Gpu *gpu); // how to build a program for it

// How much a run records. Each level includes those before it.
typedef enum GpuDepth {
    GPU_TIMES,
    GPU_CAPTURES, // of the kernels that the settings' pattern matches
    GPU_COUNTERS, // only this fills the recording's profile
} GpuDepth;

// Captures last until gpu_close. Fails only if nothing could be run.
bool gpu_record(Gpu *gpu, RecordRequest request, GpuDepth depth, RecordedRun *recording,
                Traces *traces, Error *error);

// The name by which to match a kernel in another build. Its symbol may differ there: in a template
// argument, or in the name that nvcc gives to an anonymous namespace.
const char *gpu_kernel_name(Arena *arena, const char *symbol);
