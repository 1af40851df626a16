// small-copies: runs of small copies in one direction, each of which pays for a call. Priced as one
// copy for each run.
#include "rules/program/shared/review.h"

enum {
    SMALL_COPY_CALLS = 4, // a copy is small if its bytes take less time than this many calls
    SHORTEST_RUN = 4,     // on average; two or three arrays that go together are not worth packing
};

// Counts, for each event, the occurrences that came straight after another copy the same way.
static uint64_t *count_followers(Review *review)
{
    uint64_t *followers = ARENA_ARRAY(review->scratch, uint64_t, review->log->events.count);
    uint32_t last = NO_EVENT;
    for (EventCursor at = {review->log}; events_next(&at);) {
        const Event *event = review_event(review, at.event);
        Engine engine = timeline_engine(&event->call);
        if (engine == ENGINE_NONE)
            continue;
        bool small = event->call.kind == EVENT_COPY && !event->call.in_graph &&
                     !review->claimed[at.event] &&
                     event_each_us(event) < SMALL_COPY_CALLS * review->device->copy_call_us;
        if (small && last != NO_EVENT &&
            timeline_engine(&review_event(review, last)->call) == engine) {
            followers[at.event]++;
            review_join(review, last, at.event);
        }
        last = small ? at.event : NO_EVENT;
    }
    return followers;
}

static void find_small_copies(Review *review)
{
    Arena *arena = review->arena;
    const uint64_t *followers = count_followers(review);
    Causes causes = review_take_causes(review);
    ARRAY_EACH (cause, &causes) {
        EventTotals copies = review_totals(review, cause, EVENT_COPY);
        uint64_t batches = copies.count;
        ARRAY_EACH (number, cause)
            batches -= followers[*number];
        if (copies.count < MANY_COPIES || copies.count < SHORTEST_RUN * batches)
            continue;
        // A follower's bytes still move, but as part of the copy before: no call, and no wait.
        ARRAY_EACH (number, cause) {
            EventChange *change = review_touch(review, *number);
            change->share =
                (double)followers[*number] / (double)review_event(review, *number)->count;
            change->call.in_graph = true;
            change->call.blocking = false;
        }
        Finding finding = {
            .level = LEVEL_WARNING,
            .message = "many small copies follow each other, and each pays for a call",
            .counted = arena_format(arena, "%s copies of %s on average, where %s would do",
                                    text_count(arena, copies.count),
                                    text_bytes(arena, copies.bytes / (double)copies.count),
                                    text_count(arena, batches)),
            .help =
                "gather the pieces in one buffer and copy that; `cudaMemcpy2D` copies rows that "
                "are evenly spaced"};
        review_price(review, &finding);
        if (review_report(review, finding, cause))
            ARRAY_EACH (number, cause)
                review->claimed[*number] = true;
    }
}

const Rule rule_small_copies = {
    .name = "small-copies",
    .summary = "many small copies",
    .group = GROUP_PROGRAM,
    .place = 4,
    .in_log = find_small_copies,
};
