// For a library in the user's program: gets out what the program has printed, but not yet flushed,
// when a signal is about to end it.
#pragma once

#include <signal.h>
#include <stdbool.h>

// Flushes C's streams and C++'s standard ones. It waits only briefly for a stream's lock, so it may
// be called in a signal handler, or while another thread is in one.
void streams_flush(void);
// Call it first in a handler, with the handler's last argument. If this is a bad moment to flush,
// it has the signal come again shortly and yields true: the handler must then return. The handler
// must block all signals, or a second would judge the first handler and not the program.
bool streams_postpone(int number, const void *context);

// A handler that flushes, and then lets the signal end the process.
void streams_flush_and_die(int number, siginfo_t *details, void *context);
// Installs it for SIGINT, SIGTERM and SIGHUP, where those would end the process.
void streams_flush_on_signals(void);
