// default-stream: a call in the legacy default stream, between the work of other streams, which it
// waits for and holds up. Priced as the loop with the call in the stream whose data it uses.
#include "rules/program/shared/loop.h"

static bool is_work(const Call *call)
{
    return call->kind == EVENT_LAUNCH || call->kind == EVENT_COPY || call->kind == EVENT_SET;
}

// A call that joins several streams, or hands data to several, needs the order that it imposes.
static bool can_move(const Review *review, uint32_t number)
{
    const Event *event = review_event(review, number);
    return !review->claimed[number] && !event->call.in_graph && !event->verdicts[VERDICT_JOINS] &&
           !event->verdicts[VERDICT_SENT_BACK];
}

static void forget_strays(EventNumbers *strays, uint64_t *pending)
{
    ARRAY_EACH (stray, strays)
        pending[*stray] = 0;
    strays->count = 0;
}

// Joins the default stream's calls that stand between the work of others with no wait for the
// device, and counts the times that each does.
static uint64_t *gather_strays(Review *review)
{
    uint64_t *between = ARENA_ARRAY(review->scratch, uint64_t, review->log->events.count);
    // Since the last work of another stream: the events, and the occurrences of each.
    EventNumbers strays = {0};
    uint64_t *pending = ARENA_ARRAY(review->scratch, uint64_t, review->log->events.count);
    bool is_ordered = false; // by a wait or an event, since then
    uint32_t stream = 0, last = NO_EVENT;
    bool has_several = false; // streams were given work since the default stream's last call
    for (EventCursor at = {review->log}; events_next(&at);) {
        const Call *call = &review_event(review, at.event)->call;
        is_ordered |=
            call->kind == EVENT_FOLLOW_MARK || event_is_wait(review_event(review, at.event));
        if (call->kind == EVENT_WAIT_DEVICE) {
            forget_strays(&strays, pending);
            stream = 0;
            last = NO_EVENT;
            has_several = false;
        } else if (call->stream && is_work(call) && !call->non_blocking) {
            has_several = !strays.count && stream && (has_several || stream != call->stream);
            stream = call->stream;
            // Nothing but these calls makes it wait for the stream whose data it takes.
            if (!is_ordered && event_mostly(review_event(review, at.event), VERDICT_CROSSES))
                forget_strays(&strays, pending);
            is_ordered = false;
            ARRAY_EACH (stray, &strays) {
                between[*stray] += pending[*stray];
                if (2 * between[*stray] < review_event(review, *stray)->count)
                    continue;
                if (last != NO_EVENT)
                    review_join(review, last, *stray);
                review_choose(review, last = *stray);
            }
            forget_strays(&strays, pending);
        } else if (!call->stream && stream && can_move(review, at.event) &&
                   // A mark after the work of several streams is there to time them all.
                   (is_work(call) || (call->kind == EVENT_MARK && !has_several))) {
            if (!pending[at.event]++)
                ARRAY_PUSH(review->scratch, &strays, at.event);
        }
    }
    return between;
}

static void move_to_its_stream(Review *review, uint32_t number)
{
    const Event *event = review_event(review, number);
    uint64_t follows = event->verdicts[VERDICT_FOLLOWS], feeds = event->verdicts[VERDICT_FEEDS];
    Call call = event->call;
    call.blocking = false;
    call.stream = EVENT_STREAM_LIMIT - 1; // of its own
    if (event_is_pageable(event)) {
        *(call.from == PLACE_PAGEABLE ? &call.from : &call.to) = PLACE_PINNED;
        review->added_us += review_pinning_us(review, review_pinned_bytes(review, number));
    }
    review_replace(review, number, call);
    if (follows || feeds || call.kind == EVENT_MARK)
        review_touch(review, number)->stream = feeds > follows ? STREAM_OF_NEXT : STREAM_OF_LAST;
}

static const char *help_for(const Review *review, uint32_t number)
{
    const Event *event = review_event(review, number);
    const char *stream =
        review->changes[number].stream ? "the stream whose data it uses" : "a stream of its own";
    switch (event->call.kind) {
    case EVENT_LAUNCH:
        return arena_format(review->arena, "launch it in %s: `<<<grid, block, 0, stream>>>`",
                            stream);
    case EVENT_SET: return arena_format(review->arena, "call `cudaMemsetAsync` with %s", stream);
    case EVENT_COPY:
        return arena_format(review->arena, "call `cudaMemcpyAsync` with %s%s", stream,
                            event_is_pageable(event) ? ", and memory from `cudaMallocHost`" : "");
    default: return "give `cudaEventRecord` the stream whose work it marks";
    }
}

static void report_strays(Review *review, const EventNumbers *cause, const uint64_t *between)
{
    HostLoop loop = loop_around(review, cause);
    loop_touch(review, &loop);
    uint64_t times = 0;
    bool copies = false;
    ARRAY_EACH (number, cause) {
        move_to_its_stream(review, *number);
        times += between[*number];
        copies |= review_event(review, *number)->call.blocking;
    }
    // The streams that it holds up begin before the first stray call, and end after the last.
    EACH_EVENT (number, review)
        if (review_event(review, number)->call.stream)
            review_touch(review, number);
    uint32_t first = cause->items[0];
    const char *subject =
        review_event(review, first)->call.kind == EVENT_LAUNCH
            ? arena_format(review->scratch, "`%s`", review_kernel_name(review, first))
            : "this call";
    Finding finding = {
        .level = LEVEL_WARNING,
        .message = arena_format(
            review->arena, "%s is in the default stream, so the other streams take turns", subject),
        .counted = arena_format(review->arena, "%s between the work of other streams",
                                text_plural(review->arena, times, "call", "calls")),
        .help = help_for(review, first),
        .caveat = copies ? "the gain is the loop's; wait for the stream before the host uses the "
                           "copy's buffer"
                         : "the gain is the loop's, once all such calls in it have a stream"};
    review_price(review, &finding);
    if (review_report(review, finding, cause))
        ARRAY_EACH (number, cause)
            review->claimed[*number] = true;
}

static void find_default_stream(Review *review)
{
    const uint64_t *between = gather_strays(review);
    Causes causes = review_take_causes(review);
    ARRAY_EACH (cause, &causes)
        report_strays(review, cause, between);
}

const Rule rule_default_stream = {
    .name = "default-stream",
    .summary = "a call with no stream, which makes the streams take turns",
    .group = GROUP_PROGRAM,
    .in_log = find_default_stream,
    .follows_data = true,
};
