// A call's time is how much later the timeline ends for it. So the phases add up to the whole, and
// work that is hidden behind other work takes none.
#include "rules/outlook/replay.h"

#include <math.h>
#include <string.h>

Scenario scenario_new(Arena *arena, const Steps *steps)
{
    const EventLog *log = steps->log;
    Scenario scenario = {steps, ARENA_ARRAY(arena, EventFate, log->events.count)};
    for (size_t i = 0; i < log->events.count; i++)
        scenario.fates[i] =
            (EventFate){1, .change = {.call = log->events.items[i].call,
                                      .each_us = event_each_us(&log->events.items[i])}};
    return scenario;
}

// Two repairs of one call change different fields of it, or one field in the same way.
static void combine_calls(Call *sum, const Call *recorded, const Call *changed)
{
    const unsigned char *was = (const void *)recorded, *now = (const void *)changed;
    for (size_t i = 0; i < sizeof(Call); i++)
        if (now[i] != was[i])
            ((unsigned char *)sum)[i] = now[i];
    sum->bytes = changed->bytes != recorded->bytes ? changed->bytes : sum->bytes;
}

bool scenario_add(Scenario *scenario, const RepairEffect *effect)
{
    const EventLog *log = scenario->steps->log;
    bool touches = false;
    ARRAY_EACH (cost, &effect->costs)
        scenario->setup_us += cost->log == log ? cost->us : 0;
    ARRAY_EACH (edit, &effect->edits) {
        if (edit->log != log)
            continue;
        touches = true;
        const Event *event = &log->events.items[edit->event];
        EventFate *fate = &scenario->fates[edit->event];
        if (edit->change.dropped) {
            fate->dropped_share = fmax(fate->dropped_share, edit->change.share);
        } else if (!fate->change.share) {
            fate->change = edit->change;
        } else {
            combine_calls(&fate->change.call, &event->call, &edit->change.call);
            fate->change.share = fmax(fate->change.share, edit->change.share);
            fate->change.stream = MAX(fate->change.stream, edit->change.stream);
            if (edit->change.each_us != event_each_us(event))
                fate->change.each_us = fate->change.each_us == event_each_us(event)
                                           ? edit->change.each_us
                                           : fmin(fate->change.each_us, edit->change.each_us);
        }
    }
    return touches;
}

ProcessTimes scenario_play(const Scenario *scenario, const Device *device, double *loops_us)
{
    Arena scratch = {0};
    const Steps *steps = scenario->steps;
    Timeline *timeline = timeline_new(&scratch, device);
    double *drops = ARENA_ARRAY(&scratch, double, steps->log->events.count);
    double *changes = ARENA_ARRAY(&scratch, double, steps->log->events.count);
    ProcessTimes times = {0};
    double kernels_us = 0;
    for (StepCursor at = {steps, {steps->log}}; steps_next(&at);) {
        const Event *event = &steps->log->events.items[at.in.event];
        const EventFate *fate = &scenario->fates[at.in.event];
        if (share_is_due(&drops[at.in.event], fate->dropped_share))
            continue;
        bool is_changed = share_is_due(&changes[at.in.event], fate->change.share);
        double recorded_us = event_each_us(event);
        double us = is_changed ? fate->change.each_us : recorded_us;
        // A launch that has taken on another's work does that part no faster.
        us -= fmin(us, recorded_us) * (1 - fate->speed);
        Call call = is_changed ? review_changed_call(&fate->change, timeline, at.in) : event->call;
        timeline_add(timeline, &call, us);
        kernels_us += event->call.kind == EVENT_LAUNCH ? us : 0;

        double added_us = timeline_end_us(timeline) - times.total_us;
        times.total_us += added_us;
        times.phases_us[at.phase] += added_us;
        if (loops_us && at.phase == PHASE_STEP)
            loops_us[at.loop] += added_us;
    }
    if (!steps->loops.count) {
        times.phases_us[PHASE_STEP] = kernels_us;
        times.phases_us[PHASE_SETUP] = fmax(times.total_us - kernels_us, 0);
    }
    times.total_us += scenario->setup_us;
    times.phases_us[PHASE_SETUP] += scenario->setup_us;
    arena_free(&scratch);
    return times;
}
