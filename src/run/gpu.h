// Runs a program on the real GPU, under the tracer: to analyse it, to tune it, or to time it.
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
    const Device *device; // that models the card
    const char *remark;   // if that is not the card's own, or null
    const char *folder;   // for builds and captures
    Progress progress;
} Gpu;

// `devices` has the name or file that the user chose, if any. With no GPU or driver, it fails with
// one line that says so.
bool gpu_open(Arena *arena, const Strings *devices, Gpu *gpu, Error *error);
void gpu_close(Gpu *gpu);
Build gpu_build(const Gpu *gpu); // how to build a program for it

typedef enum GpuDepth {
    GPU_TIMES,
    GPU_CAPTURES, // as well, for the kernels that the settings' pattern matches
    GPU_COUNTERS, // as well; only this fills the recording's profile
} GpuDepth;

// Captures last until gpu_close. Fails only if nothing could be run.
bool gpu_record(Gpu *gpu, RecordRequest request, GpuDepth depth, Recording *recording,
                Traces *traces, Error *error);

// What to match a kernel by in another build. Its symbol may differ there: in a template argument,
// or in the name that nvcc gives to an anonymous namespace.
const char *gpu_kernel_name(Arena *arena, const char *symbol);

// `run --gpu`.
bool gpu_analyse(Arena *arena, const RunRequest *request, Analysis *analysis, Error *error);

// Runs two builds of a program in turn, several times, and compares their time on the GPU in
// microseconds: that of the kernel with this symbol or, for null, of all kernels and copies.
bool gpu_contrast(Arena *arena, const ProcessRequest *before, const ProcessRequest *after,
                  const char *kernel, Contrast *contrast, Error *error);
