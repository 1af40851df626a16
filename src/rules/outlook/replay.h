// Plays a process's timeline with faster kernels and any number of program repairs, and divides its
// time among the phases.
#pragma once

#include "rules/effect.h"
#include "rules/outlook/outlook.h"

// What becomes of one event. Of its occurrences, some go, and some of the rest change.
typedef struct EventFate {
    double speed; // a launch's time with its kernel repaired, over its time now
    double dropped_share;
    EventChange change;
} EventFate;

typedef struct Scenario {
    const Steps *steps;
    EventFate *fates; // by event
    double setup_us;  // that the repairs add
} Scenario;

Scenario scenario_new(Arena *arena, const Steps *steps); // as recorded
// Adds a program repair to those made so far. Returns whether it touches this process.
bool scenario_add(Scenario *scenario, const RepairEffect *effect);
// `loops_us` may be null.
ProcessTimes scenario_play(const Scenario *scenario, const Device *device, double *loops_us);
