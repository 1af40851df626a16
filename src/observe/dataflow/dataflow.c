// The observer that follows data through a running program. It adds each copy, memset and launch to
// the event log, with verdicts: a result that nothing read, a copy that changed nothing, launches
// that could have been one kernel. Whenever it cannot tell, it gives no verdict.
//
// Each buffer remembers two short lists of ranges. "Unread" ones were written and not read since:
// they are wasted if overwritten or freed first. "Mirrors" were copied to or from the host and not
// written since: copying them again changes nothing. A full list forgets its oldest entry, which
// can lose a verdict but never invents one.
#include "observe/dataflow/fusing.h"
#include "observe/dataflow/host_buffers.h"
#include "observe/dataflow/round_trips.h"
#include "observe/dataflow/sources.h"
#include "observe/observer.h"
#include "support/bits.h"

#include <assert.h>

enum {
    REMEMBERED = 16,         // ranges in each of a buffer's lists
    SAMPLED_LAUNCHES = 8,    // from each host line, whose threads are compared for fusing
    SMALLEST_MIRROR = 64,    // bytes; less is a flag or a count, which may or may not change
    LARGEST_TABLE = 1 << 16, // bytes that a streaming launch may read again and again
    LARGEST_HOST_VALUE = 64, // bytes that a launch may leave in mapped memory, as a value
};

// What one call wrote, perhaps into several buffers.
typedef struct CallResult {
    uint32_t event;
    uint32_t pieces;     // references to it; when the last goes, it gets its verdict
    uint32_t overwriter; // the event that last replaced some of it, or else its own
    bool used;
    struct CallResult *next_free;
} CallResult;

typedef struct Unread {
    Range range;
    CallResult *result;
} Unread;

typedef struct Mirror {
    Range range;
    uint32_t event;
    bool uploaded;
} Mirror;

// What one launch passed to the next, which a fused kernel would not store unless it is read again.
typedef struct FusedRange {
    Range range;
    uint32_t event; // the second launch
    double storing_us;
} FusedRange;

typedef struct BufferFlow {
    Unread unread[REMEMBERED];
    Mirror mirrors[REMEMBERED];
    FusedRange passed;
    unsigned unread_count, mirror_count;
} BufferFlow;

typedef struct Dataflow {
    Arena *arena;
    EventLog *log;
    const Device *device;
    Map buffers; // BufferFlow, by the address of the Buffer; a later one there takes it over
    ARRAY(BufferFlow *) all;
    CallResult *free_results;
    HostBuffers host_buffers;
    Map launch_counts; // by host line and kernel
    Fusings fusings;
    Sources *sources;
    RoundTrips *round_trips;
    Launched current, previous;
    unsigned running; // launches; only the oldest has its footprint taken
    bool overlapped;  // something else has touched memory since that one began
    // Under --skim, the host may have seen wrong results, and so leave unread what it would read.
    bool is_misled;
} Dataflow;

