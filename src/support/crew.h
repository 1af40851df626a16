// Shares a row of tasks among threads.
#pragma once

#include <stddef.h>

// Calls `task` for each index below `count`, on up to `jobs` threads, of which this is one.
void crew_run(size_t count, size_t jobs, void (*task)(void *context, size_t index), void *context);
