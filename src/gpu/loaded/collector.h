// The tracer's thread, which takes the finished work from CUPTI a few times a second and saves the
// trace, and does so a last time when the process exits.
#pragma once

#include "support/error.h"

bool collector_start(Error *error);

// Both are safe from any thread. The first saves now all the work that has ended.
void collector_collect(void);
// Saves the trace and the program's output, and exits with status 0.
_Noreturn void collector_end_process(void);
