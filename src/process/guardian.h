// The guardian: sees that no process and no temporary folder outlives warplint, however it ends.
//
// A command is three processes, each the parent of the next. The *front* is the one that the user
// started; it takes signals and waits. The *guardian* is in a session of its own, where no signal
// to the job reaches it, and adopts every orphan. The *worker* does the work. When the front or the
// worker dies, or the watchdog gives up, the guardian kills all that is left and tidies up.
// To debug the worker in gdb: `set follow-fork-mode child`.
#pragma once

#include "support/error.h"

// Yields true in the worker. The front ends as the worker does, and returns only with an error to
// print. Call it after watchdog_start, before there are any threads.
bool guardian_start(Error *error);

// Runs a brief task that must not be left half done, such as replacing the user's files. No signal
// stops it, not even SIGKILL to the front or to the whole job.
bool guardian_shield(bool (*task)(const void *context, Error *error), const void *context,
                     Error *error);

// Leaves text for the guardian to write to standard error if the worker dies, to put the terminal
// right. "" for nothing.
void guardian_leave_terminal_reset(const char *text);
