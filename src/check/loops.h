// Which of a kernel's loops a rehearsal never entered.
#pragma once

#include "exec/exec.h"

typedef struct MissedLoops {
    unsigned accesses; // of memory, in them
    uint32_t line;     // of the first; 0 without line tables
} MissedLoops;

// `counts` is by listing index. A loop whose lines ran elsewhere is not missed: it is the remainder
// of one that was unrolled, or the main part of a short one.
MissedLoops loops_missed(const PtxListing *listing, const ExecCount *counts);
