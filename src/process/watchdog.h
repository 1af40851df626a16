// Holds the work that is not the user's program to Ctrl-C and the time limit.
//
// That work is a series of steps: whatever warplint does by itself between two child processes is
// one. The guardian (guardian.h) times them from outside. A late step is first asked to wrap up,
// which long loops learn from watchdog_is_overdue. If it goes on, the guardian ends the command.
// Where there is no guardian, as in the user's program, nothing is ever late.
#pragma once

#include "support/error.h"

#include <sys/types.h>

// Both in seconds, or 0 for none. The second is for a compiler, or any child with no limit of its
// own. Call it before guardian_start.
bool watchdog_start(double time_limit, double tool_limit, Error *error);
double watchdog_tool_limit(void);

void watchdog_begin_step(void);
// Whether to return with what is done so far. Once it has said yes, it always does.
bool watchdog_is_overdue(void);
// Fails, with the reason, if some work was cut short in that way.
bool watchdog_check(Error *error);

// Interrupts that were sent to the process which the user started.
void watchdog_note_interrupt(void); // safe in a signal handler
int watchdog_interrupts(void);
// Says that the worker looks at those, and so need not be killed by the first.
void watchdog_heed_interrupts(void);
bool watchdog_interrupts_are_heeded(void);

// For the guardian, several times a second. Fails if the worker has to be ended.
bool watchdog_watch(pid_t worker, Error *error);
