// Sees that the profile reaches the disk however the process ends, and ends the process when the
// program needs something that the stand-in cannot do.
#pragma once

#include "support/error.h"

// Each saves what has run and ends the process, since no call is ever skipped. `feature` is what
// the current call asked for, or null if the call as a whole is not supported.
_Noreturn void standin_give_up(const Error *problem);
_Noreturn void standin_unsupported(const char *feature);

void keeper_start(void);
// Each saves the profile, if the time spent on saving stays small. After a wait, what kernels have
// printed is shown as well.
void keeper_after_launch(void);
void keeper_after_wait(void);
_Noreturn void keeper_end_process(int status);
