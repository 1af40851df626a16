// Loops that one thread, or a few warps, run for their whole block. They are one cause of
// idle-threads.
#pragma once

#include "rules/kernel/shared/sketch.h"

// Shares their trips among the idle threads, and words the finding. False if there are none.
bool lone_loops_share(Sketch *sketch);
