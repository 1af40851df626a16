// The queue of work that cannot be done at the moment it is submitted.
//
// A host function runs on a thread of its own, and so does a kernel that polls memory, since either
// may wait for what the program does next. Each becomes a job. Until they end, all other work
// becomes jobs too, and each job knows the ones that it must follow. Most programs never have a
// job. runner.h gets them done.
#pragma once

#include "standin/core/stream.h"

typedef ARRAY(struct Job *) Jobs;

typedef struct Job {
    ObjectHeader object;
    struct Job *older, *newer;
    Work work; // with its own copy of all that it needs
    Call call;
    uint64_t stream; // its serial; 0 within a graph
    unsigned ahead;  // how many jobs it still follows
    Jobs followers;
    bool follows_host; // it is a host function, or was queued behind one
    bool is_running;
    double patient_until; // of a host function: until then, later work does not overtake it
    bool was_overtaken;
    struct Polling *polling; // of any other job, while it runs
} Job;

typedef struct JobQueue {
    Job *oldest, *newest;
    size_t count;
    Jobs ready, running;      // those that follow none, before and after they start; in no order
    pthread_cond_t startable; // a job can start
} JobQueue;

extern JobQueue queue;

static inline Job *queue_job(Ticket ticket) // null once it is done
{
    return object_follow(ticket);
}

static inline bool job_is_host(const Job *job)
{
    return job->work.kind == WORK_HOST;
}

Job *queue_add(const Work *work, Call call, Ticket after);
Job *queue_next(void);       // the oldest that can start, or null
void queue_start(Job *job);  // one that is ready
void queue_remove(Job *job); // one that has run
// Wakes a runner if a job can start, and every thread that waits for a change.
void queue_wake(void);

Ticket queue_join(Ticket first, Ticket second); // done when both are; in the place of the first
Ticket queue_ahead(StreamScope scope);          // what a stream's next work must follow
// The newest job that a wait for the scope waits for, among those no newer than the serial.
Job *queue_last(StreamScope scope, uint64_t serial);
