// Builds a timeline in one pass, in the order of the host's calls. Every stream is one clock: the
// moment it is next free. A call starts when the host has issued it, its stream is free, and its
// engine has room.
#include "model/timeline.h"

#include "model/capacity.h"
#include "support/bits.h"

#include <assert.h>

typedef struct DeviceClocks {
    Capacity engines[ENGINE_NONE];
    Span last_transfer[ENGINE_NONE];
    double legacy;   // the end of the legacy default stream's work
    double blocking; // the end of the work of all the streams that it waits for
    double all;      // the end of all work
} DeviceClocks;

struct Timeline {
    Arena *arena;
    const Device *device;
    double host, end;
    uint32_t last_stream;
    DeviceClocks devices[EVENT_DEVICE_LIMIT];
    double streams[EVENT_STREAM_LIMIT];
    double kernel_ends[EVENT_STREAM_LIMIT]; // of each stream's last launch
    double marks[EVENT_MARK_LIMIT];
};

Timeline *timeline_new(Arena *arena, const Device *device)
{
    assert(device->has_model);
    Timeline *timeline = ARENA_NEW(arena, Timeline);
    timeline->arena = arena;
    timeline->device = device;
    return timeline;
}

Engine timeline_engine(const Call *call)
{
    switch (call->kind) {
    case EVENT_LAUNCH:
    case EVENT_SET: return ENGINE_KERNELS;
    case EVENT_COPY:
    case EVENT_FAULTS:
    case EVENT_PREFETCH:
        if (place_is_host(call->from))
            return ENGINE_UPLOAD;
        return place_is_host(call->to) ? ENGINE_DOWNLOAD : ENGINE_KERNELS;
    default: return ENGINE_NONE;
    }
}

static double moving_us(double bytes, double gbps)
{
    return bytes / (gbps * 1e3);
}

static double allocation_us(const Device *device, const Call *call)
{
    if (!call->maps)
        return call->pooled ? 0 : device->queue_call_us;
    if (call->pooled)
        return moving_us((double)round_up(call->bytes, POOL_GROWTH_BYTES), device->pool_gbps);
    bool frees = call->kind == EVENT_FREE;
    double bytes = (double)round_up(call->bytes, DRIVER_PAGE_BYTES);
    if (call->from == PLACE_PAGEABLE)
        return moving_us(bytes, device->registering_gbps);
    if (call->to == PLACE_PINNED)
        return frees
                   ? moving_us(bytes, device->unpinning_gbps)
                   : MAX(device->pinning_us, moving_us((double)call->bytes, device->pinning_gbps));
    return device->mapping_us + (frees ? moving_us(bytes, device->unmapping_gbps) : 0);
}

double timeline_device_us(const Device *device, const Call *call)
{
    double bytes = (double)call->bytes;
    bool pageable = call_is_pageable(call);
    switch (call->kind) {
    case EVENT_ALLOCATE:
    case EVENT_FREE: return allocation_us(device, call);
    case EVENT_SET: return device->kernel_us + moving_us(bytes, device->dram_gbps);
    case EVENT_FAULTS: return moving_us(bytes, device->managed_fault_gbps);
    case EVENT_PREFETCH: return moving_us(bytes, device->managed_prefetch_gbps);
    case EVENT_COPY:
        if (timeline_engine(call) == ENGINE_KERNELS) // it reads each byte and writes it
            return device->kernel_us + moving_us(2 * bytes, device->dram_gbps);
        return moving_us(bytes, pageable ? device->pageable_gbps : device->pinned_gbps);
    default: return 0;
    }
}

// When the work that is ahead of a call in its stream ends.
static double stream_free(const Timeline *timeline, const DeviceClocks *clocks, const Call *call)
{
    if (!call->stream)
        return MAX(clocks->legacy, clocks->blocking);
    double own = timeline->streams[call->stream % EVENT_STREAM_LIMIT];
    return call->non_blocking ? own : MAX(own, clocks->legacy);
}

static void hold_stream(Timeline *timeline, DeviceClocks *clocks, const Call *call, double until)
{
    if (!call->stream)
        clocks->legacy = until;
    else
        timeline->streams[call->stream % EVENT_STREAM_LIMIT] = until;
    if (!call->non_blocking)
        clocks->blocking = MAX(clocks->blocking, until);
    clocks->all = MAX(clocks->all, until);
    timeline->end = MAX(timeline->end, until);
}

static void wait_until(Timeline *timeline, double moment)
{
    if (moment > timeline->host)
        timeline->host = moment + timeline->device->synchronize_us;
}

