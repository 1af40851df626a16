// A parallel loop: shares numbered tasks among threads.
#pragma once

#include <stddef.h>

// Calls `task` for each index below `count`, on up to `jobs` threads, the caller's among them.
void parallel_for(size_t count, size_t jobs, void (*task)(void *context, size_t index),
                  void *context);
