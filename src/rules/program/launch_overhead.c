// launch-overhead: a loop of launches that waits after each one, or whose kernels are as short as a
// launch call. Priced as the loop without the waits or, if that gains too little, as one launch or
// a CUDA graph.
#include "rules/program/shared/loop.h"

enum {
    MANY_LAUNCHES = 16,     // from one line, for it to count as a loop
    FEWEST_CHANGES = 2,     // by the host; one may be the set-up
    SHORT_KERNEL_CALLS = 2, // a kernel is short if it takes less time than this many launch calls
};

static bool is_repeated_launch(const Event *event)
{
    return event->call.kind == EVENT_LAUNCH && !event->call.in_graph &&
           event->count >= MANY_LAUNCHES;
}

// Joins the launches and waits of each loop. Counts, for each launch, the times that it followed
// another with no copy between them, and for each wait, the times that it stood between two such.
static uint64_t *gather_loops(Review *review)
{
    size_t events = review->log->events.count;
    uint64_t *between = ARENA_ARRAY(review->scratch, uint64_t, events);
    bool *seen = ARENA_ARRAY(review->scratch, bool, events);
    uint32_t launch = NO_EVENT, wait = NO_EVENT;
    for (EventCursor at = {review->log}; events_next(&at);) {
        const Event *event = review_event(review, at.event);
        if (is_repeated_launch(event) && !review->claimed[at.event]) {
            // A launch's first occurrence follows whatever came before the loop, so it joins
            // nothing.
            if (launch != NO_EVENT && seen[at.event])
                review_join(review, launch, at.event);
            // The host must wait before it changes what the launches read.
            if (event->verdicts[VERDICT_HOST_FED] >= FEWEST_CHANGES)
                launch = NO_EVENT;
            if (launch != NO_EVENT && wait != NO_EVENT &&
                review_event(review, wait)->count >= MANY_LAUNCHES) {
                review_join(review, launch, wait);
                between[wait]++;
            }
            between[at.event] += launch != NO_EVENT;
            seen[at.event] = true;
            launch = at.event;
            wait = NO_EVENT;
        } else if (event_is_wait(event) && !review->claimed[at.event]) {
            // A wait for an event is there to time the launch.
            wait = event->call.kind == EVENT_WAIT_MARK ? NO_EVENT : at.event;
        } else if (timeline_engine(&event->call) != ENGINE_NONE || event->call.blocking ||
                   event_is_wait(event)) {
            launch = NO_EVENT;
        }
    }
    return between;
}

// Drops the needless waits, and puts the launches in a graph if asked.
static void repair_loop(Review *review, const EventNumbers *cause, const uint64_t *between,
                        bool graph)
{
    ARRAY_EACH (number, cause) {
        const Event *event = review_event(review, *number);
        EventChange *change = review_touch(review, *number);
        change->dropped = event_is_wait(event);
        if (change->dropped || graph)
            change->share = (double)between[*number] / (double)event->count;
        change->call.in_graph = true;
        // Capturing a launch, and then instantiating it, each cost about a call.
        if (graph && !change->dropped)
            review->added_us += 2 * review->device->launch_call_us;
    }
}

// Whether the launches are all of one line, and each has a part of the data to itself.
static bool are_parts_of_one(const Review *review, const EventNumbers *cause)
{
    const Call *first = &review_event(review, cause->items[0])->call;
    ARRAY_EACH (number, cause) {
        const Event *event = review_event(review, *number);
        if (!event_is_wait(event) &&
            (event->call.site != first->site || event->call.kernel != first->kernel ||
             event->verdicts[VERDICT_INDEPENDENT] < event->count))
            return false;
    }
    return true;
}

// One launch does the work of all, side by side as far as the device has room.
static void merge_launches(Review *review, const EventNumbers *cause, const uint64_t *between)
{
    ARRAY_EACH (number, cause) {
        const Event *event = review_event(review, *number);
        double work_us = MAX(event_each_us(event) - review->device->kernel_us, 0);
        review_drop(review, *number, (double)between[*number]);
        review->added_us += (double)between[*number] * work_us * event->call.share;
    }
}

static bool can_share_a_launch(const Review *review, uint32_t first, uint32_t second)
{
    const Event *event = review_event(review, second);
    const ProfileKernel *a = review_kernel(review, first), *b = review_kernel(review, second);
    return event->verdicts[VERDICT_APART] == event->count &&
           review_event(review, first)->count == event->count && a && b && a->groups.count &&
           b->groups.count && !review_is_thrust(review, first) &&
           !review_is_thrust(review, second) &&
           !memcmp(&a->groups.items[0].workload.block, &b->groups.items[0].workload.block,
                   sizeof(Dim3));
}

// By event: the times that it came straight after the event numbered before it.
static uint64_t *count_successions(const Review *review)
{
    uint64_t *counts = ARENA_ARRAY(review->scratch, uint64_t, review->log->events.count);
    uint32_t last = NO_EVENT;
    for (EventCursor at = {review->log}; events_next(&at); last = at.event)
        counts[at.event] += last != NO_EVENT && at.event == last + 1;
    return counts;
}

