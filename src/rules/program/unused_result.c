// unused-result: a launch, a copy or a memset whose output is overwritten, freed or left unread.
// Priced as the timeline without those calls. A program that times its calls means to waste them.
#include "rules/program/shared/loop.h"
#include "rules/program/shared/waste.h"

enum { FEWEST_PASSES = 3 }; // of a loop

// By event: the occurrences that a wait or a mark parts from the calls before and after them.
static uint64_t *count_timed_apart(const Review *review)
{
    uint64_t *apart = ARENA_ARRAY(review->scratch, uint64_t, review->log->events.count);
    uint32_t open = NO_EVENT;
    bool is_idle = true;
    for (EventCursor at = {review->log}; events_next(&at);) {
        const Event *event = review_event(review, at.event);
        if (event_is_wait(event) || event->call.kind == EVENT_MARK) {
            if (open != NO_EVENT)
                apart[open]++;
            open = NO_EVENT;
            is_idle = true;
        } else if (timeline_engine(&event->call) != ENGINE_NONE) {
            open = is_idle ? at.event : NO_EVENT;
            is_idle = event->call.blocking || event->call.kind == EVENT_SET;
        }
    }
    return apart;
}

// Whether the launch's kernel is ever rerun, or, if that counts too, launched again after it.
static bool is_launched_again(const Review *review, uint32_t launch, bool only_as_rerun)
{
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        bool is_again = number == launch ? event->count > 1 : number > launch;
        if (event->call.kind == EVENT_LAUNCH &&
            event->call.kernel == review_event(review, launch)->call.kernel &&
            (event->verdicts[VERDICT_RERUN] || (is_again && !only_as_rerun)))
            return true;
    }
    return false;
}

// Whether the calls are a warm-up or a timing loop, or a reset before its runs.
static bool is_only_timed(const Review *review, const EventNumbers *cause, const uint64_t *apart)
{
    const Event *event = review_event(review, cause->items[0]);
    const Event *later = review_event(review, event->overwriter);
    bool is_launch = event->call.kind == EVENT_LAUNCH;
    bool is_replaced = 2 * event->verdicts[VERDICT_OVERWRITTEN] > event->verdicts[VERDICT_UNUSED];
    if (event->count >= FEWEST_PASSES && loop_around(review, cause).advances)
        return false;
    if (event->call.kind == EVENT_SET && event->count < FEWEST_PASSES &&
        apart[cause->items[0]] == event->count)
        return true;
    if (is_replaced && (!is_launch || event_mostly(event, VERDICT_FILLS)))
        return event->verdicts[VERDICT_RERUN] && later->verdicts[VERDICT_RERUN] &&
               (later->call.kind != EVENT_LAUNCH || event_mostly(later, VERDICT_FILLS) ||
                2 * apart[event->overwriter] > later->count);
    if (is_launch)
        return is_launched_again(review, cause->items[0], is_replaced);
    return event->verdicts[VERDICT_RERUN];
}

// Dropping a call would gain without limit if it were judged alone, so it is judged among all the
// program's work on its engine. Returns whether any of that work is of use.
static bool touch_its_engine(Review *review, const Call *call)
{
    bool useful = false;
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        if (timeline_engine(&event->call) == timeline_engine(call)) {
            review_touch(review, number);
            useful = useful || (event->call.kind == EVENT_LAUNCH &&
                                event->verdicts[VERDICT_UNUSED] < event->count);
        }
    }
    return useful;
}

