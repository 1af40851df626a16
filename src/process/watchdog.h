// Holds warplint's own work to Ctrl-C and the time limit. (child.h does so for child processes.)
//
// That work is a series of *steps*: whatever warplint does by itself between two child processes is
// one. The guardian (guardian.h) times them from outside. A late step is first asked to wrap up,
// which long loops learn from watchdog_is_overdue. If it goes on, the guardian ends the command.
// Where there is no guardian, as in the user's program, nothing is ever late.
#pragma once

#include "support/error.h"

#include <sys/types.h>

// Both limits are in seconds, or 0 for none. `tool_limit` is for a compiler, or any other child
// with no limit of its own. Call it before guardian_start.
bool watchdog_start(double time_limit, double tool_limit, Error *error);
double watchdog_tool_limit(void);

void watchdog_begin_step(void);
// Whether the caller should stop and return what it has so far. Once it has said yes, it always
// does.
bool watchdog_is_overdue(void);
// Fails, with the reason, if watchdog_is_overdue has cut any work short.
bool watchdog_check(Error *error);

// These count the interrupts that were sent to the process which the user started.
void watchdog_note_interrupt(void); // safe in a signal handler
int watchdog_interrupts(void);
// Declares that the worker checks for interrupts itself, so that the first need not kill it.
void watchdog_heed_interrupts(void);
bool watchdog_interrupts_are_heeded(void);

// The guardian calls this several times a second. It fails if the worker has to be ended.
bool watchdog_watch(pid_t worker, Error *error);
