// One file to check, and the device code that is made of it.
#pragma once

#include "binary/fatbin.h"
#include "check/statement.h"
#include "ptx/ptx.h"

typedef enum Language { LANGUAGE_CUDA, LANGUAGE_OPENCL, LANGUAGE_PTX, LANGUAGE_CUBIN } Language;

typedef struct Unit {
    const char *path;
    const char *folder; // where its compiler runs; null for here
    Strings flags;
    Language language;
    Strings instantiations;

    // Filled by units_build.
    bool is_built;
    Error error;       // if it is not
    DeviceCode code;   // a cubin has no PTX
    Strings undefined; // functions that it calls and does not define; each got a body that traps
    const char *ir;    // for OpenCL that has reqd_work_group_size, which the PTX leaves out
} Unit;

typedef ARRAY(Unit) Units;

// By the name's ending.
bool unit_add_file(Arena *arena, Units *units, const char *path, const Strings *flags,
                   Error *error);
// The CUDA files of a compilation database, each with its own flags and then `flags`.
bool unit_add_project(Arena *arena, Units *units, const char *path, const Strings *flags,
                      Error *error);

// Builds and assembles them all, `jobs` at a time. One that fails does not stop the others.
void units_build(Arena *arena, Units *units, unsigned architecture, unsigned jobs);
