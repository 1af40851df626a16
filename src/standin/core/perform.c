// Hands each kind of work to the file that knows it, and does the small kinds itself.
#include "standin/core/perform.h"

#include "standin/core/gpu.h"
#include "standin/core/host_clock.h"
#include "standin/core/launch_run.h"
#include "standin/core/printed.h"
#include "standin/core/record.h"
#include "standin/core/state.h"
#include "standin/core/stream.h"
#include "standin/core/threads.h"
#include "standin/core/transfer.h"

static void use_mark(ObjectLink link, Call call, EventKind kind)
{
    Mark *mark = object_follow(link);
    if (!mark)
        return;
    call.kind = kind;
    call.mark = mark->object.number;
    record_call(&call);
    if (kind == EVENT_MARK)
        mark->time_us = timeline_mark_us(core.timeline, call.mark);
}

static void free_in_stream(Allocation *allocation, Call call)
{
    call.kind = EVENT_FREE;
    call.allocated_at = allocation->made.site;
    call.bytes = allocation->made.bytes;
    call.pooled = true;
    record_call(&call);
    allocation_let_go(allocation);
}

// The function runs without the lock, so that it may wait for the program's other threads.
static void call_host(const HostWork *host, const Call *call, Status fault)
{
    printed_flush();
    host_clock_reveal(call);
    host_clock_idle(true);
    threads_lend(true);
    state_unlock();
    caller = (LibraryCall){.in_host_function = true};
    host->call(host, fault);
    threads_lend(false);
    caller = (LibraryCall){.depth = 1};
    pthread_mutex_lock(&core.lock);
    host_clock_idle(false);
}

static Status perform(const Work *work, Call call, Polling *polling)
{
    // A fault ends whatever was queued behind it; the program learns of it when it next waits.
    Status fault = standin_gpu((int)call.device)->fault;
    if (fault && !(work->kind == WORK_HOST && work->host.runs_after_fault))
        return STATUS_OK;
    call.site = work->site;
    call.blocking = work->blocking;
    switch (work->kind) {
    case WORK_LAUNCH: return launch_run(&work->launch, call, polling);
    case WORK_COPY: return transfer_copy(&work->copy, work->staged, call);
    case WORK_SET: return transfer_set(&work->set, call);
    case WORK_MARK: use_mark(work->mark, call, EVENT_MARK); break;
    case WORK_FOLLOW_MARK: use_mark(work->mark, call, EVENT_FOLLOW_MARK); break;
    case WORK_FREE: free_in_stream(work->allocation, call); break;
    case WORK_HOST: call_host(&work->host, &call, fault); break;
    case WORK_GRAPH: // its nodes follow, as work of their own
        call.kind = EVENT_GRAPH;
        record_call(&call);
        break;
    default: break;
    }
    return STATUS_OK;
}

Status perform_now(const Work *work, Call call)
{
    return perform(work, call, NULL);
}

void perform_queued(const Work *work, Call call, Polling *polling)
{
    // The work was valid when it was submitted, so what it names has been freed since.
    if (perform(work, call, polling))
        standin_gpu((int)call.device)->fault = STATUS_ILLEGAL_ADDRESS;
}
