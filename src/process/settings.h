// The settings that warplint passes down to the libraries it loads into the user's program. They
// travel in environment variables, so they reach every process of a `make test` or an `mpirun`.
// The processes answer through status.h.
#pragma once

#include "support/array.h"
#include "support/error.h"

#include <stdint.h>

// A new setting is a field here and a row in settings.c. Zero or null means the default.
typedef struct RunSettings {
    const char *folder;         // absolute: where each process leaves its files
    const char *alarm;          // the key of alarm.h, for a process that cannot write there
    const char *device;         // a device's name, or the absolute path of its file
    const char *kernel_pattern; // analyse only the kernels that match
    const char *results_folder; // absolute: where to record what each launch writes
    uint64_t jobs;              // workers in each process
    uint64_t device_count;      // how many GPUs the program sees
    uint64_t max_launches;      // a process ends, with status 0, when it would make one more
    bool cold_caches;
    bool fast;
    bool skim;
    bool no_reuse; // run every launch, even one that repeats another
    // For the tracer on a real GPU.
    const char *capture_folder; // absolute: where to store captures; null for none
    const char *cupti_folders;  // more places to look for CUPTI, between colons
    const char *evict_cubin;    // the kernel that empties L2, for cold caches
    uint64_t max_captures;      // a process ends, with status 0, once it has made this many
} RunSettings;

// Appends "NAME=value" for every setting, the empty ones too, so that none is inherited.
void settings_export(Arena *arena, const RunSettings *settings, Strings *variables);
// Fails if the process was not started by warplint.
bool settings_import(Arena *arena, RunSettings *settings, Error *error);
