// The time model of a whole program: when each of the host's calls would start and end.
//
// The host issues calls one after another, and each stream runs its own in order. Uploads,
// downloads and kernels have an engine each, and kernels share theirs, so streams overlap. The
// host's own work between calls takes no time unless it is passed, which keeps the timeline
// repeatable. The stand-in advances a timeline as the program runs, for cudaEventElapsedTime;
// whole-program rules replay one with a cost removed.
#pragma once

#include "device/device.h"
#include "model/call.h"
#include "support/arena.h"

typedef enum Engine {
    ENGINE_KERNELS, // also memsets and copies within the device
    ENGINE_UPLOAD,
    ENGINE_DOWNLOAD,
    ENGINE_NONE, // waits and marks
} Engine;

typedef struct Span {
    uint32_t event; // in a summary: its number in the event log
    Engine engine;
    double start_us, end_us;
    uint64_t count; // in a summary: how many occurrences it stands for
} Span;

typedef struct Timeline Timeline;

Timeline *timeline_new(Arena *arena, const Device *device);
// Adds the host's next call, which takes `device_us` once it has started.
Span timeline_add(Timeline *timeline, const Call *call, double device_us);
double timeline_mark_us(const Timeline *timeline, uint32_t mark); // when the mark was last reached
double timeline_end_us(const Timeline *timeline);                 // when all calls have ended
double timeline_host_us(const Timeline *timeline); // when the host can make its next call
double timeline_stream_us(const Timeline *timeline, const Call *call); // when its stream is free
uint32_t timeline_last_stream(const Timeline *timeline); // not the default, that was given work
void timeline_pass_until(Timeline *timeline, double us); // the host does work of its own

Engine timeline_engine(const Call *call);
// The modelled time of a call other than a launch: on the device, or for an allocation on the host.
double timeline_device_us(const Device *device, const Call *call);
