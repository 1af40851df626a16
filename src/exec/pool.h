// The process's workers, and the threads that help a launch.
#pragma once

#include "exec/state.h"

// A worker for the launching thread, numbered 0. While one launch has the pool, any other gets a
// spare worker, and must call no helpers.
Worker *pool_acquire(void);
void pool_release(Worker *worker);

// Sets the run's other jobs to work, each on a thread of its own.
void pool_call_helpers(ExecRun *run);
// Also hands in their counts.
void pool_wait_for_helpers(void);
