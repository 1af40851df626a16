// The settings of an analysed run, which its sessions and its observers share.
#pragma once

#include "device/device.h"
#include "exec/memory.h"
#include "profile/events.h"

// Whatever these point to must outlive the session, except for `kernel_pattern`, which is copied.
typedef struct SessionSettings {
    const Device *device;
    Memory *memory;
    unsigned jobs;              // workers; 0 asks for every core, and observers get the real number
    const char *kernel_pattern; // see name_patterns.h; other kernels run, but are not analysed
    const char *results_folder; // where to record what each launch writes, or null
    bool cold_caches;           // L2 is emptied before each launch
    bool fast;                  // count a sample of the blocks, and of repeated launches
    bool reuses;                // a launch that repeats another on the same input is not run
    bool skims;                 // run only a sample of the blocks and launches: see analysis/skim/
    // For reuse: the host may write to any buffer unannounced, as MPI does to those it is given.
    bool is_memory_exposed;
    // For reuse: whether no code of the program's can run during a launch. Null means never.
    bool (*is_host_still)(void);
    // The log of the program's calls, and the arena that it grows in. Null if launches come from no
    // running program, as in `check` and in the samples of `run --gpu`.
    EventLog *log;
    Arena *log_arena;
} SessionSettings;
