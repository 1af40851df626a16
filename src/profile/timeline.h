// When each call of an event log would start and end. The host issues calls one after another;
// each stream runs its own in order; uploads, downloads and kernels have an engine each, so
// different streams overlap. The host's own work between calls takes no time here, which keeps
// the timeline repeatable. The stand-in advances one as the program runs, for
// cudaEventElapsedTime; whole-program rules replay one with a cost removed.
#pragma once

#include "device/device.h"
#include "profile/events.h"

typedef enum Engine {
    ENGINE_KERNELS, // also memsets and copies within the device
    ENGINE_UPLOAD,
    ENGINE_DOWNLOAD,
    ENGINE_NONE, // waits and marks
} Engine;

typedef struct Span {
    uint32_t event;
    Engine engine;
    double start_us, end_us;
    uint64_t count; // in a summary: how many occurrences it stands for
} Span;

typedef struct Timeline Timeline;

Timeline *timeline_new(Arena *arena, const Device *device);
Span timeline_add(Timeline *timeline, const Call *call, double device_us);
double timeline_mark_us(const Timeline *timeline, uint32_t mark); // when it was last reached
double timeline_end_us(const Timeline *timeline);                 // when all is done

Engine timeline_engine(const Call *call);
// The modelled time on the device of a call other than a launch.
double timeline_device_us(const Device *device, const Call *call);

typedef struct TimelineSummary {
    double total_us;
    double busy_us[ENGINE_NONE];
    ARRAY(Span) spans; // for drawing; past the limit, repeats that lie close share one
    uint64_t spans_left_out;
} TimelineSummary;

TimelineSummary timeline_summarise(Arena *arena, const Device *device, const EventLog *log,
                                   size_t span_limit);
