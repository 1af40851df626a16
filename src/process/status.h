// How each process of the user's program reports back to warplint. It leaves two files in a shared
// folder: its profile, and a small status that it keeps mapped in memory, and that therefore
// survives any death of the process.
#pragma once

#include "process/rank.h"
#include "support/array.h"
#include "support/error.h"

#include <stdatomic.h>
#include <stdint.h>

// How far a process has come with its launches.
typedef struct LaunchProgress {
    double seconds; // spent in those that have ended
    // The latest.
    double began; // by process_clock
    uint64_t blocks;
    _Atomic uint64_t blocks_done;
} LaunchProgress;

// Why --skim ended a process: it seemed to wait for results to converge, or to spin on a flag.
typedef enum SkimEnding { SKIM_NOT_ENDED, SKIM_ENDLESS, SKIM_STUCK } SkimEnding;

// What --skim has done to a process.
typedef struct SkimStatus {
    bool has_left_out;    // some work, so its results may be wrong
    bool has_misled_host; // whose code may have read such results
    bool may_have_shown;  // any results since, so that it may have failed for that reason
    SkimEnding ending;
} SkimStatus;

// What one process says about itself.
typedef struct ProcessStatus {
    _Atomic uint64_t launches; // begun so far
    uint64_t saved_launches;   // in the profile on disk: fewer, if the process was killed outright
    int32_t pid;
    int32_t signal;     // that ended it, if the stand-in saw that; else 0
    bool finished;      // it saved its profile on the way out, after `exit` or a signal
    bool stopped_early; // by max_launches
    bool in_kernel;     // the launch below had not returned
    Rank rank;
    LaunchProgress progress;
    SkimStatus skim;
    char program[64];
    char kernel[192]; // the readable name of the latest launch
    char site[256];   // of that launch, as "file:line" in the host code, if known
    // The first thing that was unsupported (EXIT_CANNOT, which ends the process) or the first
    // kernel fault (EXIT_PROGRAM, which the program gets as an error code). EXIT_DONE if there was
    // neither. The stand-in prints nothing itself.
    Error problem;
    // The first launch that CUDA's rules refused. It is worth a warning, but is no failure.
    char remark[512];
    char aside[512]; // the first launch of an empty grid, which leaves no work unanalysed
} ProcessStatus;

// The name of this process's executable file. argv[0] will not do: it may be any text, even a
// secret.
const char *status_program_name(Arena *arena);
// For a loaded library: creates this process's status file, and gives the path for its profile. If
// it cannot, it raises the alarm (alarm.h).
ProcessStatus *status_create(Arena *arena, const char *folder, const char **profile_path,
                             Error *error);

typedef struct ProcessRecord {
    ProcessStatus status;
    const char *profile_path; // null if the process has saved none
} ProcessRecord;

typedef ARRAY(ProcessRecord) ProcessRecords;

// For warplint: every process that has used CUDA so far, oldest first. Cheap enough to call for a
// progress line. To end a run early, send SIGTERM or SIGINT and allow a few seconds: a stand-in
// then stops its kernel, saves its profile and dies of that signal.
ProcessRecords status_collect(Arena *arena, const char *folder);
