// The observer that follows data through a running program. It adds each copy, memset and launch to
// the event log, with verdicts: a result that nothing read, a copy that changed nothing, launches
// that could have been one kernel. Whenever it cannot tell, it gives no verdict.
#include "observe/dataflow/buffer_flows.h"
#include "observe/dataflow/fusing.h"
#include "observe/dataflow/host_buffers.h"
#include "observe/dataflow/host_changes.h"
#include "observe/dataflow/round_trips.h"
#include "observe/dataflow/sources.h"
#include "observe/observer.h"
#include "support/bits.h"

#include <assert.h>

enum {
    SAMPLED_LAUNCHES = 8,    // from each host line, whose threads are compared for fusing
    SMALLEST_MIRROR = 64,    // bytes; less is a flag or a count, which may or may not change
    LARGEST_TABLE = 1 << 16, // bytes that a streaming launch may read again and again
    LARGEST_HOST_VALUE = 64, // bytes that a launch may leave in mapped memory, as a value
};

// The launches of one kernel from one host line.
typedef struct LaunchingLine {
    uint64_t launches;
    bool was_studied, may_scatter;
} LaunchingLine;

typedef struct Dataflow {
    Arena *arena;
    EventLog *log;
    const Device *device;
    BufferFlows buffers;
    HostBuffers host_buffers;
    HostChanges host_changes;
    Map lines;           // LaunchingLine, by host line and kernel
    LaunchingLine *line; // of the current launch, if it ran
    Fusings fusings;
    Sources *sources;
    RoundTrips *round_trips;
    Launched current, previous;
    unsigned running; // launches; only the oldest has its footprint taken
    bool overlapped;  // something else has touched memory since that one began
} Dataflow;

static void *create(const SessionSettings *settings)
{
    if (!settings->log)
        return NULL;
    Dataflow *flow = ARENA_NEW(settings->log_arena, Dataflow);
    *flow = (Dataflow){settings->log_arena,
                       settings->log,
                       settings->device,
                       .buffers = {settings->log_arena, settings->log},
                       .sources = sources_new(settings->log_arena, settings->log),
                       .round_trips = round_trips_new(settings->log_arena, settings->log),
                       .current = {footprint_create()},
                       .previous = {footprint_create()}};
    return flow;
}

static void destroy(void *state)
{
    Dataflow *flow = state;
    footprint_destroy(flow->current.footprint);
    footprint_destroy(flow->previous.footprint);
}

static void give(Dataflow *flow, uint32_t event, Verdict verdict)
{
    flow->log->events.items[event].verdicts[verdict]++;
}

// Something other than the next launch touches memory, so that one cannot fuse with the last. If a
// launch is running, it may touch memory at any moment, and nothing is known any more.
static void interrupt(Dataflow *flow)
{
    flow->previous.uses = NULL;
    flow->host_changes.count = 0;
    if (!flow->running)
        return;
    flow->overlapped = true;
    flows_forget_all(&flow->buffers);
}

static const void *source_bytes(const HostWrite *copy)
{
    return copy->bytes ? copy->bytes : (const void *)copy->from.range.start;
}

static bool same_bytes(const HostWrite *copy)
{
    if (copy->contents == CONTENTS_SAME)
        return true;
    return !memcmp(source_bytes(copy), (const void *)copy->to.range.start,
                   range_size(copy->to.range));
}

// Returns whether the copy was needless.
static bool judge_transfer(Dataflow *flow, uint32_t event, const HostWrite *copy, bool upload)
{
    DataEnd device = upload ? copy->to : copy->from;
    const Mirror *mirror = flow_find_mirror(flows_of(&flow->buffers, device.buffer), device.range);
    // Wrong bytes may well be the same as the last. They count only if right ones always were.
    const Event *known = &flow->log->events.items[event];
    uint64_t needless = known->verdicts[VERDICT_REPEATED] + known->verdicts[VERDICT_RETURNED];
    if (!mirror)
        return false;
    if (copy->contents == CONTENTS_UNKNOWN ||
        (copy->is_doubtful && !(needless && needless + 2 >= known->count))) {
        if (upload && mirror->uploaded && (copy->contents == CONTENTS_UNKNOWN || same_bytes(copy)))
            give(flow, event, VERDICT_SUSPECT);
        return false;
    }
    // Downloading an unchanged upload gives the host what it once had, wherever it now puts it.
    bool echoed = !upload && mirror->uploaded;
    if (!echoed && !same_bytes(copy))
        return false;
    give(flow, event, mirror->uploaded == upload ? VERDICT_REPEATED : VERDICT_RETURNED);
    flow->log->events.items[event].original = mirror->event;
    if (upload && !mirror->uploaded && range_holds(device.range, mirror->range))
        give(flow, mirror->event, VERDICT_ROUND_TRIP);
    return true;
}

