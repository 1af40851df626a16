// What a host program's file says about how it uses CUDA, read before it is run.
#pragma once

#include "support/array.h"
#include "support/error.h"

typedef struct Executable {
    bool is_elf;          // all else is empty for a script
    bool has_device_code; // its libraries may have more
    bool has_ptx;
    bool has_static_runtime;  // which no stand-in can replace
    unsigned runtime_version; // 13 if it needs libcudart.so.13; 0 if it needs none
    Strings libraries;        // that it names, such as "libcublas.so.13"
} Executable;

bool executable_inspect(Arena *arena, const char *path, Executable *executable, Error *error);
// Fails, saying how to rebuild it, if the program's kernels cannot be run on the CPU.
bool executable_check(const char *path, const Executable *executable, Error *error);
