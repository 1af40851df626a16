// The cases that `warplint occupancy` shows. Each is a device and what one block asks of it, from
// plain numbers or from what ptxas makes of a file's kernel.
#pragma once

#include "device/occupancy.h"
#include "support/array.h"
#include "support/error.h"

typedef struct OccupancyCase {
    const Device *device;
    const char *symbol, *name; // of the kernel; null for plain numbers
    OccupancyRequest request;
    bool size_was_chosen; // no block size was given
} OccupancyCase;

typedef ARRAY(OccupancyCase) OccupancyCases;

// Appends a case for each kernel that the patterns match (see name_patterns.h) in a .cu, .ptx or
// .cubin file. `given` has the device and the user's numbers: its threads and registers, unless
// they are zero, replace the kernel's, and its shared memory is added to the kernel's.
bool occupancy_cases_add(Arena *arena, const char *path, const Strings *nvcc_flags,
                         const char *patterns, OccupancyCase given, OccupancyCases *cases,
                         Error *error);
