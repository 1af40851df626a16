// One thread's share of a launch. A worker takes batches of blocks in rising order, runs each to
// its end, and at last adds its counts to the launch's.
#pragma once

#include "exec/state.h"

#include <fenv.h>

// How far a worker has got with its share.
typedef struct Shift {
    Worker *worker;
    ExecRun *run;
    size_t rooms_used;
    Block *held;                     // started and not finished, oldest first
    Block *spare;                    // laid out, and free to use
    uint64_t next, end;              // the worker's batch of blocks
    size_t next_early, early_passed; // of the run's early blocks: to try for, and before `next`
    uint64_t held_count, done, work;
    uint64_t told_done, told_work; // those two, when the launch's `progress` was last added to
    uint64_t polling_work;         // in a kernel that polls, also of blocks that have not ended
    uint64_t review_at;            // the work at which to see whether to compile
    uint64_t busy_rounds;          // in which a warp spun, since a block last ended
    // Since the launch's `polling` hook was last asked.
    uint64_t stalls, still_rounds;
    bool has_moved;
    fenv_t environment; // the thread's own, to be put back
} Shift;

void worker_begin(Shift *shift, Worker *worker, ExecRun *run);
// Runs blocks until there are none left, or the launch fails. The launching thread starts alone:
// once the launch proves worth more threads, this returns true. Call them, or set the run's `jobs`
// to 1, and then call this again.
bool worker_run(Shift *shift);
// Call it on the launching thread when it has called helpers.
void worker_work_ahead(Shift *shift);
void worker_end(Shift *shift);
// Adds an ended shift's counts to the launch's. Call it once no worker is running.
void worker_hand_in(const Shift *shift);
