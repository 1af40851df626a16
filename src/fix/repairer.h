// A Repairer is the code for one RepairKind. Each file in repairs/ defines one, and repairers.c
// lists them. It turns a finding into proposals: ways to edit the source, the most natural first.
//
// Each proposal must be right for every input, which a trial cannot show, since that sees one. So a
// repairer goes through the uses of what it changes, and refuses at the first that it does not
// understand, with `error_at`. The longer of these checks are in safety/. Whether a proposal is
// faster is left to the trial.
#pragma once

#include "fix/task.h"

// Speed-ups for `least_gain`. A repair must promise more where the time model is less sure, as it
// is of launch shapes.
#define SMALL_GAIN 1.03
#define CLEAR_GAIN 1.1

typedef struct Repairer {
    const char *summary; // what it does, as in "pad a shared array"
    // Adds proposals to the task, or fails with the reason why it has none.
    bool (*propose)(RepairTask *task, Error *error);
    double least_gain;      // a smaller speed-up is not worth a change to the code
    const char *assumption; // what `--unsafe` must accept; null if it is right for every input
    bool changes_rounding;
    const char *by_hand;    // what the user can do if it is refused
    bool last_is_narrowest; // its last proposal reaches the least code, so is taken with no trial
} Repairer;
