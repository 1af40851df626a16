// `warplint tune`: runs a program once to capture its launches, and then replays the slowest with
// other shapes, limits and build options, keeping what is both right and measurably better.
//
// For each kernel, space.h lists what can be changed, and search.h picks the variants to try.
// kernel.h has each of them built (workshop.h), estimated (forecast.h) and run (gpu/replay.h).
// advice.h says how to get the winner.
#pragma once

#include "fix/workspace.h"
#include "run/run.h"
#include "tune/search.h"

typedef struct TuneRequest {
    RunRequest run;     // with one device or none
    Strings parameters; // "TILE=8,16,32"
    bool for_energy, exhaustive, unsafe;
    double tolerance; // see support/tolerance.h
    double budget;    // seconds, for all kernels, after the program has run
} TuneRequest;

typedef struct TuneFigures {
    Dim3 grid, block;
    uint32_t dynamic_shared, registers;
    Summary us;
    double joules; // a launch; 0 if the card has no energy counter
    double gbps;   // estimated DRAM traffic over the measured time; 0 if unknown
} TuneFigures;

typedef struct TuneAttempt {
    const char *changes; // in words
    Outcome outcome;
    const char *reason;
    double estimated_us, cost;
} TuneAttempt;

typedef struct TunedKernel {
    const char *symbol, *name;
    const char *file; // of the launch, or null
    uint32_t line;
    uint64_t launches;
    double share;        // of the program's time in kernels
    const char *problem; // why it could not be tuned, or null

    TuneFigures before, after;
    bool improved;     // by more than the noise; if not, `after` is `before`
    double gain;       // how many times better, in time or in energy
    double difference; // the largest from the original's results
    Strings changes;   // in words
    Strings flags;     // for nvcc
    Strings by_hand;   // what neither the flags nor the patch do
    Patch patch;       // its text is null if there is none

    Strings idle_macros; // macros of --param whose values all gave the same code and launch
    uint64_t variants;   // in the whole space
    uint64_t trials;
    double seconds;
    bool cut_short;
    ARRAY(TuneAttempt) attempts;
} TunedKernel;

typedef struct TuneResult {
    const char *card, *device;
    double peak_gbps;
    bool for_energy;
    ARRAY(TunedKernel) kernels; // slowest first
    Strings remarks;
    Error failure; // what to end with, after reporting; its code is EXIT_DONE if nothing
} TuneResult;

// Fails if there is nothing to report.
bool tune_program(Arena *arena, const TuneRequest *request, TuneResult *result, Error *error);
