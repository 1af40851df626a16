// Judges whether two launches in a row could be one kernel, and what that would save.
#pragma once

#include "device/device.h"
#include "observe/dataflow/footprint.h"
#include "profile/events.h"
#include "ptx/ptx.h"

// A launch, as the dataflow saw it.
typedef struct Launched {
    Footprint *footprint;
    const BufferUses *uses;     // null once anything else has touched device memory
    const PtxListing *listing;  // null if it did not run
    bool is_host_fed;           // see VERDICT_HOST_FED
    bool sampled;               // its footprint knows which threads touched what
    bool cooperates;            // if sampled: its threads may pass values to each other
    bool strides;               // if sampled: it reads the size of its grid
    bool was_passed;            // by --skim, in whole or in part
    bool is_guessed, is_opaque; // then: what it wrote, and whether that is all that it did
    Call call;
    Dim3 grid, block;
    double estimated_us;
} Launched;

// A zeroed one is empty.
typedef struct Fusings {
    Map pairs; // how each can be fused, by the host lines and kernels of its launches
} Fusings;

typedef struct Fusion {
    Fusing how;
    double saved_us; // a launch, and the bytes that are not moved
    double byte_us;  // the part of that for each byte
} Fusion;

void fusing_study(Launched *launch); // sets what its code tells
// Whether its stores may meet, and so leave gaps in a range however many they are. This is slow.
bool fusing_may_scatter(const Launched *launch, Range range);
// Whether neither writes what the other touches.
bool fusing_are_apart(const Launched *first, const Launched *second);
Fusion fusing_judge(Arena *arena, Fusings *known, const Device *device, const Launched *first,
                    const Launched *second);
