// What the compiler would work out for itself, were some arguments or the block's size constants:
// which short loops unroll in full, and which values it then knows.
#pragma once

#include "rules/kernel/shared/locals.h"

typedef struct Constants {
    uint64_t arguments; // a bit for each of the first 64
    bool block;         // blockDim
} Constants;

typedef struct Folding {
    Constants constants;
    uint8_t *marks; // by value
    float *trips;   // by the listing index of a loop's header: in each entry; 0 unless it unrolls
    unsigned loops; // that unroll
} Folding;

// The scalar arguments, and the block, that are the same in every launch of the kernel.
Constants folding_constants(const Sketch *sketch);
Folding folding_find(const Sketch *sketch, Constants constants);
bool folding_knows(const Folding *folding, uint32_t value);
// Whether the step is in a loop that unrolls.
bool folding_unrolls(const Folding *folding, const CodeStep *step);
// Whether every index of an array is known, so that it can be kept in registers.
bool folding_frees(const Sketch *sketch, const Folding *folding, const LocalArray *array);
// Prices and blames the loops that unroll, and do not in `before`, which may be null.
void folding_unroll(Sketch *sketch, const Folding *folding, const Folding *before);
// Lets a load be issued along with its copies, of which straight code has `copies`.
void folding_overlap_loads(Sketch *sketch, SketchSite *site, double copies);