// Both directions share the link, so a transfer slows while one runs the other way.
static double duplex_delay(const Device *device, const DeviceClocks *clocks, const Span *span)
{
    Engine opposite = span->engine == ENGINE_UPLOAD ? ENGINE_DOWNLOAD : ENGINE_UPLOAD;
    const Span *other = &clocks->last_transfer[opposite];
    double together = MIN(span->end_us, other->end_us) - MAX(span->start_us, other->start_us);
    return MAX(together, 0) * (1 / device->duplex_share - 1);
}

static Span book(Timeline *timeline, DeviceClocks *clocks, const Call *call, double ready,
                 double duration)
{
    Span span = {.engine = timeline_engine(call)};
    Capacity *engine = &clocks->engines[span.engine];
    capacity_forget_before(engine, timeline->host);
    double share = call->share > 0 && call->share < 1 ? call->share : 1;
    Booking booking = capacity_book(timeline->arena, engine, ready, duration, share);
    span.start_us = booking.start_us;
    span.end_us = booking.end_us;
    if (span.engine == ENGINE_KERNELS)
        return span;
    double delay = duplex_delay(timeline->device, clocks, &span);
    if (delay > 0)
        span.end_us = capacity_book(timeline->arena, engine, span.end_us, delay, 1).end_us;
    return clocks->last_transfer[span.engine] = span;
}

static Span add_work(Timeline *timeline, DeviceClocks *clocks, const Call *call, double duration)
{
    const Device *device = timeline->device;
    Engine engine = timeline_engine(call);
    bool is_launch = call->kind == EVENT_LAUNCH;
    if (!call->in_graph && call->kind != EVENT_FAULTS)
        timeline->host += is_launch ? device->launch_call_us : device->queue_call_us;
    if (call->in_graph && engine == ENGINE_KERNELS)
        duration = MAX(duration - device->kernel_us, 0) + device->graph_node_us;

    double ready = MAX(timeline->host, stream_free(timeline, clocks, call));
    double *kernel_end = &timeline->kernel_ends[call->stream % EVENT_STREAM_LIMIT];
    if (engine == ENGINE_DOWNLOAD && ready == *kernel_end)
        ready += device->handover_us;
    Span span = book(timeline, clocks, call, ready, duration);
    if (is_launch)
        *kernel_end = span.end_us;
    if (call->stream)
        timeline->last_stream = call->stream;
    hold_stream(timeline, clocks, call, span.end_us);
    if (call->blocking)
        timeline->host = span.end_us + MAX(device->copy_call_us - device->queue_call_us, 0);
    return span;
}

Span timeline_add(Timeline *timeline, const Call *call, double device_us)
{
    DeviceClocks *clocks = &timeline->devices[call->device % EVENT_DEVICE_LIMIT];
    if (timeline_engine(call) != ENGINE_NONE)
        return add_work(timeline, clocks, call, device_us);

    double start = timeline->host, ahead = stream_free(timeline, clocks, call);
    double *mark = &timeline->marks[call->mark % EVENT_MARK_LIMIT];
    switch (call->kind) {
    case EVENT_ALLOCATE:
    case EVENT_FREE:
        if (call->blocking)
            wait_until(timeline, clocks->all);
        // Like the driver's own start, device memory that is set up before any work is not counted.
        if (timeline->end > 0 || call->to == PLACE_PINNED)
            timeline->host += device_us;
        break;
    case EVENT_GRAPH: timeline->host += timeline->device->launch_call_us; break;
    case EVENT_MARK:
        // Like any item in a queue it takes a moment, so two marks never read the same time.
        *mark = MAX(start, ahead) + timeline->device->graph_node_us;
        hold_stream(timeline, clocks, call, *mark);
        break;
    case EVENT_FOLLOW_MARK: hold_stream(timeline, clocks, call, MAX(ahead, *mark)); break;
    case EVENT_WAIT_MARK: wait_until(timeline, *mark); break;
    case EVENT_WAIT_STREAM: wait_until(timeline, ahead); break;
    default: wait_until(timeline, clocks->all); break;
    }
    return (Span){.engine = ENGINE_NONE, .start_us = start, .end_us = timeline->host};
}

double timeline_mark_us(const Timeline *timeline, uint32_t mark)
{
    return timeline->marks[mark % EVENT_MARK_LIMIT];
}

double timeline_host_us(const Timeline *timeline)
{
    return timeline->host;
}

double timeline_stream_us(const Timeline *timeline, const Call *call)
{
    return stream_free(timeline, &timeline->devices[call->device % EVENT_DEVICE_LIMIT], call);
}

uint32_t timeline_last_stream(const Timeline *timeline)
{
    return timeline->last_stream;
}

void timeline_pass_until(Timeline *timeline, double us)
{
    timeline->host = MAX(timeline->host, us);
}

double timeline_end_us(const Timeline *timeline)
{
    return MAX(timeline->host, timeline->end);
}
