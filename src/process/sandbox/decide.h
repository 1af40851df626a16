// What becomes of one system call of a trial's that names a file.
#pragma once

#include "process/sandbox/calls.h"
#include "process/sandbox/tracee.h"
#include "support/file.h"

typedef enum Verdict {
    VERDICT_PASS,
    VERDICT_ANSWER,   // it has failed, or its work is done, so the kernel is not to run it
    VERDICT_REDIRECT, // to another path or socket address
} Verdict;

typedef struct Decision {
    Verdict verdict;
    int failure; // with an answer: an errno value, or 0, or a count of bytes with its sign changed
    // With a redirection: the argument that is to point to these bytes, and the one for their size.
    Bytes bytes;
    uint8_t argument, size_argument;
    const char
        *known_as; // of a program to be run: its path as it should see it, which is no longer
} Decision;

Decision decide(View *view, Arena *arena, const Tracee *tracee, const CallForm *form);