static void word_unused(const Review *review, uint32_t number, Waste waste, Finding *finding)
{
    Arena *arena = review->arena;
    const Event *event = review_event(review, number);
    if (event->call.kind == EVENT_LAUNCH) {
        finding->message = arena_format(arena, "nothing reads what `%s` writes",
                                        review_kernel_name(review, number));
        finding->counted =
            arena_format(arena, "%s whose output was overwritten, freed or left unread",
                         waste_count(arena, waste, "launch", "launches"));
        finding->help =
            waste.wasted < waste.all
                ? "launch it only when its output will be read"
                : "drop the launch, or check that its output goes where you meant it to";
        if (event_mostly(event, VERDICT_FILLS) && review_makes_vector(review, number))
            finding->help =
                "a vector fills itself when it is made: take this one's memory from `cudaMalloc`";
    } else if (event->call.kind == EVENT_SET) {
        finding->message = "all that this memset writes is overwritten before it is read";
        finding->counted = arena_format(arena, "%s, %s in all, overwritten at %s",
                                        waste_count(arena, waste, "memset", "memsets"),
                                        text_bytes(arena, waste.bytes),
                                        review_line_text(review, event->overwriter));
        finding->help = "drop the memset: a buffer that is then written whole needs no first value";
    } else {
        finding->message = "nothing reads what this copy writes";
        finding->counted = arena_format(arena, "%s, %s in all, overwritten, freed or left unread",
                                        waste_count(arena, waste, "copy", "copies"),
                                        text_bytes(arena, waste.bytes));
        finding->help = "drop the copy: a buffer that a kernel only writes needs no first value";
    }
}

static uint64_t wasted_of(const Event *event)
{
    // A memset that is only left unread is a precaution, or empties the caches for a benchmark.
    return event->verdicts[event->call.kind == EVENT_SET ? VERDICT_OVERWRITTEN : VERDICT_UNUSED];
}

// Whether it is one part of a call of Thrust, which is of use as a whole.
static bool is_inside_thrust(const Review *review, uint32_t part)
{
    if (review_makes_vector(review, part) || !review_is_thrust(review, part))
        return false;
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        if (event->call.kind == EVENT_LAUNCH && !event_mostly(event, VERDICT_UNUSED) &&
            (event->call.kernel != review_event(review, part)->call.kernel ||
             review_event(review, part)->call.kind != EVENT_LAUNCH) &&
            review_same_line(review, part, number))
            return true;
    }
    return false;
}

static void report_unused(Review *review, const EventNumbers *cause, const uint64_t *apart)
{
    uint32_t number = cause->items[0];
    const Event *first = review_event(review, number);
    // The last pass of a loop prepares for one that never comes.
    bool is_last_pass = cause->count == 1 && first->count >= FEWEST_PASSES && wasted_of(first) == 1;
    if (is_last_pass || is_inside_thrust(review, number) || is_only_timed(review, cause, apart))
        return;
    Waste waste = {0};
    ARRAY_EACH (each, cause)
        waste_drop(review, *each, wasted_of(review_event(review, *each)), &waste);
    bool useful = touch_its_engine(review, &first->call);
    Finding finding = {.level = LEVEL_WARNING,
                       .caveat = "true of this run's input; ignore it in a warm-up or a benchmark"};
    if (first->call.kind == EVENT_COPY)
        finding.level = waste_level_of_copies(review, waste);
    // A variant may be timed once. And a run that was cut short makes too much of its set-up.
    bool may_be_timed =
        first->call.kind == EVENT_LAUNCH && (!useful || apart[number] == first->count);
    if ((may_be_timed && !(waste.all >= FEWEST_PASSES && loop_around(review, cause).advances)) ||
        (!review->log->has_ended && waste.all < FEWEST_PASSES))
        finding.level = LEVEL_NOTE;
    word_unused(review, number, waste, &finding);
    review_price(review, &finding);
    review_report(review, finding, cause);
}

static void find_unused_results(Review *review)
{
    static const EventKind kinds[] = {EVENT_LAUNCH, EVENT_COPY, EVENT_SET};
    const uint64_t *apart = count_timed_apart(review);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        EACH_EVENT (number, review) {
            const Event *event = review_event(review, number);
            if (event->call.kind == kinds[i] && wasted_of(event) && !review->claimed[number])
                review_choose(review, number);
        }
        Causes causes = review_take_causes(review);
        ARRAY_EACH (cause, &causes)
            report_unused(review, cause, apart);
    }
}

const Rule rule_unused_result = {
    .name = "unused-result",
    .summary = "a launch, copy or memset whose result nothing reads",
    .group = GROUP_PROGRAM,
    .place = 2,
    .in_log = find_unused_results,
    .follows_data = true,
};
