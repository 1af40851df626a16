// Plays an event log through a Timeline. If there are too many spans to keep, a first pass finds
// the total time, by which the second judges which repeats of an event are close enough to merge.
#include "profile/log_summary.h"

enum { FOLDS_ACROSS = 100 }; // repeats are close if the gap is under this part of the whole

TimelineSummary timeline_summarise(Arena *arena, const Device *device, const EventLog *log,
                                   size_t span_limit)
{
    Arena scratch = {0};
    Timeline *timeline = timeline_new(&scratch, device);
    TimelineSummary summary = {0};
    TimelineSummary whole = span_limit ? timeline_summarise(arena, device, log, 0) : summary;
    bool folds = whole.spans_left_out > span_limit;
    size_t *latest = ARENA_ARRAY(&scratch, size_t, log->events.count); // each event's span, plus 1
    for (EventCursor at = {log}; events_next(&at);) {
        const Event *event = &log->events.items[at.event];
        Span span = timeline_add(timeline, &event->call, event->device_us / (double)event->count);
        if (span.engine == ENGINE_NONE)
            continue;
        span.event = at.event;
        summary.busy_us[span.engine] += span.end_us - span.start_us;
        span.count = 1;
        Span *earlier =
            folds && latest[at.event] ? &summary.spans.items[latest[at.event] - 1] : NULL;
        if (earlier && span.start_us - earlier->end_us < whole.total_us / FOLDS_ACROSS) {
            earlier->end_us = span.end_us;
            earlier->count++;
        } else if (summary.spans.count < span_limit) {
            ARRAY_PUSH(arena, &summary.spans, span);
            latest[at.event] = summary.spans.count;
        } else {
            summary.spans_left_out++;
        }
    }
    summary.total_us = timeline_end_us(timeline);
    arena_free(&scratch);
    return summary;
}
