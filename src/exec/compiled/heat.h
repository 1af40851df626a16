// Decides when a kernel has run for long enough that compiling its formulas will save time, and has
// that done. Results and counts are the same either way.
#pragma once

#include "exec/state.h"

// Reads WARPLINT_COMPILE, for a kernel that has just been decoded.
bool heat_begin(Arena *arena, ExecKernel *kernel, Error *error);
// Call it on the launching thread, between rounds, once that has done `work` instructions and
// finished `blocks` in this launch. It returns the work at which to call it again.
uint64_t heat_review(Worker *worker, uint64_t work, uint64_t blocks);
// Call it when a launch's totals are complete.
void heat_end_launch(const ExecRun *run);
