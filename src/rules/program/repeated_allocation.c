// repeated-allocation: a loop that frees memory, and allocates it again. Priced as the loop with
// one allocation before it, and so also without the wait that each free makes.
#include "rules/program/shared/loop.h"

enum {
    FEWEST_REPEATS = 3,
    TIMED_LAUNCHES = 8,
};

// What one allocating line does.
typedef struct AllocatingSite {
    uint64_t allocations, unreplaced_frees;
    uint64_t alive, most_alive;
    uint64_t repeats; // allocations that took the place of one that was freed
} AllocatingSite;

static bool is_allocation(const Event *event)
{
    return (event->call.kind == EVENT_ALLOCATE || event->call.kind == EVENT_FREE) &&
           !event->call.in_graph;
}

static uint32_t allocating_site(const Call *call)
{
    return call->kind == EVENT_FREE ? call->allocated_at : call->site;
}

static AllocatingSite *count_repeats(const Review *review)
{
    AllocatingSite *sites = ARENA_ARRAY(review->scratch, AllocatingSite, review->log->sites.count);
    for (EventCursor at = {review->log}; events_next(&at);) {
        const Event *event = review_event(review, at.event);
        if (!is_allocation(event))
            continue;
        AllocatingSite *site = &sites[allocating_site(&event->call)];
        if (event->call.kind == EVENT_FREE) {
            site->unreplaced_frees++;
            site->alive -= site->alive > 0;
            continue;
        }
        site->allocations++;
        site->alive++;
        site->most_alive = MAX(site->most_alive, site->alive);
        if (site->unreplaced_frees) {
            site->unreplaced_frees--;
            // A pool that has kept the memory is the repair.
            site->repeats += !event->call.pooled || event->call.maps;
        }
    }
    return sites;
}

// One free that stays keeps the wait, so all the allocations of a loop are one cause.
static void gather_loops(Review *review, const AllocatingSite *sites)
{
    bool *seen = ARENA_ARRAY(review->scratch, bool, review->log->sites.count);
    uint32_t last = NO_EVENT;
    for (EventCursor at = {review->log}; events_next(&at);) {
        const Event *event = review_event(review, at.event);
        if (!is_allocation(event) || sites[allocating_site(&event->call)].repeats < FEWEST_REPEATS)
            continue;
        bool follows = seen[event->call.site] || event->call.kind == EVENT_FREE;
        review_join(review, follows && last != NO_EVENT ? last : at.event, at.event);
        seen[event->call.site] = true;
        last = at.event;
    }
}

// Whether the line makes a vector whose first values are read, so that each pass needs them.
static bool needs_its_fill(const Review *review, uint32_t allocation)
{
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        if (event_mostly(event, VERDICT_FILLS) && !event_mostly(event, VERDICT_UNUSED) &&
            review_same_line(review, allocation, number))
            return true;
    }
    return false;
}

// A vector that is declared once is also filled once, and Thrust waits for each fill.
static void drop_fills(Review *review, uint32_t allocation)
{
    if (!review_makes_vector(review, allocation) || needs_its_fill(review, allocation))
        return;
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        bool is_fill = event_mostly(event, VERDICT_FILLS) && event_mostly(event, VERDICT_UNUSED);
        if ((is_fill || event_is_wait(event)) && review_same_line(review, allocation, number)) {
            review_drop(review, number, (double)event->count);
            review->claimed[number] = true;
        }
    }
}

