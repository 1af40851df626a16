// A review is one process's event log, as the program rules go over it. A rule takes three steps:
//
//  1. It chooses events, joins those that belong together, and takes them back as causes.
//  2. For each cause it says what its repair would do to each event, and has that priced by a
//     replay of the timeline.
//  3. It words the finding, and reports it.
#pragma once

#include "model/timeline.h"
#include "profile/profile.h"
#include "rules/rule.h"
#include "support/bits.h"
#include "support/text.h"

#define NO_EVENT UINT32_MAX
enum { MANY_COPIES = 8 }; // the fixed cost of fewer calls is not worth a warning

// The stream of a changed call: the one that it names, or that of the work before or after it that
// is not in the default stream.
typedef enum StreamChoice { STREAM_AS_NAMED, STREAM_OF_LAST, STREAM_OF_NEXT } StreamChoice;

// What a repair does to some of an event's occurrences.
typedef struct EventChange {
    bool touched;   // the event counts towards the time that the repair is judged on
    double share;   // of its occurrences that change, spread evenly; the rest stay as they are
    bool dropped;   // those occurrences go
    Call call;      // or else they become this call,
    double each_us; // which takes this long
    StreamChoice stream;
} EventChange;

typedef ARRAY(uint32_t) EventNumbers;
typedef ARRAY(EventNumbers) Causes;

typedef struct Review {
    Arena *arena, *scratch; // for findings, and for all else
    const Device *device;
    const Profile *profile;
    const EventLog *log;
    Findings *findings;
    const Rule *rule; // that is being applied
    double total_us;  // of the timeline as recorded
    // By event: an earlier rule has explained most of its cost. A rule tests and sets this itself.
    bool *claimed;

    // The causes being gathered. Host lines that are joined make one cause.
    bool *chosen;      // by event
    uint32_t *leaders; // by host site: a union-find forest
    // The repair being priced.
    EventChange *changes; // by event
    double added_us;      // a cost of the repair's own
} Review;

// Sets up the fields from `total_us` on. The caller has set those up to `findings`.
void review_begin(Review *review);

#define EACH_EVENT(number, review) \
    for (uint32_t number = 0; number < (review)->log->events.count; number++)

static inline const Event *review_event(const Review *review, uint32_t number)
{
    return &review->log->events.items[number];
}

static inline double event_each_us(const Event *event)
{
    return event->device_us / (double)event->count;
}

// Spreads a share evenly over an event's occurrences.
static inline bool share_is_due(double *owed, double share)
{
    bool due = (*owed += share) > 0.5;
    *owed -= due;
    return due;
}

// Whether it is a copy between the host and the device.
static inline bool event_is_transfer(const Event *event)
{
    return event->call.kind == EVENT_COPY && timeline_engine(&event->call) != ENGINE_KERNELS;
}

static inline bool event_is_pageable(const Event *event)
{
    return event_is_transfer(event) && call_is_pageable(&event->call);
}

static inline bool event_mostly(const Event *event, Verdict verdict)
{
    return 2 * event->verdicts[verdict] > event->count;
}

static inline bool event_is_wait(const Event *event)
{
    return event->call.kind >= EVENT_WAIT_MARK;
}

// ---- Gathering causes

void review_choose(Review *review, uint32_t event);
void review_join(Review *review, uint32_t first, uint32_t second); // chooses both
// The chosen events, by cause, each with its costliest first. Nothing is chosen afterwards.
Causes review_take_causes(Review *review);

typedef struct EventTotals {
    uint64_t count; // occurrences
    double bytes;
} EventTotals;

// Of those events of a cause that are of this kind.
EventTotals review_totals(const Review *review, const EventNumbers *cause, EventKind kind);

// ---- Pricing a repair

// Marks the event as touched, and gives its change, which at first changes nothing.
EventChange *review_touch(Review *review, uint32_t event);
void review_drop(Review *review, uint32_t event, double count); // that many of its occurrences
// Gives an event's occurrences another call, with their time scaled as the model scales it.
void review_replace(Review *review, uint32_t event, Call call);
// What the occurrence at the cursor becomes, on a timeline that has had the calls before it.
Call review_changed_call(const EventChange *change, const Timeline *timeline, EventCursor at);
// The host memory that a pageable copy goes through, and the time to pin so much and free it.
double review_pinned_bytes(const Review *review, uint32_t event);
double review_pinning_us(const Review *review, double bytes);
double review_touched_us(const Review *review); // the touched events alone, with their changes
// Sets the finding's times from the changes, and forgets them.
void review_price(Review *review, Finding *finding);
void review_forget_changes(Review *review);

// ---- Reporting

// Adds a priced finding at the lines of the cause, unless it gains next to nothing. A finding given
// as a warning stays one only if it gains enough. Returns whether it did.
bool review_report(Review *review, Finding finding, const EventNumbers *cause);

Location review_location(const Review *review, uint32_t event);
const ProfileKernel *review_kernel(const Review *review, uint32_t event); // null if left out
bool review_same_line(const Review *review, uint32_t first, uint32_t second);
bool review_line_has(const Review *review, uint32_t event, EventKind kind); // a call of that kind
bool review_is_thrust(const Review *review, uint32_t event); // its line launches Thrust's kernels
bool review_makes_vector(const Review *review, uint32_t event); // its line fills a Thrust vector
const char *review_kernel_name(const Review *review, uint32_t event);
const char *review_line_text(const Review *review, uint32_t event); // "a.cu:12", or a function
