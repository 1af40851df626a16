// The proof that a changed program did the same work as the original, on the input that both were
// given. It says nothing of other inputs. The files of this folder know no finding, repair or
// search: they only compare the evidence that two finished runs left.
#pragma once

#include "fix/proof/writes_compare.h"
#include "process/child.h"
#include "run/program.h"

// What one run leaves to be compared.
typedef struct Evidence {
    const Program *program;
    const char *writes;           // the folder with the record of what its launches wrote
    const ProcessResult *process; // what it printed
} Evidence;

// Fails, saying what differs, unless each launch wrote the same values and the program printed the
// same words. Floats and doubles may differ by `tolerance` (support/tolerance.h); if that is 0,
// they must match bit for bit.
bool proof_compare(Arena *arena, Evidence original, Evidence changed, double tolerance,
                   WritesDifference *difference, Error *error);
