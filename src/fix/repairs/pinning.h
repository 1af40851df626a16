// A host buffer that is to be pinned. pinning.c finds out whether it may be, and pin_host.c makes
// the edits.
#pragma once

#include "fix/repair.h"

typedef struct Pinning {
    RepairSite *site;
    const char *name;            // by which the copy knows it
    Nodes allocations, releases; // all that must change together
    Nodes touches;               // every use of it by the host
    Nodes transfers;             // the arguments by which asynchronous copies get it
    SourceSpans unread;          // its uses in code that `#if` leaves out
} Pinning;

bool pinning_is_allocation(const RepairSite *site, const Node *node);
// Starts from the allocations that it is given. Adds their releases, the other allocations that
// those may free, and so on. Fails at a use that would work otherwise on pinned memory.
bool pinning_check(Pinning *pinning, Error *error);
bool pinning_check_copies(Pinning *pinning, Error *error); // a part of that