// Tells the sources and the round trips of a copy or a memset.
static void trace_write(Dataflow *flow, uint32_t event, const HostWrite *write)
{
    const Call *call = write->call;
    bool is_upload = place_is_host(call->from), is_download = place_is_host(call->to);
    BufferUse ends[2];
    BufferUses uses = {ends};
    if (write->from.buffer && !is_upload)
        ends[uses.count++] = (BufferUse){write->from.buffer, {write->from.range}};
    if (write->to.buffer)
        ends[uses.count++] = (BufferUse){write->to.buffer, {[DIRECTION_WRITE] = write->to.range}};
    uint64_t action = call->bytes;
    if (is_upload && write->dense) {
        action = sources_sample(source_bytes(write), call->bytes);
        if (!is_download)
            round_trips_upload(flow->round_trips, event, source_bytes(write), write->to.range);
    } else if (is_download && write->from.buffer && write->dense && !write->is_doubtful &&
               sources_has_launch_result(flow->sources, write->from.buffer, write->from.range)) {
        round_trips_fetch(flow->round_trips, event, source_bytes(write), call->bytes);
    }
    sources_note(flow->sources, event, action, &uses);
}

static void log_copy(void *state, const HostWrite *copy)
{
    Dataflow *flow = state;
    const Call *call = copy->call;
    assert(call->kind == EVENT_COPY);
    uint32_t event = events_add(flow->arena, flow->log, call, copy->device_us);
    interrupt(flow);
    trace_write(flow, event, copy);
    if (call_is_pageable(call))
        host_buffers_note(flow->arena, &flow->host_buffers, flow->log, event,
                          (call->from == PLACE_PAGEABLE ? copy->from : copy->to).range.start);

    bool upload = flows_follow(copy->to.buffer);
    flow->buffers.is_misled |= copy->is_doubtful && !upload;
    bool mirrored =
        upload != flows_follow(copy->from.buffer) && copy->dense && call->bytes >= SMALLEST_MIRROR;
    bool needless = mirrored && judge_transfer(flow, event, copy, upload);
    if (flows_read(&flow->buffers, copy->from.buffer, copy->from.range, EVENT_LAUNCH))
        give(flow, event, VERDICT_CHAINED);
    // A needless copy has its verdict already, and leaves the earlier result as it was.
    if (!needless) {
        CallResult *result = flows_begin_result(&flow->buffers, event, false);
        flows_write(&flow->buffers, copy->to, copy->dense, result);
        flows_let_go(&flow->buffers, result);
    }
    DataEnd device = upload ? copy->to : copy->from;
    if (mirrored)
        flow_add_mirror(flows_of(&flow->buffers, device.buffer),
                        (Mirror){device.range, event, upload});
}

static void log_set(void *state, const HostWrite *set)
{
    Dataflow *flow = state;
    assert(set->call->kind == EVENT_SET);
    uint32_t event = events_add(flow->arena, flow->log, set->call, set->device_us);
    CallResult *result = flows_begin_result(&flow->buffers, event, false);
    interrupt(flow);
    trace_write(flow, event, set);
    flows_write(&flow->buffers, set->to, set->dense, result);
    flows_let_go(&flow->buffers, result);
}

static LaunchingLine *line_of(Dataflow *flow, const Call *call)
{
    uint32_t key[] = {call->site, call->kernel};
    void **slot = map_slot(flow->arena, &flow->lines, key, sizeof key);
    return *slot = *slot ? *slot : ARENA_NEW(flow->arena, LaunchingLine);
}

static void count_launch(Dataflow *flow, const ObservedLaunch *launch)
{
    Launched *current = &flow->current;
    flow->line = line_of(flow, launch->call);
    current->listing = launch->listing;
    current->sampled = ++flow->line->launches <= SAMPLED_LAUNCHES;
    if (current->sampled)
        fusing_study(current);
}

static ExecObserver begin_launch(void *state, ObservedLaunch *launch)
{
    Dataflow *flow = state;
    if (flow->running++) {
        interrupt(flow);
        return (ExecObserver){0};
    }
    flow->overlapped = false;
    count_launch(flow, launch);
    return footprint_begin(flow->current.footprint, dim3_volume(launch->exec->grid),
                           flow->current.sampled);
}

static bool end_launch(void *state, ObservedLaunch *launch, Error *error)
{
    (void)error;
    Dataflow *flow = state;
    if (--flow->running)
        return true;
    const BufferUses *uses = footprint_end(flow->current.footprint);
    launch->uses = flow->current.uses = flow->overlapped ? NULL : uses;
    return true;
}

