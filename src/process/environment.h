// How `warplint run` and the libraries it loads into a program talk to each other. Settings travel
// down in environment variables, so they reach every process of a `make test` or an `mpirun`.
// Each process answers in a shared folder, with a profile and with a small status file that it
// keeps mapped in memory. The status therefore survives any death of the process.
#pragma once

#include "support/array.h"
#include "support/error.h"

#include <stdatomic.h>
#include <stdint.h>

// What the libraries in loaded/ read. They are too small to hold the code that reads the settings.
#define ENVIRONMENT_KEPT "WARPLINT_KEPT" // "NAME=item:NAME=item": what each list must go on holding
#define ENVIRONMENT_ARCHITECTURE "WARPLINT_ARCHITECTURE"     // "90": what `native` means to nvcc
#define ENVIRONMENT_RUNTIME_FOLDER "WARPLINT_RUNTIME_FOLDER" // where NVIDIA's libcudart is
#define ENVIRONMENT_MIRROR "/warplint-mirror" // in a built program's path, before its real place

// A new setting is a field here and a row in environment.c. Zero or null means the default.
typedef struct RunSettings {
    const char *folder;         // absolute: where each process leaves its files
    const char *alarm;          // the key of alarm.h, for a process that cannot
    const char *device;         // a device's name, or the absolute path of its file
    const char *kernel_pattern; // analyse only the kernels that match
    const char *results_folder; // absolute: where to record what each launch writes
    uint64_t jobs;              // workers in each process
    uint64_t device_count;      // how many GPUs the program sees
    uint64_t max_launches;      // a process ends, with status 0, in place of one launch more
    bool cold_caches;
    bool fast;
    // For the tracer on a real GPU.
    const char *capture_folder; // absolute: where to store captures; null for none
    const char *cupti_folders;  // more places to look for CUPTI, between colons
    const char *evict_cubin;    // the kernel that empties L2, for cold caches
    uint64_t max_captures;      // a process ends, with status 0, once it has made this many
} RunSettings;

// Appends "NAME=value" for every setting, the empty ones too, so that none is inherited.
void environment_export(Arena *arena, const RunSettings *settings, Strings *variables);
// The same, and what makes a program load the stand-in libraries in the folder `libraries`.
void environment_export_stand_in(Arena *arena, const RunSettings *settings, const char *libraries,
                                 Strings *variables);
// What makes these variables reach even a process that is started with an environment of its own.
// environment_export_stand_in includes it.
void environment_follow(Arena *arena, const char *libraries, Strings *variables);
// Puts an item first in a list between colons, such as LD_PRELOAD.
void environment_prepend(Arena *arena, Strings *variables, const char *name, const char *item);
// Fails if the process was not started by warplint.
bool environment_import(Arena *arena, RunSettings *settings, Error *error);

// What one process says about itself.
typedef struct ProcessStatus {
    _Atomic uint64_t launches; // begun so far
    uint64_t saved_launches;   // in the profile on disk: fewer, if the process was killed outright
    int32_t pid;
    int32_t signal;     // that ended it, if the stand-in saw that; else 0
    bool finished;      // it saved its profile on the way out, after `exit` or a signal
    bool stopped_early; // by max_launches
    bool in_kernel;     // the launch below had not returned
    char program[64];
    char kernel[192]; // the readable name of the latest launch
    char site[256];   // and its "file:line" in the host code, if known
    // EXIT_DONE if there was none; else the first unsupported thing (EXIT_CANNOT, which ends the
    // process) or kernel fault (EXIT_PROGRAM, which the program gets as an error code). The
    // stand-in prints nothing itself.
    Error problem;
    char remark[512]; // worth a warning, but no failure: the first launch that CUDA's rules refused
    char aside[512];  // the same for the first with an empty grid, which leaves no work unanalysed
} ProcessStatus;

// The name of this process's file. Its argv[0] may be any text, even a secret.
const char *environment_program(Arena *arena);
// For a loaded library: creates this process's status file, and names its profile. If it
// cannot, warplint hears of that.
ProcessStatus *environment_join(Arena *arena, const char *folder, const char **profile_path,
                                Error *error);

typedef struct ProcessRecord {
    ProcessStatus status;
    const char *profile_path; // null if the process has saved none
} ProcessRecord;

typedef ARRAY(ProcessRecord) ProcessRecords;

// For `run`: every process that has used CUDA so far, oldest first. Cheap enough to call for a
// progress line. To end a run early, send SIGTERM or SIGINT and allow a few seconds: a stand-in
// then stops its kernel, saves its profile and dies of that signal.
ProcessRecords environment_collect(Arena *arena, const char *folder);
