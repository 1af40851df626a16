// A process's descendants, as /proc shows them.
#pragma once

#include "support/array.h"

#include <stdbool.h>
#include <sys/types.h>

typedef ARRAY(pid_t) ProcessIds;

// The living descendants of `root`, less those in `spared` and theirs.
ProcessIds family_of(Arena *arena, pid_t root, const ProcessIds *spared);
// Sends those a signal, and yields whether there were any.
bool family_signal(pid_t root, const ProcessIds *spared, int number);
