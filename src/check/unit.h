// A unit is one file to check, with the device code that is made of it.
#pragma once

#include "binary/fatbin.h"
#include "check/statement.h"
#include "ptx/ptx.h"
#include "toolchain/build.h"

typedef enum Language { LANGUAGE_CUDA, LANGUAGE_OPENCL, LANGUAGE_PTX, LANGUAGE_CUBIN } Language;

typedef struct CheckUnit {
    const char *path;
    const char *folder; // where its compiler runs; null for here
    Strings flags;
    Language language;
    Strings instantiations;

    // Filled by units_build.
    bool is_built;
    Error error;       // why it is not built
    DeviceCode code;   // a cubin has no PTX
    Strings undefined; // functions that it calls and does not define; each got a body that traps
    const char *ir;    // for OpenCL that has reqd_work_group_size, which the PTX leaves out
} CheckUnit;

typedef ARRAY(CheckUnit) CheckUnits;

// Adds a file, whose language is told by the ending of its name.
bool unit_add_file(Arena *arena, CheckUnits *units, const char *path, const Strings *flags,
                   Error *error);
// Adds the CUDA files of a compilation database, each with its own flags and then `flags`.
bool unit_add_project(Arena *arena, CheckUnits *units, const char *path, const Strings *flags,
                      Error *error);

// Builds and assembles them all, `jobs` at a time. One that fails does not stop the others. `how`
// gives the architecture, and may have a `tick` if there is just one unit.
void units_build(Arena *arena, CheckUnits *units, Build how, unsigned jobs);
