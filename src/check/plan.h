// A plan is a whole launch for a kernel: what the user stated, and for everything else a value that
// suits the use which the kernel makes of it.
#pragma once

#include "binary/cubin.h"
#include "check/definition.h"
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

typedef enum Scale { SCALE_USUAL, SCALE_SMALL, SCALE_COUNT } Scale;

typedef struct Plan {
    Dim3 grid, block;
    uint32_t dynamic_shared;
    Scale scale; // a small plan has small sizes, short loops, and zeros for integers in memory
    ARRAY(Argument) arguments;
    bool is_idle; // its rehearsal touched no memory
} Plan;

// Names the slots, after the source's parameters where it has them, and reads the stated values.
bool subject_bind(Arena *arena, Subject *subject, const Definition *source, Error *error);

typedef ARRAY(Dim3) Shapes;

// The block shapes worth trying, likeliest first.
Shapes plan_blocks(Arena *arena, const Subject *subject);
Plan plan_launch(Arena *arena, const Subject *subject, Dim3 block, Scale scale);
// How many of its blocks the device holds at once, which is the most for a cooperative launch.
uint64_t plan_resident_blocks(const Subject *subject, const Plan *plan);
