// host-round-trip: in each step of a loop the host waits for a small result. Priced as the loop
// without the trips of a value that goes back to the device, and with fewer of any other.
#include "rules/program/shared/loop.h"

enum {
    FEWEST_TRIPS = 4,
    STEPS_BETWEEN_TESTS = 8,
    LARGEST_VALUE = 32, // bytes; more are partial results, which a kernel would have to combine
};

// By event.
typedef struct HostStall {
    uint64_t count; // times that the host stood still there for a result
    uint32_t fetch; // the event that gave it the result: this one, or one beside this wait
} HostStall;

static bool is_fetch(const Review *review, uint32_t number)
{
    const Event *event = review_event(review, number);
    return event->verdicts[VERDICT_FETCHED] && !event->call.in_graph && !review->claimed[number];
}

static bool goes_back(const Event *fetch)
{
    return 2 * fetch->verdicts[VERDICT_SENT_BACK] >= fetch->verdicts[VERDICT_FETCHED];
}

static void add_stall(Review *review, HostStall *stalls, uint32_t event, uint32_t fetch)
{
    stalls[event] = (HostStall){stalls[event].count + 1, fetch};
    review_join(review, fetch, event);
}

// Joins the fetches of each loop, and the waits beside them.
static HostStall *gather_trips(Review *review)
{
    HostStall *stalls = ARENA_ARRAY(review->scratch, HostStall, review->log->events.count);
    bool *seen = ARENA_ARRAY(review->scratch, bool, review->log->events.count);
    uint32_t awaited = NO_EVENT, wait = NO_EVENT, last = NO_EVENT;
    for (EventCursor at = {review->log}; events_next(&at);) {
        const Event *event = review_event(review, at.event);
        if (event_is_wait(event)) {
            if (awaited != NO_EVENT)
                add_stall(review, stalls, at.event, awaited);
            wait = awaited == NO_EVENT ? at.event : NO_EVENT;
            awaited = NO_EVENT;
            continue;
        }
        bool is_copy = event->call.kind == EVENT_COPY;
        if (is_fetch(review, at.event) && event->count >= FEWEST_TRIPS) {
            if (is_copy && wait != NO_EVENT)
                add_stall(review, stalls, wait, at.event);
            if (event->call.blocking)
                add_stall(review, stalls, at.event, at.event);
            if (seen[at.event])
                review_join(review, last, at.event);
            seen[at.event] = true;
            awaited = last = at.event;
        } else if (event->call.kind == EVENT_LAUNCH && awaited != NO_EVENT &&
                   review_event(review, awaited)->call.kind == EVENT_COPY) {
            awaited = NO_EVENT;
        }
        if (timeline_engine(&event->call) != ENGINE_NONE)
            wait = NO_EVENT;
    }
    return stalls;
}

// CUB takes its scratch memory from the caller, and does not wait.
static void replace_thrust(Review *review, uint32_t fetch)
{
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        if (!review_same_line(review, fetch, number) || number == fetch)
            continue;
        if (event->call.kind == EVENT_ALLOCATE || event->call.kind == EVENT_FREE ||
            event_is_wait(event))
            review_drop(review, number, (double)event->count);
        else
            review_touch(review, number);
    }
}

static void keep_on_device(Review *review, uint32_t number)
{
    const Event *fetch = review_event(review, number);
    if (review_event(review, fetch->taker)->call.kind == EVENT_COPY)
        review_drop(review, fetch->taker, (double)fetch->count);
    if (review_is_thrust(review, number))
        replace_thrust(review, number);
    if (fetch->call.kind != EVENT_COPY || fetch->call.bytes <= LARGEST_VALUE)
        return;
    EventChange *change = review_touch(review, number);
    change->dropped = false;
    change->call = (Call){EVENT_LAUNCH, .stream = fetch->call.stream, .device = fetch->call.device,
                          .non_blocking = fetch->call.non_blocking};
    change->each_us = 2 * review->device->kernel_us;
}

static bool has_several_grids(const ProfileKernel *kernel)
{
    for (size_t i = 0; kernel && i < kernel->groups.count; i++) {
        const Workload *workload = &kernel->groups.items[i].workload;
        if (workload->blocks !=
            workload->launches * (double)dim3_volume(kernel->groups.items[0].grid))
            return true;
    }
    return false;
}

