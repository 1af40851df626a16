// Decides what becomes of one system call of a trial that names a file: it passes as it is, is
// answered by the supervisor, or is redirected to another path.
#pragma once

#include "process/sandbox/calls.h"
#include "process/sandbox/tracee.h"
#include "support/file.h"

typedef enum CallVerdict {
    VERDICT_PASS,
    VERDICT_ANSWER,   // it has failed, or its work is done, so the kernel is not to run it
    VERDICT_REDIRECT, // to another path or socket address
} CallVerdict;

typedef struct Decision {
    CallVerdict verdict;
    // With an answer: an errno value, or 0, or a count of bytes with its sign changed.
    int failure;
    // With a redirection: the argument that is to point to these bytes, and the one for their size.
    Bytes bytes;
    uint8_t argument, size_argument;
    // For an exec: the path that the new program should see as its own. No longer than `bytes`.
    const char *known_as;
} Decision;

Decision decide(FileView *view, Arena *arena, const Tracee *tracee, const CallForm *form);