static void *keep_launch(void *state, const ObservedLaunch *launch, void *kept, Keeping *room)
{
    (void)launch;
    const Launched *current = &((const Dataflow *)state)->current;
    bool suffices = kept && (footprint_has_threads(kept) || !current->sampled);
    return suffices ? kept : footprint_keep(current->footprint, room);
}

static bool can_repeat(void *state, const ObservedLaunch *launch, const void *kept)
{
    Dataflow *flow = state;
    return !flow->running && (footprint_has_threads(kept) ||
                              line_of(flow, launch->call)->launches >= SAMPLED_LAUNCHES);
}

static bool repeat_launch(void *state, ObservedLaunch *launch, const void *kept, Error *error)
{
    (void)error;
    Dataflow *flow = state;
    Launched *current = &flow->current;
    count_launch(flow, launch);
    launch->uses = current->uses = footprint_repeat(current->footprint, kept, current->sampled);
    return true;
}

static void pass_launch(void *state, const PassedLaunch *launch)
{
    Dataflow *flow = state;
    Launched *current = &flow->current;
    if (launch->may_read_anything)
        ARRAY_EACH (ranges, &flow->buffers.all)
            flow_excuse_unread(*ranges);
    for (size_t i = 0; i < launch->also_read_count; i++)
        flow_excuse_unread(flows_of(&flow->buffers, launch->also_read[i]));
    ARRAY_EACH (use, launch->uses) {
        if (range_size(use->ranges[DIRECTION_READ]))
            flow_excuse_unread(flows_of(&flow->buffers, use->buffer));
        flow->buffers.is_misled |=
            range_size(use->ranges[DIRECTION_WRITE]) && !flows_follow(use->buffer);
    }
    if (flow->running) {
        interrupt(flow);
        return;
    }
    current->sampled &= launch->has_run;
    current->was_passed = true;
    current->is_guessed = !launch->is_sure;
    current->is_opaque = launch->may_read_anything;
    if (current->uses || !launch->has_run)
        current->uses = footprint_assume(current->footprint, launch->uses);
}

// Whether the launch touched each byte of a large range about once.
static bool is_streamed(const BufferUse *use)
{
    for (Direction direction = 0; direction < DIRECTION_COUNT; direction++) {
        uint64_t size = range_size(use->ranges[direction]);
        if (size > LARGEST_TABLE && (use->atomic || use->bytes[direction] > size + size / 4))
            return false;
    }
    return true;
}

// As many bytes stored as lie in the range is taken to mean that each was stored once. That is
// checked the first time that a line would replace something unread.
static bool writes_whole_range(Dataflow *flow, const BufferUse *use)
{
    DataEnd to = {use->buffer, use->ranges[DIRECTION_WRITE]};
    if (use->bytes[DIRECTION_WRITE] != range_size(to.range) || flow->current.is_guessed)
        return false;
    LaunchingLine *line = flow->current.listing ? flow->line : line_of(flow, &flow->current.call);
    if (!line->was_studied && flow->current.listing && flows_hold_unread(&flow->buffers, to)) {
        line->was_studied = true;
        line->may_scatter = fusing_may_scatter(&flow->current, to.range);
    }
    return !line->may_scatter;
}

static void follow_launch(Dataflow *flow, uint32_t event, const BufferUses *uses, bool prints)
{
    const Launched *launch = &flow->current;
    CallResult *result = flows_begin_result(&flow->buffers, event,
                                            prints || launch->is_guessed || launch->is_opaque);
    bool chained = false, reads = false, writes = false, streaming = true, is_suspect = false;
    ARRAY_EACH (use, uses) {
        streaming = streaming && is_streamed(use);
        chained |= flows_read(&flow->buffers, use->buffer, use->ranges[DIRECTION_READ], EVENT_COPY);
        reads |= range_size(use->ranges[DIRECTION_READ]) > 0;
        Range written = use->ranges[DIRECTION_WRITE];
        if (!range_size(written))
            continue;
        bool dense = writes_whole_range(flow, use);
        is_suspect |= launch->was_passed &&
                      flows_hold_own_result(&flow->buffers, event, (DataEnd){use->buffer, written});
        flows_write(&flow->buffers, (DataEnd){use->buffer, written}, dense, result);
        writes = true;
    }
    // A launch that writes nothing is a warm-up, or a search that found nothing: that is its
    // result.
    result->used |= !writes;
    flows_let_go(&flow->buffers, result);
    if (chained)
        give(flow, event, VERDICT_CHAINED);
    if (!reads)
        give(flow, event, VERDICT_FILLS);
    if (streaming)
        give(flow, event, VERDICT_STREAMING);
    if (is_suspect)
        give(flow, event, VERDICT_SUSPECT);
}