static void *create(const SessionSettings *settings)
{
    if (!settings->log)
        return NULL;
    Dataflow *flow = ARENA_NEW(settings->log_arena, Dataflow);
    *flow = (Dataflow){settings->log_arena,
                       settings->log,
                       settings->device,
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

// The host can read and write pinned and managed memory unseen.
static bool is_followed(const Buffer *buffer)
{
    return buffer && !buffer_host_can_see(buffer);
}

static BufferFlow *flow_of(Dataflow *flow, const Buffer *buffer)
{
    uintptr_t key = (uintptr_t)buffer;
    void **slot = map_slot(flow->arena, &flow->buffers, &key, sizeof key);
    if (!*slot)
        *slot = *ARRAY_PUSH(flow->arena, &flow->all, ARENA_NEW(flow->arena, BufferFlow));
    return *slot;
}

// The caller holds one piece of the result, and lets go of it after noting every write.
static CallResult *begin_result(Dataflow *flow, uint32_t event, bool used)
{
    CallResult *result =
        flow->free_results ? flow->free_results : ARENA_NEW(flow->arena, CallResult);
    flow->free_results = result->next_free;
    *result = (CallResult){event, 1, event, used};
    return result;
}

static void let_go(Dataflow *flow, CallResult *result)
{
    if (--result->pieces)
        return;
    if (!result->used && !flow->is_misled) {
        Event *event = &flow->log->events.items[result->event];
        const Call *later = &flow->log->events.items[result->overwriter].call;
        event->verdicts[VERDICT_UNUSED]++;
        if (later->kind != event->call.kind || later->kernel != event->call.kernel) {
            event->verdicts[VERDICT_OVERWRITTEN]++;
            event->overwriter = result->overwriter;
        }
    }
    result->next_free = flow->free_results;
    flow->free_results = result;
}

// Takes a range off the unread list, because it was used or because it never will be.
static void settle(Dataflow *flow, BufferFlow *ranges, unsigned index, bool used)
{
    Unread *unread = &ranges->unread[index];
    unread->result->used |= used;
    let_go(flow, unread->result);
    memmove(unread, unread + 1, (--ranges->unread_count - index) * sizeof *unread);
}

// After a launch that may have touched anything, all results count as used.
static void forget_everything(Dataflow *flow)
{
    ARRAY_EACH (ranges, &flow->all) {
        while ((*ranges)->unread_count)
            settle(flow, *ranges, 0, true);
        (*ranges)->mirror_count = 0;
    }
}

// Something other than the next launch touches memory, so that one cannot fuse with the last. If a
// launch is running, it may touch memory at any moment, and nothing is known any more.
static void interrupt(Dataflow *flow)
{
    flow->previous.uses = NULL;
    if (!flow->running)
        return;
    flow->overlapped = true;
    forget_everything(flow);
}

// Returns whether this is the first read of something that a call of the kind `source` wrote.
static bool note_read(Dataflow *flow, const Buffer *buffer, Range range, EventKind source)
{
    if (!is_followed(buffer) || !range_size(range))
        return false;
    BufferFlow *ranges = flow_of(flow, buffer);
    if (range_size(range_overlap(ranges->passed.range, range))) {
        flow->log->events.items[ranges->passed.event].saved_by_fusing_us -=
            ranges->passed.storing_us;
        give(flow, ranges->passed.event, VERDICT_STILL_STORED);
        ranges->passed.range = (Range){0};
    }
    bool chained = false;
    for (unsigned i = ranges->unread_count; i--;) {
        if (range_size(range_overlap(ranges->unread[i].range, range))) {
            chained |= flow->log->events.items[ranges->unread[i].result->event].call.kind == source;
            settle(flow, ranges, i, true);
        }
    }
    return chained;
}

// Takes what a write replaces off the ends of the unread ranges.
static void overwrite(Dataflow *flow, BufferFlow *ranges, Range range, uint32_t event)
{
    for (unsigned i = ranges->unread_count; i--;) {
        Unread *unread = &ranges->unread[i];
        Range lost = range_overlap(unread->range, range);
        if (lost.start == unread->range.start)
            unread->range.start = lost.end;
        else if (lost.end == unread->range.end)
            unread->range.end = lost.start;
        else
            continue;
        unread->result->overwriter = event;
        if (!range_size(unread->range))
            settle(flow, ranges, i, false);
    }
}

static void note_write(Dataflow *flow, DataEnd to, bool dense, CallResult *result)
{
    if (!is_followed(to.buffer)) {
        result->used = true;
        return;
    }
    BufferFlow *ranges = flow_of(flow, to.buffer);
    if (dense)
        overwrite(flow, ranges, to.range, result->event);
    if (range_holds(to.range, ranges->passed.range))
        ranges->passed.range = (Range){0};
    if (ranges->unread_count == REMEMBERED)
        settle(flow, ranges, 0, true);
    ranges->unread[ranges->unread_count++] = (Unread){to.range, result};
    result->pieces++;

    unsigned kept = 0;
    for (unsigned i = 0; i < ranges->mirror_count; i++)
        if (!range_size(range_overlap(ranges->mirrors[i].range, to.range)))
            ranges->mirrors[kept++] = ranges->mirrors[i];
    ranges->mirror_count = kept;
}

static const Mirror *find_mirror(const BufferFlow *ranges, Range range)
{
    for (unsigned i = ranges->mirror_count; i--;)
        if (range_holds(ranges->mirrors[i].range, range))
            return &ranges->mirrors[i];
    return NULL;
}

static void add_mirror(BufferFlow *ranges, Mirror mirror)
{
    if (ranges->mirror_count == REMEMBERED)
        memmove(ranges->mirrors, ranges->mirrors + 1, --ranges->mirror_count * sizeof mirror);
    ranges->mirrors[ranges->mirror_count++] = mirror;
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
    const Mirror *mirror = find_mirror(flow_of(flow, device.buffer), device.range);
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

    bool upload = is_followed(copy->to.buffer);
    flow->is_misled |= copy->is_doubtful && !upload;
    bool mirrored =
        upload != is_followed(copy->from.buffer) && copy->dense && call->bytes >= SMALLEST_MIRROR;
    bool needless = mirrored && judge_transfer(flow, event, copy, upload);
    if (note_read(flow, copy->from.buffer, copy->from.range, EVENT_LAUNCH))
        give(flow, event, VERDICT_CHAINED);
    // A needless copy has its verdict already, and leaves the earlier result as it was.
    if (!needless) {
        CallResult *result = begin_result(flow, event, false);
        note_write(flow, copy->to, copy->dense, result);
        let_go(flow, result);
    }
    DataEnd device = upload ? copy->to : copy->from;
    if (mirrored)
        add_mirror(flow_of(flow, device.buffer), (Mirror){device.range, event, upload});
}

static void log_set(void *state, const HostWrite *set)
{
    Dataflow *flow = state;
    assert(set->call->kind == EVENT_SET);
    uint32_t event = events_add(flow->arena, flow->log, set->call, set->device_us);
    CallResult *result = begin_result(flow, event, false);
    interrupt(flow);
    trace_write(flow, event, set);
    note_write(flow, set->to, set->dense, result);
    let_go(flow, result);
}

// The launches so far from the same host line, of the same kernel.
static uint64_t *launch_count(Dataflow *flow, const Call *call)
{
    uint32_t key[] = {call->site, call->kernel};
    void **slot = map_slot(flow->arena, &flow->launch_counts, key, sizeof key);
    return *slot = *slot ? *slot : ARENA_NEW(flow->arena, uint64_t);
}

static void count_launch(Dataflow *flow, const ObservedLaunch *launch)
{
    Launched *current = &flow->current;
    current->sampled = ++*launch_count(flow, launch->call) <= SAMPLED_LAUNCHES;
    if (current->sampled)
        fusing_study(current, launch->listing);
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
    return !flow->running &&
           (footprint_has_threads(kept) || *launch_count(flow, launch->call) >= SAMPLED_LAUNCHES);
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

static void excuse_unread(BufferFlow *ranges)
{
    for (unsigned i = 0; i < ranges->unread_count; i++)
        ranges->unread[i].result->used = true;
}

static void pass_launch(void *state, const PassedLaunch *launch)
{
    Dataflow *flow = state;
    Launched *current = &flow->current;
    if (launch->may_read_anything)
        ARRAY_EACH (ranges, &flow->all)
            excuse_unread(*ranges);
    for (size_t i = 0; i < launch->also_read_count; i++)
        excuse_unread(flow_of(flow, launch->also_read[i]));
    ARRAY_EACH (use, launch->uses) {
        if (range_size(use->ranges[DIRECTION_READ]))
            excuse_unread(flow_of(flow, use->buffer));
        flow->is_misled |= range_size(use->ranges[DIRECTION_WRITE]) && !is_followed(use->buffer);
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

// Whether the range holds what an earlier occurrence of the event wrote, and nothing has read.
static bool holds_own_result(Dataflow *flow, uint32_t event, DataEnd to)
{
    const BufferFlow *ranges = is_followed(to.buffer) ? flow_of(flow, to.buffer) : NULL;
    for (unsigned i = 0; ranges && i < ranges->unread_count; i++)
        if (ranges->unread[i].result->event == event &&
            range_holds(to.range, ranges->unread[i].range))
            return true;
    return false;
}

static void follow_launch(Dataflow *flow, uint32_t event, const BufferUses *uses, bool prints)
{
    const Launched *launch = &flow->current;
    CallResult *result =
        begin_result(flow, event, prints || launch->is_guessed || launch->is_opaque);
    bool chained = false, reads = false, writes = false, streaming = true, is_suspect = false;
    ARRAY_EACH (use, uses) {
        streaming = streaming && is_streamed(use);
        chained |= note_read(flow, use->buffer, use->ranges[DIRECTION_READ], EVENT_COPY);
        reads |= range_size(use->ranges[DIRECTION_READ]) > 0;
        Range written = use->ranges[DIRECTION_WRITE];
        if (!range_size(written))
            continue;
        // As many bytes stored as lie in the range is taken to mean that each was stored once.
        bool dense = use->bytes[DIRECTION_WRITE] == range_size(written) && !launch->is_guessed;
        is_suspect |=
            launch->was_passed && holds_own_result(flow, event, (DataEnd){use->buffer, written});
        note_write(flow, (DataEnd){use->buffer, written}, dense, result);
        writes = true;
    }
    // A launch that writes nothing is a warm-up, or a search that found nothing: that is its
    // result.
    result->used |= !writes;
    let_go(flow, result);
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
        if (!is_followed(use->buffer) && !flow->current.was_passed && range_size(value) &&
            range_size(value) <= LARGEST_HOST_VALUE) {
            round_trips_fetch(flow->round_trips, event, (const void *)value.start,
                              range_size(value));
            return;
        }
    }
}

// Remembers what the last launch passed to this one, to see whether anything else reads it.
static void watch_passed(Dataflow *flow, uint32_t event, double byte_us)
{
    ARRAY_EACH (before, flow->previous.uses) {
        ARRAY_EACH (after, flow->current.uses) {
            Range range =
                range_overlap(before->ranges[DIRECTION_WRITE], after->ranges[DIRECTION_READ]);
            double bytes = (double)MIN(range_size(range), after->bytes[DIRECTION_READ]);
            if (bytes > 0 && !range_holds(after->ranges[DIRECTION_WRITE], range))
                flow_of(flow, after->buffer)->passed = (FusedRange){range, event, bytes * byte_us};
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
    Fusion fusion =
        fusing_judge(flow->arena, &flow->fusings, flow->device, &flow->previous, current);
    current->call.fusable = fusion.how != FUSING_NONE;
    uint32_t event = events_add(flow->arena, flow->log, &current->call, launch->estimated_us);
    trace_launch(flow, event, launch);
    if (current->uses)
        follow_launch(flow, event, current->uses, launch->prints);
    else
        forget_everything(flow);
    if (current->call.fusable) {
        flow->log->events.items[event].saved_by_fusing_us += fusion.saved_us;
        flow->log->events.items[event].fusing = fusion.how;
        watch_passed(flow, event, fusion.byte_us);
    }
    Footprint *spare = flow->previous.footprint;
    flow->previous = *current;
    *current = (Launched){spare};
}

// What is unread in the buffer now will never be read.
static void abandon(Dataflow *flow, BufferFlow *ranges)
{
    while (ranges->unread_count)
        settle(flow, ranges, 0, false);
    ranges->mirror_count = 0;
    ranges->passed.range = (Range){0};
}

static void release(void *state, const Buffer *buffer)
{
    Dataflow *flow = state;
    interrupt(flow);
    sources_release(flow->sources, buffer);
    if (is_followed(buffer))
        abandon(flow, flow_of(flow, buffer));
}

static void finish(void *state)
{
    Dataflow *flow = state;
    flow->log->has_ended = true;
    ARRAY_EACH (ranges, &flow->all)
        abandon(flow, *ranges);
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
