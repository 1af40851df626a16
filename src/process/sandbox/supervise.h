// Attends, through ptrace, to every thread of a trial each time that it stops.
#pragma once

#include "process/sandbox/view.h"

// From now on the child, and all that it starts, is traced, and is killed if we end.
bool supervise_seize(pid_t child, Error *error);
// Serves them all until `child` has ended, and yields its wait status. With 0, until all have.
int supervise_until(View *view, pid_t child);
