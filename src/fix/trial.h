// One build and run of the workspace's copy, and the proof that one such trial may replace another.
#pragma once

#include "fix/fix.h"
#include "observe/writes.h"
#include "run/record.h"

// What all trials of a search share.
typedef struct Bench {
    const FixRequest *request;
    Workspace *workspace;
    const Device *device;
    Progress progress;
    RunSettings settings;
    const char *input;
    double time_limit;
    unsigned trials;
    Error failure; // of warplint's own, after which nothing more may run; or its code is EXIT_DONE
} Bench;

// A trial owns its memory and its record of writes, which can be large.
typedef struct Trial {
    Arena arena;
    const Program *program;
    const char *writes;  // the folder of what its launches wrote
    const char *sandbox; // and of the files that it wrote (process/sandbox.h)
    RecordedRun recording;
    Findings findings;
} Trial;

// Fails if the copy does not build, or its run does not end well. Free the trial in any case.
bool trial_run(Bench *bench, const char *activity, Trial *trial, Error *error);
void trial_free(Trial *trial);

// For text of the compiler's or the program's, which may repeat words of the command line.
const char *trial_hide_secrets(Arena *arena, const Program *program, const char *text);

// Fails unless each launch wrote what it did in `original`, to within `tolerance`, and the program
// printed the same words.
bool trial_compare(Arena *arena, const Trial *original, const Trial *trial, double tolerance,
                   WritesDifference *difference, Error *error);
// The estimated gain for what a finding of `before` is about. Fails if anything else got slower.
bool trial_estimate(const Bench *bench, const Trial *before, const Trial *after,
                    const Finding *finding, FixGain *gain, Error *error);
// The same by measurement, of the kept text against a proposal, which is left in the copy.
bool trial_measure(Arena *arena, Bench *bench, const Proposal *proposal, const Finding *finding,
                   FixGain *gain, Error *error);
