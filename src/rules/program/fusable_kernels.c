// fusable-kernels: two launches in a row, where each value that passes between them could stay in
// one thread. Priced as one launch that keeps those values in registers.
#include "rules/program/shared/loop.h"

#include <math.h>

typedef struct LaunchPair {
    uint32_t first, second;   // events
    uint64_t count;           // times that the second followed the first
    uint64_t marked, awaited; // of those, with a mark or a wait between them
} LaunchPair;

static void word_fusing(Review *review, LaunchPair pair, Finding *finding)
{
    Arena *arena = review->arena;
    const Event *second = review_event(review, pair.second);
    const char *producer = review_kernel_name(review, pair.first);
    const char *consumer = review_kernel_name(review, pair.second);
    const char *evidence;
    if (second->fusing == FUSING_INTO_FIRST || second->fusing == FUSING_WITH_SWAP) {
        evidence = arena_format(arena, "`%s` treats each value that `%s` wrote on its own",
                                consumer, producer);
        finding->help = arena_format(
            arena, "where `%s` stores a value, do to it what `%s` does, and drop that launch",
            producer, consumer);
    } else if (second->fusing == FUSING_INTO_SECOND) {
        evidence = arena_format(arena, "each value that `%s` wrote is read by one thread of `%s`",
                                producer, consumer);
        finding->help = arena_format(
            arena, "where `%s` loads a value, compute it as `%s` does, and drop that launch",
            consumer, producer);
    } else {
        evidence =
            arena_format(arena, "each thread of `%s` reads only what the same thread of `%s` wrote",
                         consumer, producer);
        finding->help =
            "run both bodies in one kernel, and pass the value between them in a register";
    }
    if (second->fusing == FUSING_WITH_SWAP)
        finding->help =
            arena_format(arena,
                         "%s; other threads still read the old values, so write the new ones to a "
                         "second array, and swap the two after each launch",
                         finding->help);
    finding->message = arena_format(arena, "`%s` and `%s` could be one kernel", producer, consumer);
    finding->counted = arena_format(arena, "in the sampled blocks, %s (%s)", evidence,
                                    text_plural(arena, pair.count, "time", "times"));
    finding->caveat = event_mostly(second, VERDICT_STILL_STORED)
                          ? "the value may be read again later, so store it as well"
                          : "priced as if nothing else needed the value in memory";
}

// Whether the program times the two apart: it marks the moment between them, or waits there in a
// loop that only repeats them.
static bool is_timed_apart(const Review *review, LaunchPair pair, const EventNumbers *cause)
{
    return 2 * pair.marked > pair.count ||
           (2 * pair.awaited > pair.count && loop_around(review, cause).is_rerun);
}

static bool is_launched_once(const Review *review, uint32_t launch)
{
    const Call *call = &review_event(review, launch)->call;
    uint64_t launches = 0;
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        if (event->call.kind == EVENT_LAUNCH && event->call.site == call->site &&
            event->call.kernel == call->kernel)
            launches += event->count;
    }
    return launches == 1;
}

// Whether one of the two stands before or after a loop, and meets the other only there.
static bool is_edge_of_loop(const Review *review, LaunchPair pair)
{
    return is_launched_once(review, pair.first) != is_launched_once(review, pair.second);
}

static bool writes_mapped_memory(const ProfileKernel *kernel)
{
    ARRAY_EACH (group, &kernel->groups)
        ARRAY_EACH (buffer, &group->buffers)
            if (buffer->written && (buffer->kind == BUFFER_HOST || buffer->kind == BUFFER_MANAGED))
                return true;
    return false;
}

static void report_pair(Review *review, LaunchPair pair)
{
    EventNumbers cause = {(uint32_t[]){pair.second, pair.first}, 2};
    if (is_timed_apart(review, pair, &cause) || is_edge_of_loop(review, pair))
        return;
    const Event *first = review_event(review, pair.first);
    const Event *second = review_event(review, pair.second);
    double saved_us = second->saved_by_fusing_us / (double)second->count;

    EventChange *fused = review_touch(review, pair.first),
                *gone = review_touch(review, pair.second);
    fused->share = (double)pair.count / (double)first->count;
    fused->each_us = fmax(fused->each_us + gone->each_us - saved_us, review->device->kernel_us);
    gone->share = (double)pair.count / (double)second->count;
    gone->dropped = true;
    Finding finding = {0};
    word_fusing(review, pair, &finding);
    if (pair.awaited && writes_mapped_memory(review_kernel(review, pair.first)))
        finding.help = arena_format(
            review->arena, "unless the host uses managed or pinned memory between the two, %s",
            finding.help);
    review_price(review, &finding);
    // A second array takes memory, so it is a trade-off.
    finding.is_trade_off = second->fusing == FUSING_WITH_SWAP;
    finding.level = finding_level(finding_speedup(&finding), finding.is_trade_off);
    // A run that was cut short cannot tell a step from set-up, or from kernels that are timed in
    // turn.
    if (!review->log->has_ended && pair.count == 1 && pair.awaited)
        finding.level = LEVEL_NOTE;
    review_report(review, finding, &cause);
}

static void find_fusable_kernels(Review *review)
{
    LaunchPair *pairs = ARENA_ARRAY(review->scratch, LaunchPair, review->log->events.count);
    uint32_t last = NO_EVENT;
    bool is_marked = false, is_awaited = false;
    for (EventCursor at = {review->log}; events_next(&at);) {
        const Call *call = &review_event(review, at.event)->call;
        is_marked |= call->kind == EVENT_MARK;
        is_awaited |= event_is_wait(review_event(review, at.event));
        if (call->kind != EVENT_LAUNCH)
            continue;
        LaunchPair *pair = &pairs[at.event];
        if (call->fusable && last != NO_EVENT && (!pair->count || pair->first == last))
            *pair = (LaunchPair){last, at.event, pair->count + 1, pair->marked + is_marked,
                                 pair->awaited + is_awaited};
        is_marked = is_awaited = false;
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
