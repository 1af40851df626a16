// Compiles the user's sources, to a program or to PTX, with their flags and those that warplint
// needs. Results are cached, and made again when anything that went into them changes. A failure
// carries the compiler's own message.
#pragma once

#include "binary/fatbin.h"

typedef struct Build {
    Strings sources;
    Strings flags;         // the user's, one argument each: see flags_split
    unsigned architecture; // of the device
    const char *folder;    // where the compiler runs; null for the current one
    bool for_gpu;          // link the real runtime statically, as nvcc does by default
    Strings *inputs;       // if not null, receives the user's files that the compiler read
    bool uncached;         // the sources are a scratch copy, so the result is not worth keeping
    bool (*tick)(void *context, double seconds); // while the compiler runs: see ProcessRequest
    void *context;
} Build;

// Writes a program to `output`, with the shared runtime, line tables for host and device, PTX, and
// machine code for the device. If the flags name architectures, those are built, with PTX added.
bool build_program(Arena *arena, const Build *build, const char *output, Error *error);
// The device code of one CUDA source, with no host compilation. It has PTX and no cubin.
bool build_cuda_ptx(Arena *arena, const Build *build, DeviceCode *code, Error *error);
// The device code of one OpenCL C source; the flags go to clang. `ir`, if not null, receives the
// LLVM IR, which alone has the parameters' names, types and address spaces.
bool build_opencl_ptx(Arena *arena, const Build *build, DeviceCode *code, const char **ir,
                      Error *error);
