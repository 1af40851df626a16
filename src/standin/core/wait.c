// Checks that a capture allows the wait, waits for the jobs that it covers, and records it.
#include "standin/core/wait.h"

#include "standin/core/capture.h"
#include "standin/core/gpu.h"
#include "standin/core/keeper.h"
#include "standin/core/pool.h"
#include "standin/core/record.h"
#include "standin/core/require.h"
#include "standin/core/runner.h"
#include "standin/core/site.h"
#include "standin/core/skimming.h"

Status wait_end(Call call)
{
    standin_settle();
    skimming_after_wait(call.site);
    keeper_after_wait();
    TRY(standin_gpu((int)call.device)->fault);
    pool_note_wait();
    record_call(&call);
    return STATUS_OK;
}

Status standin_wait_for_gpu(int gpu)
{
    TRY(capture_forbid_on(gpu));
    Call call = {.kind = EVENT_WAIT_DEVICE, .site = standin_site(), .device = (uint32_t)gpu};
    runner_wait_for_gpu(gpu);
    return wait_end(call);
}

Status standin_wait_for_stream(Stream *stream, bool only_asks)
{
    TRY(standin_capture_forbid(stream));
    TRY(standin_capture_forbid_unsafe());
    Call call = stream_call(stream, EVENT_WAIT_STREAM);
    StreamScope scope = stream_scope(stream);
    for (Job *job; only_asks && (job = queue_last(scope, UINT64_MAX));)
        REQUIRE(runner_is_done(object_link(&job->object)), STATUS_NOT_READY);
    runner_wait_for_scope(scope);
    return wait_end(call);
}

Status standin_wait_for_mark(const Mark *mark, bool only_asks)
{
    TRY(capture_forbid_mark(mark, true));
    TRY(standin_capture_forbid_unsafe());
    if (!mark->is_recorded)
        return STATUS_OK;
    Call call = {.kind = EVENT_WAIT_MARK,
                 .site = standin_site(),
                 .mark = mark->object.number,
                 .device = (uint32_t)mark->object.gpu};
    Ticket reached = mark->reached;
    REQUIRE(!only_asks || runner_is_done(reached), STATUS_NOT_READY);
    runner_wait(reached);
    return wait_end(call);
}

Status standin_time_between(const Mark *first, const Mark *last, float *milliseconds)
{
    TRY(capture_forbid_mark(first, false));
    TRY(capture_forbid_mark(last, false));
    REQUIRE(first->is_recorded && last->is_recorded && first->is_timed && last->is_timed,
            STATUS_BAD_HANDLE);
    REQUIRE(runner_is_done(first->reached) && runner_is_done(last->reached), STATUS_NOT_READY);
    ANSWER(milliseconds, (float)((last->time_us - first->time_us) / 1000));
}
