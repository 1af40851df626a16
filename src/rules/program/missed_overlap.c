// missed-overlap: an upload, a kernel that streams through it, and a download, one after another on
// one stream. Priced as the same work cut into stages, each on a stream of its own.
#include "rules/program/shared/review.h"

// Work that takes less than this share of its time in series overlaps already.
static const double least_serial_share = 0.95;

enum {
    STAGES = 8,
    SMALLEST_STAGED_COPY = 1 << 16, // a smaller one is a table or a count, sent once for all stages
};

// The step of an upload, compute, download pipeline that an event could be; else ENGINE_NONE.
static Engine stage_of(const Review *review, uint32_t number)
{
    const Event *event = review_event(review, number);
    Engine engine = timeline_engine(&event->call);
    // Work that may be needless is not worth overlapping.
    if (review->claimed[number] || event->call.in_graph || event->verdicts[VERDICT_SUSPECT])
        return ENGINE_NONE;
    if (event->call.kind == EVENT_LAUNCH)
        return event->verdicts[VERDICT_STREAMING] == event->count ? engine : ENGINE_NONE;
    // Copies from pageable memory cannot overlap anything.
    bool can_overlap = event_is_transfer(event) && !event_is_pageable(event);
    return can_overlap && (engine == ENGINE_UPLOAD || event->verdicts[VERDICT_CHAINED])
               ? engine
               : ENGINE_NONE;
}

// Joins the events of each upload, compute, download sequence on one stream.
static void gather_pipelines(Review *review)
{
    EventNumbers chain = {0};
    const Event *last = NULL;
    for (EventCursor at = {review->log}; events_next(&at);) {
        const Event *event = review_event(review, at.event);
        if (timeline_engine(&event->call) == ENGINE_NONE ||
            (event->call.kind == EVENT_COPY && event->call.bytes < SMALLEST_STAGED_COPY))
            continue;
        Engine stage = stage_of(review, at.event);
        Engine before = last && last->call.stream == event->call.stream
                            ? timeline_engine(&last->call)
                            : ENGINE_NONE;
        bool follows = stage == before ||
                       (stage == ENGINE_KERNELS && before == ENGINE_UPLOAD &&
                        event->verdicts[VERDICT_CHAINED]) ||
                       (stage == ENGINE_DOWNLOAD && before == ENGINE_KERNELS);
        if (!follows)
            chain.count = 0;
        last = stage != ENGINE_NONE && (follows || stage == ENGINE_UPLOAD) ? event : NULL;
        if (!last)
            continue;
        if (!chain.count || chain.items[chain.count - 1] != at.event)
            ARRAY_PUSH(review->scratch, &chain, at.event);
        if (stage == ENGINE_DOWNLOAD) {
            ARRAY_EACH (earlier, &chain)
                review_join(review, at.event, *earlier);
            chain.items[0] = at.event;
            chain.count = 1;
        }
    }
}

// One pass of the pipeline, cut into stages on streams of their own.
static double staged_us(const Review *review, const EventNumbers *cause, uint64_t passes)
{
    static const Engine order[] = {ENGINE_UPLOAD, ENGINE_KERNELS, ENGINE_DOWNLOAD};
    Timeline *timeline = timeline_new(review->scratch, review->device);
    for (uint32_t stage = 1; stage <= STAGES; stage++) {
        for (size_t step = 0; step < COUNT_OF(order); step++) {
            ARRAY_EACH (number, cause) {
                const Event *event = review_event(review, *number);
                if (timeline_engine(&event->call) != order[step])
                    continue;
                Call call = event->call;
                call.stream = stage;
                call.blocking = false;
                double whole_us = event->device_us / (double)passes;
                double fixed_us =
                    call.kind == EVENT_LAUNCH
                        ? review->device->kernel_us * (double)event->count / (double)passes
                        : 0;
                timeline_add(timeline, &call, fixed_us + (whole_us - fixed_us) / STAGES);
            }
        }
    }
    return timeline_end_us(timeline) + review->device->synchronize_us;
}

static void find_missed_overlap(Review *review)
{
    Arena *arena = review->arena;
    gather_pipelines(review);
    Causes causes = review_take_causes(review);
    ARRAY_EACH (cause, &causes) {
        uint64_t passes = UINT64_MAX;
        double busy_us[ENGINE_NONE] = {0};
        uint32_t upload = cause->items[0];
        ARRAY_EACH (number, cause) {
            const Event *event = review_event(review, *number);
            Engine engine = timeline_engine(&event->call);
            review_touch(review, *number);
            passes = MIN(passes, event->count);
            upload = engine == ENGINE_UPLOAD && !busy_us[engine] ? *number : upload;
            busy_us[engine] += event->device_us;
        }
        Finding finding = {
            .level = LEVEL_WARNING,
            .at = review_location(review, upload),
            .message = "the copy in, the kernel and the copy back run one after another",
            .counted =
                arena_format(arena, "%s copied, and each byte used once by the kernel",
                             text_bytes(arena, review_totals(review, cause, EVENT_COPY).bytes)),
            .help = arena_format(arena,
                                 "cut the work into %d parts, each with `cudaMemcpyAsync` "
                                 "and a launch on a stream of its own",
                                 STAGES),
            .caveat = "each part of the output must need only its own part of the input",
            .before_us = review_touched_us(review),
            .after_us = (double)passes * staged_us(review, cause, passes)};
        review_forget_changes(review);
        double serial_us =
            busy_us[ENGINE_UPLOAD] + busy_us[ENGINE_KERNELS] + busy_us[ENGINE_DOWNLOAD];
        if (finding.before_us >= least_serial_share * serial_us)
            review_report(review, finding, cause);
    }
}

const Rule rule_missed_overlap = {
    .name = "missed-overlap",
    .summary = "copy, compute and copy back in series",
    .group = GROUP_PROGRAM,
    .place = 6,
    .in_log = find_missed_overlap,
    .follows_data = true,
};
