// The timeline of a whole event log, summed up: how long the program takes, how busy each engine
// is, and a bounded list of spans to draw.
#pragma once

#include "model/timeline.h"
#include "profile/events.h"

typedef struct TimelineSummary {
    double total_us;
    double busy_us[ENGINE_NONE];
    ARRAY(Span) spans; // for drawing; past the limit, repeats that lie close share one
    uint64_t spans_left_out;
} TimelineSummary;

// With a `span_limit` of 0, it gives the totals alone.
TimelineSummary timeline_summarise(Arena *arena, const Device *device, const EventLog *log,
                                   size_t span_limit);
