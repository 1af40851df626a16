// The main job: build a program if need be, run it on the CPU once for each device, and apply the
// rules to what it did.
#pragma once

#include "run/program.h"
#include "run/record.h"
#include "run/result.h"

typedef struct RunRequest {
    Program program;
    Strings devices;      // names or files
    RunSettings settings; // but for its folder and device
    double time_limit;    // seconds for each run of the program; 0 for none
} RunRequest;

// Fails if the program never started. If it ended badly, the analysis is incomplete and says why.
bool run_analyse(Arena *arena, const RunRequest *request, Analysis *analysis, Error *error);

// After the user's own run of a program that was prepared in `folder`: notes the launches that did
// not run, and moves the files that it wrote beside itself to where they belong.
void run_gather(Arena *arena, const Program *program, const char *folder,
                const Recording *recording, Analysis *analysis);

// How RunSettings names a device that the user named so, for a program that may change its folder.
const char *run_device_setting(Arena *arena, const char *name);
