// Runners: the threads that do the queue's jobs. Also the ways in which a call waits for them.
//
// Reports must repeat, so jobs start in the order they were submitted, one at a time. Later work
// overtakes a job only once that has shown that it waits for something. Every function here may
// give up the lock meanwhile, so the program's other threads may destroy any object.
#pragma once

#include "standin/core/queue.h"

// Lets all queued work that can finish do so. A call does this before it adds to the log, so that
// the log's order does not depend on how fast the runners are.
void standin_settle(void);
// As standin_settle, after a job is added or asked about. If that job is or follows a host
// function, the call does not wait for host functions, since on a GPU it would not.
void runner_catch_up(const Job *job);

bool runner_is_done(Ticket ticket); // for a query
void runner_wait(Ticket ticket);
void runner_wait_for_scope(StreamScope scope);
void runner_wait_for_gpu(int gpu);
