// fusable-kernels: two launches in a row, where each thread of the second reads only what the same
// thread of the first wrote. Priced as one launch that keeps those values in registers.
#include "rules/program/shared/review.h"

#include <math.h>

typedef struct LaunchPair {
    uint32_t first, second; // events
    uint64_t count;         // times that the second followed the first
} LaunchPair;

static void report_pair(Review *review, LaunchPair pair)
{
    const Event *first = review_event(review, pair.first);
    const Event *second = review_event(review, pair.second);
    const char *producer = review_kernel_name(review, pair.first);
    const char *consumer = review_kernel_name(review, pair.second);
    double saved_us = second->saved_by_fusing_us / (double)second->count;

    EventChange *fused = review_touch(review, pair.first),
                *gone = review_touch(review, pair.second);
    fused->share = (double)pair.count / (double)first->count;
    fused->each_us = fmax(fused->each_us + gone->each_us - saved_us, review->device->kernel_us);
    gone->share = (double)pair.count / (double)second->count;
    gone->dropped = true;
    Finding finding = {
        .level = LEVEL_WARNING,
        .message =
            arena_format(review->arena, "`%s` and `%s` could be one kernel", producer, consumer),
        .counted = arena_format(review->arena,
                                "in the sampled blocks, each thread of `%s` reads only what the "
                                "same thread of `%s` wrote (%s)",
                                consumer, producer,
                                text_plural(review->arena, pair.count, "time", "times")),
        .help = "run both bodies in one kernel, and pass the value between them in a register",
        .caveat = "priced as if nothing else needed the value in memory"};
    review_price(review, &finding);
    review_report(review, finding, &(EventNumbers){(uint32_t[]){pair.second, pair.first}, 2});
}

static void find_fusable_kernels(Review *review)
{
    LaunchPair *pairs = ARENA_ARRAY(review->scratch, LaunchPair, review->log->events.count);
    uint32_t last = NO_EVENT;
    for (EventCursor at = {review->log}; events_next(&at);) {
        const Call *call = &review_event(review, at.event)->call;
        if (call->kind != EVENT_LAUNCH)
            continue;
        LaunchPair *pair = &pairs[at.event];
        if (call->fusable && last != NO_EVENT && (!pair->count || pair->first == last))
            *pair = (LaunchPair){last, at.event, pair->count + 1};
        last = at.event;
    }
    EACH_EVENT (number, review)
        if (pairs[number].count && !review->claimed[number] && review_kernel(review, number) &&
            review_kernel(review, pairs[number].first))
            report_pair(review, pairs[number]);
}

const Rule rule_fusable_kernels = {
    .name = "fusable-kernels",
    .summary = "two launches that could be one kernel",
    .group = GROUP_PROGRAM,
    .place = 1,
    .in_log = find_fusable_kernels,
    .follows_data = true,
};
