// Records one run of a command: starts it with warplint's libraries loaded into each of its
// processes, and gathers the profiles that those leave behind.
#pragma once

#include "process/child.h"
#include "process/progress.h"
#include "process/settings.h"
#include "profile/profile.h"

typedef struct RecordRequest {
    ProcessRequest process; // its `tick`, `linger` and `sweep` are set here
    RunSettings settings;   // its `folder` is made and removed here
    // Adds the variables that load the libraries (process/preload.h). Null for the stand-ins.
    void (*preload)(Arena *arena, const char *libraries, Strings *variables);
    // Makes a profile of the file that a process left. Null for profile_load.
    bool (*load)(void *context, const char *path, Profile *profile, Error *error);
    void *context;
    Progress *progress;
    const char *activity; // for the progress line: "running on h100"
    bool has_model_clock; // only with the stand-ins
    bool suggests_skim;   // in that line, if the run is going to be long
    bool is_trial;        // its writes go to a private copy (process/sandbox.h)
    // A new folder in which a trial's copy is left for the caller. If null, it is thrown away.
    const char *sandbox;
} RecordRequest;

typedef struct RecordedRun {
    ProcessResult process;
    Profile *profile;  // of all processes, merged; it may be empty
    size_t processes;  // that used CUDA
    uint64_t launches; // begun in them
    // Whether it ended before its time, and why. The code is EXIT_DONE after `max_launches`.
    bool incomplete;
    Error reason;
    bool is_skimmed; // --skim left some of the work out
    Strings gaps;    // work that went unanalysed, though nothing failed
    Strings remarks; // worth a warning, but no gap
} RecordedRun;

// Fails only if nothing could be run, or a trial's sandbox failed.
bool record_run(Arena *arena, const RecordRequest *request, RecordedRun *recording, Error *error);
