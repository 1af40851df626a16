// Effort is what it costs warplint to run something, worked out from counts alone, so that every
// run of a program makes the same choices. One unit is roughly a nanosecond of one core.
#pragma once

#include "exec/exec.h"
#include "ptx/origins.h"

// What a process has spent. It cannot know how many launches are yet to come, so each is allowed
// less as the sum grows, and the sum grows ever more slowly.
typedef struct EffortBudget {
    double spent;
    double on_repeats;  // launches that ran only to keep the program's data right
    double fresh_bytes; // of memory that launches were the first to write, and that now takes RAM
} EffortBudget;

// What one launch may cost.
typedef struct Allowance {
    double sample;      // if only some blocks run
    double whole;       // it runs whole if that costs no more than this
    double fresh_bytes; // and takes no more RAM than this
    double block;       // a block that costs more is cut short
} Allowance;

// `runs` is how many launches like this one have run already.
Allowance effort_allowance(const EffortBudget *budget, uint64_t runs);
// Whether a launch that has nothing new to show can still run whole, for the sake of its results.
// If it `changes_nothing`, that only keeps the figures exact, and is worth less.
bool effort_affords_repeat(const EffortBudget *budget, double effort, bool changes_nothing);
// Whether there is RAM for it. A sample is always allowed a little, but that would add up.
bool effort_affords_ram(const EffortBudget *budget, double fresh_bytes);
// Whether so much is spent that only the first launch of each kind is to run.
bool effort_is_exhausted(const EffortBudget *budget);

// What one warp's run of each instruction costs, by listing index.
const float *effort_weights(Arena *arena, const PtxListing *listing, const PtxOrigins *origins);
// What a warp's instruction costs on top of that, if so many warps run in step.
double effort_of_dispatch(uint32_t team);
double effort_of_counts(const float *weights, const ExecCount *counts, size_t count, uint32_t team);
double effort_of_touching(double bytes);      // for the first time, in dense pages
double effort_of_launch(size_t instructions); // however few of them run
