// Private sums. Workers that add to the same few counters spend their time passing cache lines back
// and forth. If the kernel never looks at those integer sums, each worker keeps its own, and adds
// them to the buffer at the end.
#pragma once

#include "exec/state.h"

// Where the worker may add in place of `lowest`, the first byte of the port's access; or null.
char *sums_keep(Worker *worker, const Port *port, const char *lowest);
// Adds the kept sums to their buffer. Call it before anything else touches that buffer.
void sums_settle(Worker *worker);
