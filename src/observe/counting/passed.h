// What passes through L2 unseen, in launches that --skim leaves out or runs only in part. Most of
// it is pushed out again before another launch runs, so it is listed, and taken in only then.
#pragma once

#include "observe/buffer_use.h"
#include "observe/counting/l2.h"

enum { MOST_PASSED = 64 };

typedef struct PassedRange {
    uint64_t start, size; // in model addresses
    uint64_t turn;        // ranges of one launch have the same
    bool is_written;
} PassedRange;

// Oldest first. A zeroed list is empty.
typedef struct Passed {
    PassedRange ranges[MOST_PASSED];
    size_t count;
    uint64_t turns;
} Passed;

void passed_add_launch(Passed *passed, const BufferUses *uses);
void passed_add_write(Passed *passed, uint64_t start, uint64_t size); // by the host
// Has the cache take the ranges in, and empties the list.
void passed_settle(Passed *passed, L2 *l2, const Device *device);
