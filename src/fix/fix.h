// `warplint fix`: tries the repair of each finding in a scratch copy, keeps those that prove right
// and faster, and starts again from the new findings until nothing more helps.
#pragma once

#include "fix/workspace.h"
#include "process/process.h"
#include "run/run.h"

// The time of what a repair touches: a kernel's launches, or the calls that a host finding is
// about.
typedef struct FixGain {
    double before_us, after_us;
} FixGain;

static inline double fix_speedup(FixGain gain)
{
    return gain.after_us > 0 ? gain.before_us / gain.after_us : 1;
}

// Times two builds of the program on a GPU: the kernel with this symbol, or the whole of it if that
// is null. Fails, with the reason, if the second is not faster beyond the noise.
typedef bool FixMeasure(Arena *arena, const ProcessRequest *before, const ProcessRequest *after,
                        const char *kernel, FixGain *gain, Error *error);

typedef struct FixRequest {
    RunRequest run; // with sources, one device and no kernel pattern
    bool unsafe;
    double tolerance;                                           // relative, when unsafe
    bool (*wants)(const void *context, const Finding *finding); // false leaves a finding alone
    const void *context;
    FixMeasure *measure; // null to judge by the estimate
} FixRequest;

// What became of one repair.
typedef struct FixOutcome {
    RuleId rule;
    const char *kernel; // its readable name, or null
    const char *file;   // null if unknown
    uint32_t line;
    const char *description;
    const char *rejection;  // why it was not kept; null if it was
    const char *by_hand;    // what to do about a repair that was refused; else null
    const char *assumption; // what `--unsafe` accepted for it, or null
    FixGain gain;           // zero if it did not get as far as being timed
    bool identical;         // every launch wrote the same bits
    double difference;      // otherwise, the largest from the original program
    bool sampled;           // which rests on a sample of the values
} FixOutcome;

typedef struct FixResult {
    Workspace workspace; // holds the repaired text
    const char *device;
    bool measured;
    ARRAY(FixOutcome) outcomes;
    uint64_t launches;
    FixGain kernels;      // estimated, for all of them, over all repairs
    size_t warnings_left; // after the last repair
    Error interruption;   // why the search ended early; its code is EXIT_DONE if it did not
} FixResult;

// The caller closes the result's workspace, even if this fails.
bool fix_search(Arena *arena, const FixRequest *request, FixResult *result, Error *error);

// The patch that makes these findings' repairs, with no proof. See repair_propose for what a
// finding needs.
bool fix_patch(Arena *arena, const Program *program, unsigned architecture,
               const Findings *findings, Patch *patch, Error *error);
