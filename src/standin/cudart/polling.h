// A kernel that polls memory may be waiting for the host, a copy or another kernel. The executor
// says when it is, and this decides whether other work may go ahead, and when to give up on it.
#pragma once

#include "standin/cudart/runtime.h"

// The state of one launch.
typedef struct Polling {
    int gpu;
    uint64_t looking_at, looked_at; // how many changes there had been when its polls began
    double awaited_since;
    bool is_stuck;       // only a write from outside can end its wait
    bool is_overdue;     // it keeps busy, perhaps until it is told to stop
    const char *verdict; // why it was given up on
} Polling;

void polling_begin(Polling *polling, int gpu);
// ExecLaunch's hook, whose context is the Polling. Unlike the rest, it takes the lock itself.
bool polling_hook(void *context, ExecPolling how, bool has_moved);

// Whether it still waits although it has seen all that has changed.
bool polling_can_be_overtaken(const Polling *polling);
bool polling_is_stuck(const Polling *polling);
void polling_abandon(Polling *polling); // nothing is left that could end its wait

void polling_look_again(void);    // the host may have written to memory
void polling_note_progress(void); // a job has ended
// The program waits for the queue, or asks about it.
void polling_add_waiters(int count);
void polling_note_asker(void);
