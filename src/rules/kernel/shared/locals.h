// The arrays that a thread keeps in local memory. nvcc puts all of a function's into one frame, so
// each is known by the offset from which its addresses are made.
#pragma once

#include "rules/kernel/shared/sketch.h"

typedef struct LocalArray {
    uint32_t bytes;      // for a thread
    PtxIndices accesses; // places among the sketch's sites, of those that still reach local memory
    double sectors;      // that they move
    bool is_passed;      // its address is an argument of a call
} LocalArray;

typedef ARRAY(LocalArray) LocalArrays;

// The user's arrays that are read, the busiest first. Those that one access may reach count as one.
LocalArrays locals_find(const Sketch *sketch);
double local_requests(const SketchSite *site);
// The bytes that a mean thread loads from an array, or stores to it.
double local_bytes_moved(const Sketch *sketch, const LocalArray *array, AccessKind kind);
// Blames an access, and makes each of its requests `instructions` of another pipe, which take
// `passes` together. With no instructions it costs nothing.
void local_move(Sketch *sketch, SketchSite *site, MachinePipe pipe, double instructions,
                double passes);
// Takes an array out of the frame, once its accesses have been moved.
void local_release(Sketch *sketch, const LocalArray *array);
// Whether what a thread uses of an array is little enough for registers.
bool local_fits_registers(const Sketch *sketch, const LocalArray *array);
// Blames an array's accesses, and keeps it in registers at no other cost.
void local_to_registers(Sketch *sketch, const LocalArray *array);
// Whether the kernel has registers to spare, so that it spills only to save them across calls.
bool local_spills_for_calls(const Sketch *sketch);
