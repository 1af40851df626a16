// How long a run is going to take, for its line of progress.
#pragma once

#include "process/status.h"

// If the run is heading for more than a minute: how long, and that --skim is quicker. Else null.
// It began at `started`, and both times are by process_clock.
const char *outlook_advice(Arena *arena, const ProcessRecords *records, double started, double now);
