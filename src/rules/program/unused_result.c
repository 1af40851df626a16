// unused-result: a launch or a copy whose output is overwritten, freed or left unread. Priced as
// the timeline without those calls.
#include "rules/program/shared/waste.h"

// Whether the program times itself, and reads what some other launch of the kernel wrote.
static bool is_benchmarked(const Review *review, uint32_t kernel)
{
    bool timed = false, used = false;
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        timed = timed || event->call.kind == EVENT_MARK;
        used = used || (event->call.kind == EVENT_LAUNCH && event->call.kernel == kernel &&
                        event->verdicts[VERDICT_UNUSED] < event->count);
    }
    return timed && used;
}

// Dropping a call would gain without limit if it were judged alone, so it is judged among all the
// program's work of its kind. Returns whether any of that work is of use.
static bool touch_its_kind(Review *review, const Call *call)
{
    bool useful = false;
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        if (event->call.kind == call->kind &&
            timeline_engine(&event->call) == timeline_engine(call)) {
            review_touch(review, number);
            useful = useful || event->verdicts[VERDICT_UNUSED] < event->count;
        }
    }
    return useful;
}

static void report_unused(Review *review, const EventNumbers *cause)
{
    Arena *arena = review->arena;
    const Event *first = review_event(review, cause->items[0]);
    Waste waste = {0};
    ARRAY_EACH (number, cause)
        waste_drop(review, *number, review_event(review, *number)->verdicts[VERDICT_UNUSED],
                   &waste);
    bool useful = touch_its_kind(review, &first->call);
    Finding finding = {.level = LEVEL_WARNING,
                       .caveat = "true of this run's input; ignore it in a warm-up or a benchmark"};
    if (first->call.kind == EVENT_LAUNCH) {
        // A program that keeps no kernel's result is only timing them.
        if (!useful || is_benchmarked(review, first->call.kernel))
            finding.level = LEVEL_NOTE;
        finding.message = arena_format(arena, "nothing reads what `%s` writes",
                                       review_kernel_name(review, cause->items[0]));
        finding.counted =
            arena_format(arena, "%s whose output was overwritten, freed or left unread",
                         waste_count(arena, waste, "launch", "launches"));
        finding.help = "drop the launch, or check that its output goes where you meant it to";
    } else {
        finding.level = waste_level_of_copies(review, waste);
        finding.message = "nothing reads what this copy writes";
        finding.counted = arena_format(arena, "%s, %s in all, overwritten, freed or left unread",
                                       waste_count(arena, waste, "copy", "copies"),
                                       text_bytes(arena, waste.bytes));
        finding.help = "drop the copy: a buffer that a kernel only writes needs no first value";
    }
    review_price(review, &finding);
    review_report(review, finding, cause);
}

static void find_unused_results(Review *review)
{
    static const EventKind kinds[] = {EVENT_LAUNCH, EVENT_COPY};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        EACH_EVENT (number, review) {
            const Event *event = review_event(review, number);
            if (event->call.kind == kinds[i] && event->verdicts[VERDICT_UNUSED])
                review_choose(review, number);
        }
        Causes causes = review_take_causes(review);
        ARRAY_EACH (cause, &causes)
            report_unused(review, cause);
    }
}

const Rule rule_unused_result = {
    .name = "unused-result",
    .summary = "a launch or copy whose result nothing reads",
    .group = GROUP_PROGRAM,
    .place = 2,
    .in_log = find_unused_results,
    .follows_data = true,
};
