// What the whole-program rules share. A rule gathers events into causes, says what its repair would
// do to each event, and has that priced by replaying the timeline.
#pragma once

#include "profile/timeline.h"
#include "rules/program.h"
#include "rules/rules.h"

// What a repair does to some of an event's occurrences.
typedef struct Change {
    bool touched; // the event counts towards the time that the repair is judged on
    double share; // of its occurrences, which are spread evenly; the rest stay as they are
    bool dropped; // or else they become this:
    Call call;
    double each_us;
} Change;

#define NO_EVENT UINT32_MAX
enum { MANY_COPIES = 8, MANY_LAUNCHES = 16 };

typedef ARRAY(uint32_t) EventNumbers;
typedef ARRAY(EventNumbers) Causes;

// One process's log, as the rules go over it.
typedef struct Program {
    Arena *arena, *scratch; // for findings, and for all else
    const Device *device;
    const Profile *profile;
    const EventLog *log;
    Findings *findings;
    double total_us;
    bool *claimed; // by event: an earlier, more specific rule has explained most of its cost

    // The causes being gathered: host lines that are joined make one.
    bool *chosen;      // by event
    uint32_t *leaders; // by site
    // The repair being priced.
    Change *changes; // by event
    double added_us; // a cost of the repair's own
} Program;

// In the order they are applied, the most specific first.
#define PROGRAM_RULES(X)     \
    X(find_unused_results)   \
    X(find_redundant_copies) \
    X(find_small_copies)     \
    X(find_pageable_copies)  \
    X(find_managed_faults)   \
    X(find_missed_overlap)   \
    X(find_launch_overhead)  \
    X(find_fusable_kernels)

#define PROGRAM_RULE_PROTOTYPE(function) void function(Program *program);
PROGRAM_RULES(PROGRAM_RULE_PROTOTYPE)
void find_build_flags(Arena *arena, const Device *device, const Profile *profile,
                      Findings *findings);

static inline const Event *program_event(const Program *program, uint32_t number)
{
    return &program->log->events.items[number];
}

static inline double event_each_us(const Event *event)
{
    return event->device_us / (double)event->count;
}

static inline bool event_is_transfer(const Event *event)
{
    return event->call.kind == EVENT_COPY && timeline_engine(&event->call) != ENGINE_KERNELS;
}

static inline bool event_is_wait(const Event *event)
{
    return event->call.kind >= EVENT_WAIT_MARK;
}

#define EACH_EVENT(number, program) \
    for (uint32_t number = 0; number < (program)->log->events.count; number++)

void program_choose(Program *program, uint32_t event);
void program_join(Program *program, uint32_t first, uint32_t second); // chooses both
Causes program_take_causes(Program *program); // each has its costliest event first

// Marks the event as touched, and gives its change: at first, none.
Change *program_touch(Program *program, uint32_t event);
// Gives an event's occurrences another call, with their time scaled as the model scales it.
void program_replace(Program *program, uint32_t event, Call call);
double program_touched_us(const Program *program); // those events alone, with their changes
// Sets the finding's times from the changes, and clears them.
void program_price(Program *program, Finding *finding);
void program_forget_changes(Program *program);

// Adds a priced finding at the lines of the cause, unless it gains next to nothing. It keeps a
// level that is a note. Returns whether it became a warning.
bool program_report(Program *program, Finding finding, const EventNumbers *cause);

Location program_location(const Program *program, uint32_t event);
const char *program_kernel_name(const Program *program, uint32_t event);
const char *program_line_text(const Program *program, uint32_t event); // "a.cu:12", or a function
