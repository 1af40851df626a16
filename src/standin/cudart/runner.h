// The threads that do the queue's jobs, and the ways in which a call waits for them.
//
// Reports must repeat, so jobs start in the order they were submitted, one at a time. Later work
// overtakes a job only once that has shown that it waits for something. Every wait here gives up
// the lock meanwhile.
#pragma once

#include "standin/cudart/queue.h"

void runner_wake(void); // after a job is added, or anything else that may let one start
// Waits for that, or until the time by process_clock.
void runner_doze(double until);

// Lets all work that can finish do so. A call does this before it adds to the log.
void runner_settle(void);
// The same, except that it need not wait for host functions if the job, which may be null, does.
void runner_catch_up(const Job *job);
// Whether the job is done, as a query asks.
bool runner_is_done(Ticket ticket);
void runner_wait(Ticket ticket);
void runner_wait_for_line(Line line);

// The process is ending: stops the launches that run without the lock, and starts no more jobs.
void runner_stop(void);
