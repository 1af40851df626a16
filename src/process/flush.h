// Flushes what the user's program has printed, when a signal is about to end it. This is for the
// libraries that warplint loads into that program.
#pragma once

#include <signal.h>
#include <stdbool.h>

// Flushes C's streams and C++'s standard ones. It waits only briefly for a stream's lock, so it may
// be called in a signal handler, or while another thread is in one.
void flush_all_streams(void);
// Call this first in a signal handler, with the handler's last argument. If a flush now could print
// something twice, it has the signal come again shortly and yields true: the handler must then
// return. The handler must block all signals, or `context` might be that of another handler and not
// of the program.
bool flush_postpone(int number, const void *context);

// A handler that flushes, and then lets the signal end the process.
void flush_and_die(int number, siginfo_t *details, void *context);
// Installs flush_and_die for SIGINT, SIGTERM and SIGHUP, where those would end the process.
void flush_on_signals(void);