// Tells the sources and the round trips of a launch.
static void trace_launch(Dataflow *flow, uint32_t event, const HostLaunch *launch)
{
    const BufferUses *uses = flow->current.uses;
    size_t size = launch->kernel ? launch->kernel->parameter_size : 0;
    sources_note(flow->sources, event,
                 bits_hash(size ? launch->parameters : "", size, launch->call->kernel), uses);
    if (!uses)
        return;
    round_trips_launch(flow->round_trips, event, launch, uses);
    ARRAY_EACH (use, uses) {
        Range value = use->ranges[DIRECTION_WRITE];
        if (!flows_follow(use->buffer) && !flow->current.was_passed && range_size(value) &&
            range_size(value) <= LARGEST_HOST_VALUE) {
            round_trips_fetch(flow->round_trips, event, (const void *)value.start,
                              range_size(value));
            return;
        }
    }
}

// What the last launch passed to this one must still be stored, until the run shows that it is
// dead.
static void watch_passed(Dataflow *flow, uint32_t event, double byte_us)
{
    ARRAY_EACH (before, flow->previous.uses) {
        ARRAY_EACH (after, flow->current.uses) {
            Range range =
                range_overlap(before->ranges[DIRECTION_WRITE], after->ranges[DIRECTION_READ]);
            double bytes = (double)MIN(range_size(range), after->bytes[DIRECTION_READ]);
            if (bytes == 0 || range_holds(after->ranges[DIRECTION_WRITE], range))
                continue;
            flow->log->events.items[event].saved_by_fusing_us -= bytes * byte_us;
            give(flow, event, VERDICT_STILL_STORED);
            if (flows_follow(after->buffer))
                flows_of(&flow->buffers, after->buffer)->passed =
                    (FusedRange){range, event, bytes * byte_us};
        }
    }
}

static void log_launch(void *state, const HostLaunch *launch)
{
    Dataflow *flow = state;
    assert(launch->call->kind == EVENT_LAUNCH);
    if (flow->running) {
        events_add(flow->arena, flow->log, launch->call, launch->estimated_us);
        return;
    }
    Launched *current = &flow->current;
    current->call = *launch->call;
    current->grid = launch->grid;
    current->block = launch->block;
    current->estimated_us = launch->estimated_us;
    if (current->sampled && current->uses && !current->was_passed)
        current->is_host_fed = host_changes_note(&flow->host_changes, current->uses);
    else
        flow->host_changes.count = 0;
    Fusion fusion =
        fusing_judge(flow->arena, &flow->fusings, flow->device, &flow->previous, current);
    current->call.fusable = fusion.how != FUSING_NONE;
    uint32_t event = events_add(flow->arena, flow->log, &current->call, launch->estimated_us);
    if (current->is_host_fed)
        give(flow, event, VERDICT_HOST_FED);
    if (fusing_are_apart(&flow->previous, current))
        give(flow, event, VERDICT_APART);
    trace_launch(flow, event, launch);
    if (current->uses)
        follow_launch(flow, event, current->uses, launch->prints);
    else
        flows_forget_all(&flow->buffers);
    if (current->call.fusable) {
        flow->log->events.items[event].saved_by_fusing_us += fusion.saved_us;
        flow->log->events.items[event].fusing = fusion.how;
        watch_passed(flow, event, fusion.byte_us);
    }
    Footprint *spare = flow->previous.footprint;
    flow->previous = *current;
    *current = (Launched){spare};
}

static void release(void *state, const Buffer *buffer)
{
    Dataflow *flow = state;
    interrupt(flow);
    sources_release(flow->sources, buffer);
    if (flows_follow(buffer))
        flows_abandon(&flow->buffers, flows_of(&flow->buffers, buffer));
}

static void finish(void *state)
{
    Dataflow *flow = state;
    flow->log->has_ended = true;
    ARRAY_EACH (ranges, &flow->buffers.all)
        flows_abandon(&flow->buffers, *ranges);
}

const Observer dataflow_observer = {
    .create = create,
    .destroy = destroy,
    .release = release,
    .copy = log_copy,
    .set = log_set,
    .begin_launch = begin_launch,
    .end_launch = end_launch,
    .keep_launch = keep_launch,
    .can_repeat = can_repeat,
    .repeat_launch = repeat_launch,
    .pass_launch = pass_launch,
    .launch_call = log_launch,
    .finish = finish,
};
