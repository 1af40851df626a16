// Hands each kind of work to the file that knows it: at once if that is safe, or else as a job.
#include "standin/cudart/work.h"

#include "standin/cudart/graph.h"
#include "standin/cudart/launch.h"
#include "standin/cudart/printed.h"
#include "standin/cudart/queue.h"
#include "standin/cudart/transfer.h"

static void use_mark(Reference event, Call call, EventKind kind)
{
    Mark *mark = object_recall(event);
    if (!mark)
        return;
    call.kind = kind;
    call.mark = mark->object.number;
    runtime_record(&call);
    if (kind == EVENT_MARK)
        mark->time_us = timeline_mark_us(runtime.timeline, call.mark);
}

static void call_host(const HostWork *host, cudaError_t fault)
{
    printed_flush();
    runtime_begin_host_function();
    if (host->callback)
        host->callback(host->stream, fault, host->call.userData);
    else
        host->call.fn(host->call.userData);
    runtime_end_host_function();
}

static cudaError_t run(const Work *work, Call call, Polling *polling)
{
    // A fault ends whatever was queued behind it; the program learns of it when it next waits.
    cudaError_t fault = runtime.gpus[call.device].fault;
    if (fault && !(work->type == cudaGraphNodeTypeHost && work->host.callback))
        return cudaSuccess;
    call.site = work->site;
    call.blocking = work->blocking;
    switch (work->type) {
    case cudaGraphNodeTypeKernel: return launch_run(&work->launch, call, polling);
    case cudaGraphNodeTypeMemcpy: return transfer_copy(&work->copy, work->staged, call);
    case cudaGraphNodeTypeMemset: return transfer_set(&work->set, call);
    case cudaGraphNodeTypeEventRecord: use_mark(work->mark, call, EVENT_MARK); break;
    case cudaGraphNodeTypeWaitEvent: use_mark(work->mark, call, EVENT_FOLLOW_MARK); break;
    case cudaGraphNodeTypeMemFree: allocation_let_go(work->allocation); break;
    case cudaGraphNodeTypeHost: call_host(&work->host, fault); break;
    case cudaGraphNodeTypeGraph:
        call.kind = EVENT_GRAPH;
        runtime_record(&call);
        break;
    default: break;
    }
    return cudaSuccess;
}

void work_run_queued(const Work *work, Call call, Polling *polling)
{
    // The work was valid when it was submitted, so what it names has been freed since.
    if (run(work, call, polling))
        runtime.gpus[call.device].fault = cudaErrorIllegalAddress;
}

static cudaError_t run_or_queue(const Work *work, Call call, Ticket *ticket)
{
    bool is_kernel = work->type == cudaGraphNodeTypeKernel;
    bool may_wait =
        work->type == cudaGraphNodeTypeHost || (is_kernel && launch_polls(&work->launch));
    if (!may_wait && !queue.count)
        return run(work, call, NULL);
    Job *job = queue_add(work, call, *ticket);
    Arena *arena = &job->object.arena;
    if (is_kernel)
        job->work.launch.parameters = arena_copy(
            arena, work->launch.parameters, work->launch.kernel->loaded->function->parameter_size);
    if (work->type == cudaGraphNodeTypeMemcpy && !work->holds_host && !work->reads_in_turn &&
        !call.in_graph)
        job->work.staged = transfer_stage(arena, &work->copy);
    *ticket = object_remember(&job->object);
    return cudaSuccess;
}

static void note_thread(void)
{
    static bool has_any;
    static _Thread_local bool has_this;
    runtime.log.has_threads |= has_any && !has_this;
    has_any = has_this = true;
}

// What later calls see of an event or an allocation changes now, even if the work must wait.
cudaError_t work_submit(const Work *work, Call call, Ticket *ticket)
{
    note_thread();
    switch (work->type) {
    case cudaGraphNodeTypeGraph:
        if (!call.in_graph)
            TRY(run_or_queue(work, call, ticket));
        return graph_submit(work->graph, call, ticket);
    case cudaGraphNodeTypeEventRecord: {
        Mark *mark = object_recall(work->mark);
        REQUIRE(mark, cudaErrorInvalidResourceHandle);
        TRY(run_or_queue(work, call, ticket));
        mark->is_recorded = true;
        mark->capture = 0;
        ANSWER(&mark->reached, *ticket);
    }
    case cudaGraphNodeTypeWaitEvent: {
        const Mark *mark = object_recall(work->mark);
        REQUIRE(mark, cudaErrorInvalidResourceHandle);
        *ticket = queue_join(*ticket, mark->reached);
        return run_or_queue(mark->is_recorded ? work : &(Work){cudaGraphNodeTypeEmpty}, call,
                            ticket);
    }
    case cudaGraphNodeTypeMemAlloc: work->allocation->is_freed = false; break;
    case cudaGraphNodeTypeMemFree:
        VALID(!work->allocation->is_freed);
        work->allocation->is_freed = true;
        work->allocation->holders++;
        break;
    default: break;
    }
    return run_or_queue(work, call, ticket);
}
