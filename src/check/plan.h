// A plan is a whole launch for a kernel: what the user stated, and for everything else a value that
// suits the use which the kernel makes of it.
#pragma once

#include "binary/cubin.h"
#include "check/definition.h"
#include "check/loops.h"
#include "check/statement.h"
#include "check/usage.h"
#include "device/device.h"

// The value that one input is given.
typedef struct Argument {
    const InputSlot *slot;
    const char *name;
    bool is_stated;
    uint64_t bits;      // of a number
    NpyArray array;     // for a pointer that was given one
    const char *remark; // on how that was fitted to the kernel, or null
    // What a rehearsal touched, in bytes from where a made-up pointer points.
    int64_t low, high;
    bool was_read;
} Argument;

// A kernel, and all that is known of it before any launch is tried.
typedef struct Subject {
    const Device *device;
    const PtxListing *listing;
    KernelResources resources;
    Statement statement;
    Usage usage;
    ARRAY(Argument) arguments; // one for each slot
} Subject;

// Each has shorter sides than the last. A product of three sides needs the medium one, and of four
// the small.
typedef enum Scale {
    SCALE_USUAL,
    SCALE_LESSER,
    SCALE_MEDIUM,
    SCALE_SMALL,
    SCALE_TINY,
    SCALE_COUNT
} Scale;

typedef struct Plan {
    Dim3 grid, block;
    uint32_t dynamic_shared;
    Scale scale;
    bool has_zeros; // for the integers in memory
    bool is_long;   // its warps may run for longer than a modest plan's
    ARRAY(Argument) arguments;
    bool is_idle;       // its rehearsal touched no memory
    MissedLoops missed; // by its rehearsal
} Plan;

// Names the slots, after the source's parameters where it has them, and reads the stated values.
bool subject_bind(Arena *arena, Subject *subject, const Definition *source, Error *error);

typedef ARRAY(Dim3) Shapes;

// The block shapes worth trying, likeliest first. The last few are less than a warp.
Shapes plan_blocks(Arena *arena, const Subject *subject);
Plan plan_launch(Arena *arena, const Subject *subject, Dim3 block, Scale scale);
Plan plan_copy(Arena *arena, const Plan *plan); // with arguments of its own, and nothing rehearsed
// How many of its blocks the device holds at once, which is the most for a cooperative launch.
uint64_t plan_resident_blocks(const Subject *subject, const Plan *plan);
