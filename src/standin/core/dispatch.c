// Work is done at once unless it may wait for the program, or the queue holds any job. A graph is
// dispatched node by node.
#include "standin/core/dispatch.h"

#include "standin/core/graph.h"
#include "standin/core/launch_run.h"
#include "standin/core/perform.h"
#include "standin/core/queue.h"
#include "standin/core/require.h"
#include "standin/core/state.h"
#include "standin/core/transfer.h"

static Status perform_or_queue(const Work *work, Call call, Ticket *ticket)
{
    bool is_launch = work->kind == WORK_LAUNCH;
    bool may_wait = work->kind == WORK_HOST || (is_launch && launch_polls(&work->launch));
    if (!may_wait && !queue.count)
        return perform_now(work, call);
    Job *job = queue_add(work, call, *ticket);
    Arena *arena = &job->object.arena;
    if (is_launch)
        job->work.launch.parameters = arena_copy(
            arena, work->launch.parameters, work->launch.kernel->loaded->function->parameter_size);
    if (work->kind == WORK_COPY && !work->holds_host && !work->reads_in_turn && !call.in_graph)
        job->work.staged = transfer_stage(arena, &work->copy);
    *ticket = object_link(&job->object);
    return STATUS_OK;
}

static Status dispatch_nodes(Graph *graph, Call call, Ticket *ticket)
{
    call.in_graph = true;
    Ticket start = *ticket = queue_join(*ticket, graph->last_launch);
    ARRAY_EACH (each, &graph->nodes) {
        GraphNode *node = *each;
        node->done = node->dependencies.count ? (Ticket){0} : start;
        ARRAY_EACH (dependency, &node->dependencies)
            node->done = queue_join(node->done, (*dependency)->done);
        if (!node->is_disabled)
            TRY(dispatch(&node->work, call, &node->done));
        *ticket = queue_join(*ticket, node->done);
    }
    graph->last_launch = *ticket;
    return STATUS_OK;
}

// The log says if several threads gave work, since another run may then have it in another order.
static void note_thread(void)
{
    static bool has_any;
    static _Thread_local bool has_this;
    core.log.has_threads |= has_any && !has_this;
    has_any = has_this = true;
}

// What later calls see of a mark or an allocation changes now, even if the work must wait.
Status dispatch(const Work *work, Call call, Ticket *ticket)
{
    note_thread();
    switch (work->kind) {
    case WORK_GRAPH:
        if (!call.in_graph)
            TRY(perform_or_queue(work, call, ticket));
        return dispatch_nodes(work->graph, call, ticket);
    case WORK_MARK: {
        Mark *mark = object_follow(work->mark);
        REQUIRE(mark, STATUS_BAD_HANDLE);
        TRY(perform_or_queue(work, call, ticket));
        mark->is_recorded = true;
        mark->capture = 0;
        ANSWER(&mark->reached, *ticket);
    }
    case WORK_FOLLOW_MARK: {
        const Mark *mark = object_follow(work->mark);
        REQUIRE(mark, STATUS_BAD_HANDLE);
        *ticket = queue_join(*ticket, mark->reached);
        return perform_or_queue(mark->is_recorded ? work : &(Work){WORK_EMPTY}, call, ticket);
    }
    case WORK_ALLOCATE: work->allocation->is_freed = false; break;
    case WORK_FREE:
        VALID(!work->allocation->is_freed);
        work->allocation->is_freed = true;
        work->allocation->holders++;
        break;
    default: break;
    }
    return perform_or_queue(work, call, ticket);
}
