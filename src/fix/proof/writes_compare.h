// Compares two runs launch by launch, from the records that observe/writes.c made of them. The runs
// agree if each launch wrote the same bytes of the same buffers, and only floats and doubles have
// other values. How far those differ is measured here, and judged by the caller.
#pragma once

#include "support/arena.h"
#include "support/error.h"

#include <stdint.h>

typedef struct WritesDifference {
    uint64_t bytes;     // how many were compared
    bool identical;     // every value has the same bits
    double largest;     // the largest `relative_difference`; see support/tolerance.h
    const char *kernel; // the one that wrote that value; null if all are identical
    bool sampled;       // the record was too large to keep every value
} WritesDifference;

// `expected` and `actual` are the folders of the two records. Fails, naming the launch, if the runs
// do not agree.
bool writes_compare(Arena *arena, const char *expected, const char *actual,
                    WritesDifference *difference, Error *error);
