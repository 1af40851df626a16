// Finds what lies in a cause's loop, and tells a timing loop from one that does work.
#include "rules/program/shared/loop.h"

// The launches of one kernel in the loop.
typedef struct KernelTally {
    double launches, reruns, unused;
    uint64_t turns, last_turn; // a turn is from one of the cause's calls to the next
} KernelTally;

static void count_inside(const Review *review, const EventNumbers *cause, HostLoop *loop,
                         KernelTally *kernels)
{
    Arena scratch = {0};
    bool *is_cause = ARENA_ARRAY(&scratch, bool, review->log->events.count);
    uint64_t *by_site = ARENA_ARRAY(&scratch, uint64_t, review->log->sites.count), all = 0;
    ARRAY_EACH (number, cause) {
        const Event *event = review_event(review, *number);
        is_cause[*number] = true;
        all += event->count;
        // One pass may wait several times on a line, as a call of Thrust does.
        by_site[event->call.site] += event_is_wait(event) ? 0 : event->count;
        loop->passes = MAX(loop->passes, by_site[event->call.site]);
    }
    uint64_t seen = 0;
    for (EventCursor at = {review->log}; seen < all && events_next(&at);) {
        seen += is_cause[at.event];
        loop->inside[at.event] += seen > 0;
        const Call *call = &review_event(review, at.event)->call;
        if (call->kind == EVENT_LAUNCH) {
            kernels[call->kernel].turns += kernels[call->kernel].last_turn != seen;
            kernels[call->kernel].last_turn = seen;
        }
    }
    arena_free(&scratch);
}

HostLoop loop_around(const Review *review, const EventNumbers *cause)
{
    HostLoop loop = {ARENA_ARRAY(review->scratch, uint64_t, review->log->events.count)};
    KernelTally *kernels = ARENA_ARRAY(review->scratch, KernelTally, review->log->kernels.count);
    count_inside(review, cause, &loop, kernels);
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        if (event_is_wait(event) || event->call.kind == EVENT_MARK)
            loop.waits_and_marks += loop.inside[number];
        if (event->call.kind != EVENT_LAUNCH || !loop.inside[number])
            continue;
        loop.launches += loop.inside[number];
        KernelTally *tally = &kernels[event->call.kernel];
        tally->launches += (double)event->count;
        tally->reruns += (double)event->verdicts[VERDICT_RERUN];
        tally->unused += (double)event->verdicts[VERDICT_UNUSED];
    }
    bool has_reruns = false, has_new_work = false;
    for (const KernelTally *tally = kernels; tally < kernels + review->log->kernels.count;
         tally++) {
        bool is_new = tally->launches >= 2 && 2 * tally->launches >= (double)loop.passes &&
                      2 * tally->reruns < tally->launches;
        loop.recurs |= tally->launches >= 2 && 4 * tally->turns >= loop.passes;
        has_reruns |= tally->reruns > 0;
        has_new_work |= is_new;
        loop.advances |=
            is_new && 2 * tally->turns >= loop.passes && 2 * tally->unused < tally->launches;
    }
    loop.is_rerun = has_reruns && !has_new_work;
    return loop;
}

void loop_touch(Review *review, const HostLoop *loop)
{
    EACH_EVENT (number, review)
        if (loop->inside[number])
            review_touch(review, number);
}
