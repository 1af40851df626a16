// Work that cannot be done at the moment it is submitted. A host function runs on a thread of its
// own, and so does a kernel that polls memory, since either may wait for what the program does
// next. Until they end, other work becomes jobs too, each of which knows the ones it must follow.
// Most programs never have a job. runner.h gets them done.
#pragma once

#include "standin/cudart/polling.h"
#include "standin/cudart/work.h"

typedef ARRAY(struct Job *) Jobs;

typedef struct Job {
    Object object;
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
    Polling polling; // of a kernel
} Job;

typedef struct Queue {
    Job *oldest, *newest;
    size_t count;
    Jobs ready, running; // those that follow none, before and after they start; in no order
} Queue;

extern Queue queue;

// What a call submits to, or waits for.
typedef struct Line {
    Call place;
    uint64_t stream; // its serial; 0 for every stream of the device
} Line;

static inline Job *queue_job(Ticket ticket) // null once it is done
{
    return object_recall(ticket);
}

static inline bool job_is_host(const Job *job)
{
    return job->work.type == cudaGraphNodeTypeHost;
}

Job *queue_add(const Work *work, Call call, Ticket after);
void queue_start(Job *job);                     // one that is ready
void queue_remove(Job *job);                    // one that has run
Ticket queue_join(Ticket first, Ticket second); // done when both are; in the place of the first
Ticket queue_ahead(Line line);                  // of what is submitted to a stream next
// The newest job that a wait for the line waits for, among those no newer than the serial.
Job *queue_last(Line line, uint64_t serial);
