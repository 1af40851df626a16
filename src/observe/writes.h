// What each launch writes to global memory: which bytes, and their values when it ends. Two runs
// that agree on both did the same work. A variant that skips work over a buffer that was already
// right leaves the same memory, but not the same record.
#pragma once

#include "exec/observer.h"

typedef struct WritesDifference {
    uint64_t bytes; // that were compared
    bool identical;
    // The largest difference between floating-point values. It is relative to the expected value,
    // or to the mean size of what that launch wrote to that buffer if that is larger.
    double largest;
    const char *kernel; // where it is
    bool sampled;       // the record was too large to keep every value
} WritesDifference;

// Compares two folders. Fails, naming the launch, if they differ in anything but the values of
// floats and doubles.
bool writes_compare(Arena *arena, const char *expected, const char *actual,
                    WritesDifference *difference, Error *error);
