// redundant-copy: a copy of bytes that the other side already has, because they were copied before
// or came from there unchanged. Priced as the timeline without those copies.
#include "rules/program/shared/loop.h"
#include "rules/program/shared/waste.h"

// How many of an event's occurrences were redundant.
static uint64_t needless(const Event *event)
{
    return event->verdicts[VERDICT_REPEATED] + event->verdicts[VERDICT_RETURNED];
}

static void word_redundant(Review *review, uint32_t number, Finding *finding)
{
    const Event *event = review_event(review, number);
    bool upload = timeline_engine(&event->call) == ENGINE_UPLOAD;
    const char *original = review_line_text(review, event->original);
    if (event->verdicts[VERDICT_REPEATED] >= event->verdicts[VERDICT_RETURNED]) {
        finding->message = upload ? "this copy sends the device what it already has"
                                  : "this copy fetches what the host already has";
        finding->help =
            review_event(review, event->original)->call.site == event->call.site
                ? "copy it once, outside the loop, and again only when it has changed"
                : arena_format(review->arena, "drop it: the copy at %s has moved the same bytes",
                               original);
    } else if (upload) {
        finding->message = "this copy sends back, unchanged, what was just fetched from the device";
        finding->help = arena_format(
            review->arena,
            "keep the data on the device: drop this copy, and fetch (%s) only at the end",
            original);
        finding->caveat = "priced without the fetches too: keep any that the host reads";
    } else {
        finding->message = "this copy fetches data that no kernel has changed";
        finding->help =
            arena_format(review->arena, "use the host's own copy, sent at %s", original);
    }
}

static void report_redundant(Review *review, const EventNumbers *cause)
{
    // A benchmark that times each pass on its own means to repeat the copies too.
    HostLoop loop = loop_around(review, cause);
    if (loop.is_rerun && loop.waits_and_marks)
        return;
    Waste waste = {0};
    uint32_t worst = cause->items[0];
    ARRAY_EACH (number, cause) {
        const Event *event = review_event(review, *number);
        waste_drop(review, *number, needless(event) + event->verdicts[VERDICT_ROUND_TRIP], &waste);
        if (needless(event) * event->call.bytes >
            needless(review_event(review, worst)) * review_event(review, worst)->call.bytes)
            worst = *number;
    }
    Finding finding = {.level = waste_level_of_copies(review, waste),
                       .at = review_location(review, worst)};
    // A run that was cut short may have ended before such a loop could show itself.
    if (!review->log->has_ended && loop.waits_and_marks && waste.wasted == 1)
        finding.level = LEVEL_NOTE;
    word_redundant(review, worst, &finding);
    finding.counted = arena_format(review->arena, "%s moved %s for nothing",
                                   waste_count(review->arena, waste, "copy", "copies"),
                                   text_bytes(review->arena, waste.bytes));
    ARRAY_EACH (number, cause)
        review_touch(review, review_event(review, *number)->original);
    review_price(review, &finding);
    review_report(review, finding, cause);
}

static void find_redundant_copies(Review *review)
{
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        if (!needless(event) || review->claimed[number])
            continue;
        review_choose(review, number);
        // A round trip is one cause. The first fetch of a later one belongs to its own upload.
        const Event *original = review_event(review, event->original);
        if (original->verdicts[VERDICT_ROUND_TRIP] &&
            2 * event->verdicts[VERDICT_RETURNED] >= original->verdicts[VERDICT_ROUND_TRIP])
            review_join(review, number, event->original);
    }
    Causes causes = review_take_causes(review);
    ARRAY_EACH (cause, &causes)
        report_redundant(review, cause);
}

const Rule rule_redundant_copy = {
    .name = "redundant-copy",
    .summary = "data sent back unchanged, or sent twice",
    .group = GROUP_PROGRAM,
    .place = 5,
    .in_log = find_redundant_copies,
    .follows_data = true,
};
