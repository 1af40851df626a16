// A host buffer that is to be pinned, with everything that the program does to it.
#pragma once

#include "fix/task.h"

typedef struct HostBuffer {
    RepairTask *task;
    const char *name;            // the buffer's name in the copy that the finding is about
    Nodes allocations, releases; // all that must change together
    Nodes touches;               // every use of it by the host
    Nodes transfers;             // the arguments by which asynchronous copies get it
    SourceSpans unread;          // its uses in code that `#if` leaves out
} HostBuffer;
