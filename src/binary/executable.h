// Inspects a host program's file before it is run, to learn whether and how it uses CUDA.
#pragma once

#include "support/arena.h"
#include "support/error.h"

// All zero for a script.
typedef struct Executable {
    bool has_device_code; // in the file itself; its libraries may have more
    bool has_ptx;
    bool has_static_runtime;  // libcudart is linked in, so no stand-in can replace it
    bool is_self_contained;   // it needs only libc, and calls nothing that starts or loads code
    unsigned runtime_version; // 13 if it needs libcudart.so.13; 0 if it needs none
} Executable;

bool executable_inspect(Arena *arena, const char *path, Executable *executable, Error *error);
// Fails, saying how to rebuild it, if the program's kernels cannot be run on the CPU.
bool executable_check(const char *path, const Executable *executable, Error *error);
