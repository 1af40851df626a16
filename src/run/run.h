// `warplint run`: builds a program if need be, runs it on the CPU once for each device, and applies
// the rules to what it did.
#pragma once

#include "run/program.h"
#include "run/record.h"
#include "run/result.h"

typedef struct RunRequest {
    Program program;
    Strings devices;      // names or files
    RunSettings settings; // its `folder` and `device` are set here
    double time_limit;    // seconds for each run of the program; 0 for none
    bool has_model_clock; // see process/model_clock.h
} RunRequest;

// Fails if the program never started. If it ended badly, the analysis is incomplete and says why.
bool run_analyse(Arena *arena, const RunRequest *request, Analysis *analysis, Error *error);

// Call this after the user's own run of a program that was prepared in `folder`. It adds the run's
// gaps and remarks to the analysis, and moves the files that the program wrote beside itself to
// where they belong.
void run_gather(Arena *arena, const Program *program, const char *folder,
                const RecordedRun *recording, Analysis *analysis);

// The device's name as RunSettings needs it: a file's path is made absolute, since the program may
// change its folder.
const char *run_device_setting(Arena *arena, const char *name);
