// Kernels that poll memory. One may be waiting for the host, a copy or another kernel. The executor
// says when it is, and this decides whether other work may go ahead, and when to give up on it.
#pragma once

#include "exec/exec.h"

// The state of one launch.
typedef struct Polling {
    int gpu;
    // How many changes there had been when its current round of polls began, and its last one.
    uint64_t looking_at, looked_at;
    double awaited_since; // when other work first had to wait for it to see a change
    bool is_stuck;        // only a write from outside can end its wait
    bool is_overdue;      // it keeps busy, perhaps until it is told to stop
    const char *verdict;  // why it was given up on
} Polling;

Polling *polling_begin(Arena *arena, int gpu);
// ExecLaunch's hook, whose context is the Polling. Unlike the rest, it takes the lock itself.
bool polling_hook(void *context, ExecPolling how, bool has_moved);

// Whether the kernel still waits although it has seen every change, or is overdue.
bool polling_can_be_overtaken(const Polling *polling);
bool polling_is_stuck(const Polling *polling);
void polling_abandon(Polling *polling); // nothing is left that could end its wait

void polling_look_again(void);       // the host may have written to memory
void polling_note_progress(void);    // a job has ended
void polling_add_waiters(int count); // threads of the program that wait for the queue
void polling_note_asker(void);       // the program has asked whether a job is done
