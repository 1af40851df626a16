// Finds and signals a process's descendants, through /proc.
#pragma once

#include "support/array.h"

#include <stdbool.h>
#include <sys/types.h>

typedef ARRAY(pid_t) ProcessIds;

// The living descendants of `root`, without the processes in `spared` and their descendants.
ProcessIds descendants_of(Arena *arena, pid_t root, const ProcessIds *spared);
// Sends each of those processes a signal, and yields whether there were any.
bool descendants_signal(pid_t root, const ProcessIds *spared, int number);