static void word_allocation(const Review *review, uint32_t number, const AllocatingSite *sites,
                            Finding *finding)
{
    const Call *call = &review_event(review, number)->call;
    finding->message = "this memory is allocated and freed again in each pass of a loop";
    finding->help = "allocate it once, before the loop, at the largest size, and free it after";
    if (call->pooled) {
        finding->message = "the pool gives this memory back at each wait, and has to get it again";
        finding->help = "let the pool keep it: set `cudaMemPoolAttrReleaseThreshold` to "
                        "`UINT64_MAX` with `cudaMemPoolSetAttribute`";
    } else if (review_makes_vector(review, number)) {
        finding->help = needs_its_fill(review, number)
                            ? "declare the vector once, before the loop, and set its first values "
                              "in each pass with `thrust::fill`"
                            : "declare the vector once, before the loop, and reuse it";
    } else if (review_is_thrust(review, number) && review_line_has(review, number, EVENT_FREE)) {
        finding->message = "Thrust allocates and frees scratch memory in each of these calls";
        finding->help = "pass `thrust::cuda::par(pool)` first, with an allocator that keeps its "
                        "memory, as `warplint explain repeated-allocation` shows";
    } else if (review_is_thrust(review, number)) {
        finding->help = "declare the vector once, before the loop, and assign to it in each pass";
    } else if (sites[call->site].most_alive > 1) {
        finding->help = arena_format(
            review->arena,
            "%s; this line has up to %s in use at once, so keep each apart, and swap the pointers "
            "where a new one replaces an old",
            finding->help,
            text_plural(review->scratch, sites[call->site].most_alive, "buffer", "buffers"));
    }
}

// Whether each pass is one test of a benchmark, which leaves the allocations out of its time: it
// runs a kernel of its own, or the same launch many times, or between two waits.
static bool is_benchmark(const Review *review, const EventNumbers *cause, const HostLoop *loop)
{
    if (loop->launches && !loop->recurs)
        return true;
    return loop->is_rerun && (loop->launches >= TIMED_LAUNCHES * loop->passes ||
                              (loop->waits_and_marks >= 2 * loop->launches &&
                               !review_is_thrust(review, cause->items[0])));
}

static void report_allocations(Review *review, const EventNumbers *cause,
                               const AllocatingSite *sites)
{
    HostLoop loop = loop_around(review, cause);
    if (is_benchmark(review, cause, &loop))
        return;
    loop_touch(review, &loop);
    uint32_t costliest = NO_EVENT;
    double calls_us = 0;
    ARRAY_EACH (number, cause) {
        const Event *event = review_event(review, *number);
        const AllocatingSite *site = &sites[allocating_site(&event->call)];
        review_drop(review, *number, (double)event->count);
        review->added_us +=
            event->device_us * (1 - (double)site->repeats / (double)site->allocations);
        calls_us += event->device_us;
        if (event->call.kind == EVENT_ALLOCATE &&
            (costliest == NO_EVENT ||
             event->device_us > review_event(review, costliest)->device_us))
            costliest = *number;
    }
    if (costliest == NO_EVENT) {
        review_forget_changes(review);
        return;
    }
    // The allocation that stays would weigh too much on the few passes of a run that was cut short.
    if (!review->log->has_ended && !review->log->measured)
        review->added_us = 0;
    drop_fills(review, costliest);
    EventTotals made = review_totals(review, cause, EVENT_ALLOCATE);
    Finding finding = {.level = LEVEL_WARNING,
                       .at = review_location(review, costliest),
                       .counted = arena_format(
                           review->arena, "%s of %s on average, at about %s each with the free%s",
                           text_plural(review->arena, made.count, "allocation", "allocations"),
                           text_bytes(review->arena, made.bytes / (double)made.count),
                           text_time(review->arena, calls_us / (double)made.count),
                           review_event(review, costliest)->call.pooled
                               ? ""
                               : ", which also waits for the device"),
                       .caveat = "the gain is the loop's, once all of its allocations have gone"};
    word_allocation(review, costliest, sites, &finding);
    review_price(review, &finding);
    review_report(review, finding, cause);
}

static void find_repeated_allocations(Review *review)
{
    const AllocatingSite *sites = count_repeats(review);
    gather_loops(review, sites);
    Causes causes = review_take_causes(review);
    ARRAY_EACH (cause, &causes)
        report_allocations(review, cause, sites);
}

const Rule rule_repeated_allocation = {
    .name = "repeated-allocation",
    .summary = "memory allocated and freed in a loop",
    .group = GROUP_PROGRAM,
    .in_log = find_repeated_allocations,
};
