// The repeating step of a program, found from its event log: which calls belong to a loop of
// launches, and which only set it up or follow it. A short trial is mostly set-up, and the real run
// mostly steps, so the step is what a repair is judged against.
#pragma once

#include "profile/events.h"

typedef enum Phase {
    PHASE_SETUP, // before a loop, between two, or made just once inside one
    PHASE_STEP,
    PHASE_AFTER, // after the last loop
    PHASE_COUNT,
} Phase;

// An outermost loop that launches kernels.
typedef struct StepLoop {
    uint64_t steps;
    uint32_t leader; // the event of a launch that each step makes once
} StepLoop;

// The calls from `first` to below `end`, by their places in the log's order.
typedef struct StepStretch {
    uint64_t first, end;
    uint32_t loop;
} StepStretch;

typedef struct Steps {
    const EventLog *log;
    ARRAY(StepLoop) loops;        // in order; none if no launch repeats
    ARRAY(StepStretch) stretches; // in order: all that is in a step
    uint64_t *in_step;            // by event: how many of its occurrences are
} Steps;

// Takes time in proportion to the calls, and memory in proportion to the log.
Steps steps_find(Arena *arena, const EventLog *log);

// `for (StepCursor at = {steps, {steps->log}}; steps_next(&at);)` visits every occurrence in order.
typedef struct StepCursor {
    const Steps *steps;
    EventCursor in; // has the event
    Phase phase;    // with no loop, all is set-up
    uint32_t loop;  // in PHASE_STEP
    uint64_t place; // of the next one
    size_t stretch;
} StepCursor;

static inline bool steps_next(StepCursor *at)
{
    if (!events_next(&at->in))
        return false;
    const StepStretch *all = at->steps->stretches.items;
    size_t count = at->steps->stretches.count;
    at->stretch += at->stretch < count && at->place >= all[at->stretch].end;
    if (at->stretch == count) {
        at->phase = count ? PHASE_AFTER : PHASE_SETUP;
    } else {
        at->phase = at->place >= all[at->stretch].first ? PHASE_STEP : PHASE_SETUP;
        at->loop = all[at->stretch].loop;
    }
    at->place++;
    return true;
}