// Prices one launch for each two neighbours that share no data. Returns whether that is a warning.
static bool report_neighbours(Review *review, const EventNumbers *cause, Finding finding)
{
    const uint64_t *successions = count_successions(review);
    bool *is_cause = ARENA_ARRAY(review->scratch, bool, review->log->events.count);
    ARRAY_EACH (number, cause)
        is_cause[*number] = !event_is_wait(review_event(review, *number));
    Text pairs = {review->scratch};
    for (uint32_t second = 1; second < review->log->events.count; second++) {
        uint32_t first = second - 1;
        const Event *event = review_event(review, second);
        if (!is_cause[first] || !is_cause[second] || successions[second] < event->count ||
            !can_share_a_launch(review, first, second))
            continue;
        is_cause[second] = false;
        EventChange *both = review_touch(review, first);
        double first_us = both->each_us, second_us = event_each_us(event);
        double shared_us = first_us * both->call.share + second_us * event->call.share;
        both->share = 1;
        both->each_us = MAX(MAX(first_us, second_us), shared_us - review->device->kernel_us);
        review_drop(review, second, (double)event->count);
        text_addf(&pairs, "%s%s with %s", pairs.size ? ", " : "", review_line_text(review, first),
                  review_line_text(review, second));
    }
    review_price(review, &finding);
    finding.level = finding_level(finding_speedup(&finding), false);
    if (finding.level != LEVEL_WARNING)
        return false;
    finding.help = arena_format(
        review->arena,
        "make one launch of two that share no data, and choose the body by `blockIdx.y`: %s",
        pairs.bytes);
    finding.caveat = "a CUDA graph of the loop's pass would also save the launches' cost";
    return review_report(review, finding, cause);
}

static void report_short_launches(Review *review, const EventNumbers *cause,
                                  const uint64_t *between, const HostLoop *loop, Finding finding)
{
    Finding plain = finding;
    loop_touch(review, loop);
    if (are_parts_of_one(review, cause)) {
        merge_launches(review, cause, between);
        review->added_us += review->device->synchronize_us; // which now counts, beside so little
        review_price(review, &finding);
        finding.level = LEVEL_WARNING;
        finding.help = "make one launch for them all, with the loop's index in `blockIdx.y`: none "
                       "needs another's result";
        review_report(review, finding, cause);
        return;
    }
    repair_loop(review, cause, between, true);
    review_price(review, &finding);
    // A graph makes the program more rigid, so it is a trade-off.
    finding.is_trade_off = true;
    finding.level = finding_level(finding_speedup(&finding), true);
    finding.help =
        "capture a pass of the loop in a CUDA graph and launch that, or give each launch more work";
    ARRAY_EACH (number, cause) {
        if (event_mostly(review_event(review, *number), VERDICT_NEW_ARGUMENTS)) {
            finding.level = LEVEL_NOTE;
            finding.caveat =
                "a graph repeats its arguments, so those that change must move to device memory";
        }
    }
    if (finding.level == LEVEL_NOTE) {
        loop_touch(review, loop);
        if (report_neighbours(review, cause, plain))
            return;
    }
    review_report(review, finding, cause);
}

// Whether a wait may be all that orders the launches of two streams, or of two devices.
static bool waits_order_streams(const Review *review, const EventNumbers *cause)
{
    const Call *first = &review_event(review, cause->items[0])->call;
    bool waits = false, has_several = false;
    ARRAY_EACH (number, cause) {
        const Event *event = review_event(review, *number);
        waits |= event_is_wait(event);
        has_several |= !event_is_wait(event) &&
                       (event->call.stream != first->stream || event->call.device != first->device);
    }
    return waits && has_several;
}

static void report_loop(Review *review, const EventNumbers *cause, const uint64_t *between)
{
    HostLoop loop = loop_around(review, cause);
    if (loop.is_rerun || waits_order_streams(review, cause))
        return;
    Arena *arena = review->arena;
    uint64_t launches = 0, waits = 0;
    uint32_t wait = NO_EVENT;
    double kernels_us = 0;
    ARRAY_EACH (number, cause) {
        const Event *event = review_event(review, *number);
        if (event_is_wait(event)) {
            waits += between[*number];
            wait = *number;
        } else {
            launches += event->count;
            kernels_us += event->device_us;
        }
    }
    const char *name = review_kernel_name(review, cause->items[0]);
    const char *counted =
        arena_format(arena, "%s launches of about %s each", text_count(arena, launches),
                     text_time(arena, kernels_us / (double)launches));
    if (waits) {
        Finding finding = {
            .level = LEVEL_WARNING,
            .message = arena_format(arena, "the host waits after each launch of `%s`", name),
            .counted = arena_format(arena, "%s, and %s with no copy before the next launch",
                                    counted, text_plural(arena, waits, "wait", "waits")),
            .help = arena_format(arena, "drop the wait at %s: a stream runs its launches in order",
                                 review_line_text(review, wait)),
            .caveat = "keep the wait if the host reads or writes managed or pinned memory there"};
        if (review_is_thrust(review, wait))
            finding.help = arena_format(
                arena,
                "pass `thrust::cuda::par_nosync` first at %s: a stream runs its launches in order",
                review_line_text(review, wait));
        loop_touch(review, &loop);
        repair_loop(review, cause, between, false);
        review_price(review, &finding);
        if (finding_level(finding_speedup(&finding), false) == LEVEL_WARNING) {
            review_report(review, finding, cause);
            return;
        }
    }
    if (kernels_us >= SHORT_KERNEL_CALLS * (double)launches * review->device->launch_call_us)
        return;
    report_short_launches(
        review, cause, between, &loop,
        (Finding){.counted = counted,
                  .message =
                      arena_format(arena, "launching `%s` costs as much as running it", name)});
}

static void find_launch_overhead(Review *review)
{
    const uint64_t *between = gather_loops(review);
    Causes causes = review_take_causes(review);
    ARRAY_EACH (cause, &causes)
        if (is_repeated_launch(review_event(review, cause->items[0])))
            report_loop(review, cause, between);
}

const Rule rule_launch_overhead = {
    .name = "launch-overhead",
    .summary = "many tiny launches, or a wait after each",
    .group = GROUP_PROGRAM,
    .place = 7,
    .in_log = find_launch_overhead,
};
