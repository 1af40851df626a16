// Orders a stream's new work behind its queued jobs, and holds the host back if the work says so.
#include "standin/core/submit.h"

#include "standin/core/capture.h"
#include "standin/core/dispatch.h"
#include "standin/core/gpu.h"
#include "standin/core/require.h"
#include "standin/core/runner.h"
#include "standin/core/state.h"
#include "standin/core/transfer.h"

#include <assert.h>

static Status run_in(StreamScope scope, const Work *work)
{
    Ticket ahead = queue_ahead(scope), ticket = ahead;
    Status status = dispatch(work, scope.place, &ticket);
    Job *job = ticket.serial == ahead.serial ? NULL : queue_job(ticket);
    if (!job)
        return status;
    job->stream = scope.stream;
    if (!work->holds_host) {
        runner_catch_up(job);
        return status;
    }
    runner_wait(ticket);
    TRY(standin_gpu((int)scope.place.device)->fault);
    return status;
}

Status standin_submit(Stream *stream, const Work *work)
{
    assert(work->site < core.log.sites.count);
    if (stream->origin)
        return capture_add(stream, work);
    TRY(standin_capture_forbid(stream));
    return run_in(stream_scope(stream), work);
}

Status standin_submit_transfer(Stream *stream, Work *work, bool blocking)
{
    assert(work->kind == WORK_COPY || work->kind == WORK_SET);
    work->blocking = blocking;
    work->holds_host = transfer_holds_host(work);
    return standin_submit(stream, work);
}

Status standin_submit_mark(Stream *stream, Mark *mark, bool is_external)
{
    REQUIRE(stream->origin || !is_external, STATUS_BAD_STATE);
    REQUIRE(mark->object.gpu == stream->object.gpu, STATUS_BAD_HANDLE);
    if (stream->origin && !is_external)
        return capture_mark(stream, mark);
    Work work = standin_describe_mark(WORK_MARK, mark);
    return standin_submit(stream, &work);
}

Status standin_submit_follow(Stream *stream, Mark *mark, bool is_external)
{
    REQUIRE(stream->origin || !is_external, STATUS_BAD_STATE);
    if ((stream->origin || mark->capture) && !is_external)
        return capture_follow(stream, mark);
    Work work = standin_describe_mark(WORK_FOLLOW_MARK, mark);
    return standin_submit(stream, &work);
}
