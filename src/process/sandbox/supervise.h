// The supervisor's loop: serves every thread of a trial, through ptrace, each time that it stops.
#pragma once

#include "process/sandbox/view.h"

// From now on the child, and all that it starts, is traced, and is killed if we end.
bool supervise_seize(pid_t child, Error *error);
// Serves the traced threads until `child` has ended, and yields its wait status. If `child` is 0,
// it serves them until all have ended.
int supervise_until(FileView *view, pid_t child);
