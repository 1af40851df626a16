// `warplint fix`: tries the repair of each finding in a scratch copy of the sources, keeps those
// that prove right and faster, and starts again from the new findings until nothing more helps.
//
// For one finding, repairers.h proposes edits, workspace.h makes them in the copy, trial.h builds
// and runs that, proof/proof.h compares the run with the original's, and gain.h says whether it is
// faster.
#pragma once

#include "fix/gain.h"
#include "fix/workspace.h"
#include "run/run.h"

typedef struct FixRequest {
    RunRequest run;   // with sources, one device and no kernel pattern
    bool unsafe;      // repairs that need an assumption are tried too, and may change rounding
    double tolerance; // how far results may then differ; see support/tolerance.h
    bool on_gpu;      // gains are measured on the GPU, and not estimated
    // Yields false for a finding that is to be left alone.
    bool (*wants)(const void *context, const Finding *finding);
    const void *context;
} FixRequest;

// What became of one repair.
typedef struct FixOutcome {
    const struct Rule *rule;
    const char *kernel; // its readable name, or null
    const char *file;   // null if unknown
    uint32_t line;
    const char *description;
    const char *rejection;  // why it was not kept; null if it was
    const char *by_hand;    // what to do about a repair that was refused; else null
    const char *assumption; // what `--unsafe` accepted for it, or null
    FixGain gain;           // zero if it did not get as far as being timed
    bool identical;         // every launch wrote the same bits
    double difference;      // if not, the largest difference from the original program's
    bool sampled;           // `difference` rests on a sample of the values
} FixOutcome;

typedef struct FixResult {
    Workspace workspace; // holds the repaired text
    const char *device;
    bool measured;
    ARRAY(FixOutcome) outcomes;
    uint64_t launches;
    FixGain kernels;      // the estimated time of all kernels, before and after all repairs
    size_t warnings_left; // after the last repair
    Error interruption;   // why the search ended early; its code is EXIT_DONE if it did not
} FixResult;

// The caller closes the result's workspace, even if this fails.
bool fix_search(Arena *arena, const FixRequest *request, FixResult *result, Error *error);