static void word_sent_back(const Review *review, uint32_t number, Finding *finding)
{
    Arena *arena = review->arena;
    const Event *fetch = review_event(review, number);
    const char *combine = "";
    if (fetch->call.bytes > LARGEST_VALUE)
        combine = "combine the partial results in a kernel of one block; then ";
    else if (review_is_thrust(review, number))
        combine = "call `cub::DeviceReduce`, which does not wait, with scratch memory from before "
                  "the loop; then ";
    if (review_event(review, fetch->taker)->call.kind == EVENT_LAUNCH) {
        const char *taker = review_kernel_name(review, fetch->taker);
        finding->message = arena_format(
            arena,
            "this value comes to the host in each step, and goes back as an argument of `%s`",
            taker);
        finding->help = arena_format(arena,
                                     "%sleave the value in device memory, pass `%s` a pointer to "
                                     "it, and do the host's arithmetic there",
                                     combine, taker);
        if (has_several_grids(review_kernel(review, fetch->taker)))
            finding->help = arena_format(
                arena,
                "%s; if it sizes the grid, launch the largest, and let the spare threads return",
                finding->help);
    } else {
        finding->message = "this value comes to the host in each step, and goes back in a copy";
        finding->help = arena_format(arena,
                                     "%sleave the value in device memory, drop the copy at %s, and "
                                     "do the host's arithmetic in the kernel that reads it",
                                     combine, review_line_text(review, fetch->taker));
    }
    finding->caveat = "the gain is the loop's, once every such value in it stays on the device; "
                      "one that the host also tests can be fetched every few steps";
}

// Whether the loop already takes several steps for each fetch, or each answers for new data.
static bool needs_its_fetches(const Review *review, const HostLoop *loop)
{
    uint64_t *by_site = ARENA_ARRAY(review->scratch, uint64_t, review->log->sites.count), steps = 0;
    EACH_EVENT (number, review) {
        const Call *call = &review_event(review, number)->call;
        if (timeline_engine(call) == ENGINE_UPLOAD && call->bytes > LARGEST_VALUE &&
            2 * loop->inside[number] >= loop->passes)
            return true;
        if (call->kind == EVENT_LAUNCH) {
            by_site[call->site] += loop->inside[number];
            steps = MAX(steps, by_site[call->site]);
        }
    }
    return steps >= loop->passes * STEPS_BETWEEN_TESTS / 2;
}

static void report_trips(Review *review, const EventNumbers *cause, const HostStall *stalls)
{
    uint32_t shown = NO_EVENT; // the stall that the finding is worded for
    ARRAY_EACH (number, cause)
        if (stalls[*number].count >= FEWEST_TRIPS &&
            (shown == NO_EVENT || goes_back(review_event(review, stalls[*number].fetch)) >
                                      goes_back(review_event(review, stalls[shown].fetch))))
            shown = *number;
    if (shown == NO_EVENT)
        return;
    HostLoop loop = loop_around(review, cause);
    if (loop.is_rerun || 2 * loop.launches < loop.passes ||
        (!goes_back(review_event(review, stalls[shown].fetch)) && needs_its_fetches(review, &loop)))
        return;

    loop_touch(review, &loop);
    bool tests = false;
    ARRAY_EACH (number, cause) {
        const Event *event = review_event(review, *number);
        bool is_wait = event_is_wait(event);
        bool returns = goes_back(is_wait ? review_event(review, stalls[*number].fetch) : event);
        double count = (double)(is_wait ? stalls[*number].count : event->verdicts[VERDICT_FETCHED]);
        tests |= !returns;
        if (event->call.kind != EVENT_LAUNCH)
            review_drop(review, *number, returns ? count : count - count / STEPS_BETWEEN_TESTS);
        if (returns && !is_wait)
            keep_on_device(review, *number);
    }
    // A loop that tests seldom goes on for some steps after it could have ended.
    if (tests)
        review->added_us =
            review_touched_us(review) / (double)loop.passes * (STEPS_BETWEEN_TESTS - 1) / 2;

    uint32_t number = stalls[shown].fetch;
    const Event *fetch = review_event(review, number);
    bool is_copy = fetch->call.kind == EVENT_COPY;
    Finding finding = {
        .level = LEVEL_WARNING,
        .at = review_location(review, is_copy ? number : shown),
        .message = "the host waits for this small result in each step",
        .counted = arena_format(review->arena, "%s for %s, and each leaves the device idle",
                                text_plural(review->arena, stalls[shown].count, "wait", "waits"),
                                is_copy ? text_bytes(review->arena, (double)fetch->call.bytes)
                                        : "a value in managed or pinned memory"),
        .help = arena_format(review->arena,
                             "if it ends the loop, fetch it only every %d steps; if it is kept, "
                             "gather it in a device array and fetch that after the loop; if a "
                             "launch depends on it, let that kernel read it",
                             STEPS_BETWEEN_TESTS),
        .caveat = "the gain is the loop's; a few steps more than it needs must do no harm"};
    if (goes_back(fetch))
        word_sent_back(review, number, &finding);
    review_price(review, &finding);
    review_report(review, finding, cause);
    // These waits are needed as the program stands, and the copies are too small to speed up.
    ARRAY_EACH (event, cause)
        review->claimed[*event] |= review_event(review, *event)->call.kind != EVENT_LAUNCH;
}

static void find_round_trips(Review *review)
{
    const HostStall *stalls = gather_trips(review);
    Causes causes = review_take_causes(review);
    ARRAY_EACH (cause, &causes)
        report_trips(review, cause, stalls);
}

const Rule rule_host_round_trip = {
    .name = "host-round-trip",
    .summary = "a wait for a small result in each step",
    .group = GROUP_PROGRAM,
    .in_log = find_round_trips,
    .follows_data = true,
};
