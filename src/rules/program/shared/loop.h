// The loop that a cause lies in: all that the program does from the cause's first call to its last.
// It may be any of the program's loops, and not only its repeating step.
#pragma once

#include "rules/program/shared/review.h"

typedef struct HostLoop {
    uint64_t *inside; // by event: its occurrences in the loop
    uint64_t passes;  // the occurrences of the cause's most frequent line, waits aside
    uint64_t launches, waits_and_marks;
    // It launches the same work on the same data again and again, as a timing loop does.
    bool is_rerun;
    bool recurs;   // some kernel is launched in many of its passes
    bool advances; // in most passes some kernel does new work, whose result is read
} HostLoop;

HostLoop loop_around(const Review *review, const EventNumbers *cause);
// Has a repair judged against the whole loop.
void loop_touch(Review *review, const HostLoop *loop);
