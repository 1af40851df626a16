// A trial is one build and run of a program whose source may have been changed. It is built from
// the workspace's copy, and runs on the CPU with its writes to files sent to a private folder.
#pragma once

#include "fix/proof/proof.h"
#include "fix/workspace.h"
#include "process/child.h"
#include "rules/finding.h"
#include "run/record.h"

// What all trials of one program share.
typedef struct TrialRunner {
    const Program *program; // as the user gave it
    Workspace *workspace;
    const Device *device;
    Progress progress;
    RunSettings settings;
    const char *input; // the file that every run gets as its standard input
    double time_limit;
    unsigned trials; // started so far
    Error failure;   // warplint's own, after which nothing more may run; else its code is EXIT_DONE
} TrialRunner;

// A trial owns its memory and its record of writes, which can be large.
typedef struct Trial {
    Arena arena;
    const Program *program;
    const char *writes;  // the folder with the record of what its launches wrote
    const char *sandbox; // the folder with the files that it wrote (process/sandbox.h)
    RecordedRun recording;
    Findings findings;
} Trial;

// Runs what the workspace's copy holds, showing `activity` meanwhile. Fails if that does not build,
// or its run does not end well. Free the trial in any case.
bool trial_run(TrialRunner *runner, const char *activity, Trial *trial, Error *error);
void trial_free(Trial *trial);
Evidence trial_evidence(const Trial *trial);

// Builds what the copy holds for a real GPU, in the workspace's folder `name`, and does not run it.
bool trial_build_for_gpu(Arena *arena, const TrialRunner *runner, const char *name,
                         ProcessRequest *process, Error *error);
