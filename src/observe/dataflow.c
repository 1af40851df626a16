// Each buffer remembers two short lists of ranges. "Unread" ones were written and not read since:
// they are wasted if overwritten or freed first. "Mirrors" were copied to or from the host and not
// written since: copying them again changes nothing. A full list forgets its oldest entry, which
// can lose a verdict but never invents one.
#include "observe/dataflow.h"

#include "observe/footprint.h"
#include "observe/host_buffers.h"

#include <math.h>

enum {
    REMEMBERED = 16,
    SAMPLED_LAUNCHES = 8,    // from each host line; later ones reuse the answer
    SMALLEST_MIRROR = 64,    // below this it is a flag or a count, which may or may not change
    LARGEST_TABLE = 1 << 16, // that every stage of a pipeline could share
};

// What one call wrote, perhaps into several buffers.
typedef struct Result {
    uint32_t event, pieces;
    bool used;
    struct Result *next_free;
} Result;

typedef struct Unread {
    Range range;
    Result *result;
} Unread;

typedef struct Mirror {
    Range range;
    uint32_t event;
    bool uploaded;
} Mirror;

typedef struct BufferFlow {
    Unread unread[REMEMBERED];
    Mirror mirrors[REMEMBERED];
    unsigned unread_count, mirror_count;
} BufferFlow;

typedef struct Launched {
    Footprint *footprint;
    const BufferUses *uses; // null once anything else has touched device memory
    Call call;
    DataLaunch launch;
    bool sampled;
} Launched;

struct Dataflow {
    Arena *arena;
    EventLog *log;
    const Device *device;
    Map buffers; // by the address of the Buffer, which a later one takes over
    ARRAY(BufferFlow *) all;
    Result *free_results;
    HostBuffers host_buffers;
    Map launch_counts, fusable_pairs;
    Launched current, previous;
    unsigned running;
    bool overlapped; // something else has touched memory since the oldest of those launches began
};

Dataflow *dataflow_create(Arena *arena, EventLog *log, const Device *device)
{
    Dataflow *flow = ARENA_NEW(arena, Dataflow);
    *flow = (Dataflow){arena, log, device, .current = {footprint_create()},
                       .previous = {footprint_create()}};
    return flow;
}

static void give(Dataflow *flow, uint32_t event, Verdict verdict)
{
    flow->log->events.items[event].verdicts[verdict]++;
}

// The host can read and write the other kinds unseen.
static bool is_followed(const Buffer *buffer)
{
    return buffer && buffer->kind != BUFFER_HOST && buffer->kind != BUFFER_MANAGED;
}

static BufferFlow *flow_of(Dataflow *flow, const Buffer *buffer)
{
    uintptr_t key = (uintptr_t)buffer;
    void **slot = map_slot(flow->arena, &flow->buffers, &key, sizeof key);
    if (!*slot)
        *slot = *ARRAY_PUSH(flow->arena, &flow->all, ARENA_NEW(flow->arena, BufferFlow));
    return *slot;
}

// The caller holds one piece of it, and lets go when it has written everything.
static Result *begin_result(Dataflow *flow, uint32_t event, bool used)
{
    Result *result = flow->free_results ? flow->free_results : ARENA_NEW(flow->arena, Result);
    flow->free_results = result->next_free;
    *result = (Result){event, 1, used};
    return result;
}

static void let_go(Dataflow *flow, Result *result)
{
    if (--result->pieces)
        return;
    if (!result->used)
        give(flow, result->event, VERDICT_UNUSED);
    result->next_free = flow->free_results;
    flow->free_results = result;
}

static void settle(Dataflow *flow, BufferFlow *buffer, unsigned index, bool used)
{
    Unread *unread = &buffer->unread[index];
    unread->result->used |= used;
    let_go(flow, unread->result);
    memmove(unread, unread + 1, (--buffer->unread_count - index) * sizeof *unread);
}

// A launch that may have touched anything.
static void forget_everything(Dataflow *flow)
{
    ARRAY_EACH (state, &flow->all) {
        while ((*state)->unread_count)
            settle(flow, *state, 0, true);
        (*state)->mirror_count = 0;
    }
}

// Something else than the next launch touches memory. A running one may do so at any moment.
static void interrupt(Dataflow *flow)
{
    flow->previous.uses = NULL;
    if (!flow->running)
        return;
    flow->overlapped = true;
    forget_everything(flow);
}

// Yields whether it is the first to read something that a call of the kind `source` wrote.
static bool note_read(Dataflow *flow, const Buffer *buffer, Range range, EventKind source)
{
    if (!is_followed(buffer) || !range_size(range))
        return false;
    BufferFlow *state = flow_of(flow, buffer);
    bool chained = false;
    for (unsigned i = state->unread_count; i--;) {
        if (range_size(range_overlap(state->unread[i].range, range))) {
            chained |= flow->log->events.items[state->unread[i].result->event].call.kind == source;
            settle(flow, state, i, true);
        }
    }
    return chained;
}

static void note_write(Dataflow *flow, DataEnd to, bool dense, Result *result)
{
    if (!is_followed(to.buffer)) {
        result->used = true;
        return;
    }
    BufferFlow *state = flow_of(flow, to.buffer);
    for (unsigned i = state->unread_count; dense && i--;)
        if (range_holds(to.range, state->unread[i].range))
            settle(flow, state, i, false);
    if (state->unread_count == REMEMBERED)
        settle(flow, state, 0, true);
    state->unread[state->unread_count++] = (Unread){to.range, result};
    result->pieces++;

    unsigned kept = 0;
    for (unsigned i = 0; i < state->mirror_count; i++)
        if (!range_size(range_overlap(state->mirrors[i].range, to.range)))
            state->mirrors[kept++] = state->mirrors[i];
    state->mirror_count = kept;
}

static const Mirror *find_mirror(const BufferFlow *state, Range range)
{
    for (unsigned i = state->mirror_count; i--;)
        if (range_holds(state->mirrors[i].range, range))
            return &state->mirrors[i];
    return NULL;
}

static void add_mirror(BufferFlow *state, Mirror mirror)
{
    if (state->mirror_count == REMEMBERED)
        memmove(state->mirrors, state->mirrors + 1, --state->mirror_count * sizeof mirror);
    state->mirrors[state->mirror_count++] = mirror;
}

static bool same_bytes(const DataCopy *copy)
{
    const void *from = copy->bytes ? copy->bytes : (const void *)copy->from.range.start;
    return !memcmp(from, (const void *)copy->to.range.start, range_size(copy->to.range));
}

// Yields whether the copy was needless.
static bool judge_transfer(Dataflow *flow, uint32_t event, const DataCopy *copy, bool upload)
{
    DataEnd device = upload ? copy->to : copy->from;
    const Mirror *mirror = find_mirror(flow_of(flow, device.buffer), device.range);
    if (!mirror)
        return false;
    // The host once had what an unchanged upload brings back, wherever it now puts it.
    bool echoed = !upload && mirror->uploaded;
    if (!echoed && !same_bytes(copy))
        return false;
    give(flow, event, mirror->uploaded == upload ? VERDICT_REPEATED : VERDICT_RETURNED);
    flow->log->events.items[event].original = mirror->event;
    if (upload && !mirror->uploaded && range_holds(device.range, mirror->range))
        give(flow, mirror->event, VERDICT_ROUND_TRIP);
    return true;
}

void dataflow_copy(Dataflow *flow, const Call *call, const DataCopy *copy, double device_us)
{
    uint32_t event = events_add(flow->arena, flow->log, call, device_us);
    interrupt(flow);
    if (call->from == PLACE_PAGEABLE || call->to == PLACE_PAGEABLE)
        host_buffers_note(flow->arena, &flow->host_buffers, flow->log, event,
                          (call->from == PLACE_PAGEABLE ? copy->from : copy->to).range.start);

    bool upload = is_followed(copy->to.buffer);
    bool mirrored =
        upload != is_followed(copy->from.buffer) && copy->dense && call->bytes >= SMALLEST_MIRROR;
    bool needless = mirrored && judge_transfer(flow, event, copy, upload);
    if (note_read(flow, copy->from.buffer, copy->from.range, EVENT_LAUNCH))
        give(flow, event, VERDICT_CHAINED);
    // A needless copy has its verdict already, and leaves the earlier result as it was.
    if (!needless) {
        Result *result = begin_result(flow, event, false);
        note_write(flow, copy->to, copy->dense, result);
        let_go(flow, result);
    }
    DataEnd device = upload ? copy->to : copy->from;
    if (mirrored)
        add_mirror(flow_of(flow, device.buffer), (Mirror){device.range, event, upload});
}

void dataflow_set(Dataflow *flow, const Call *call, DataEnd to, bool dense, double device_us)
{
    Result *result = begin_result(flow, events_add(flow->arena, flow->log, call, device_us), false);
    interrupt(flow);
    note_write(flow, to, dense, result);
    let_go(flow, result);
}

ExecObserver dataflow_watch(Dataflow *flow, const Call *call, Dim3 grid)
{
    if (flow->running++) {
        interrupt(flow);
        return (ExecObserver){0};
    }
    flow->overlapped = false;
    uint32_t key[] = {call->site, call->kernel};
    void **slot = map_slot(flow->arena, &flow->launch_counts, key, sizeof key);
    uint64_t *count = *slot = *slot ? *slot : ARENA_NEW(flow->arena, uint64_t);
    flow->current.sampled = ++*count <= SAMPLED_LAUNCHES;
    return footprint_begin(flow->current.footprint, dim3_volume(grid), flow->current.sampled);
}

const BufferUses *dataflow_watched(Dataflow *flow)
{
    if (--flow->running)
        return NULL;
    const BufferUses *uses = footprint_end(flow->current.footprint);
    return flow->current.uses = flow->overlapped ? NULL : uses;
}

static Range shared_range(const BufferUse *a, Direction of_a, const BufferUse *b, Direction of_b)
{
    return range_overlap(a->ranges[of_a], b->ranges[of_b]);
}

// Wherever one launch writes and the other reads or writes, it must be the same thread in both.
static bool threads_agree(const Dataflow *flow, const BufferUse *first, const BufferUse *second)
{
    const Footprint *before = flow->previous.footprint, *after = flow->current.footprint;
    Range passed = shared_range(first, DIRECTION_WRITE, second, DIRECTION_READ);
    Range rewritten = shared_range(first, DIRECTION_WRITE, second, DIRECTION_WRITE);
    Range clobbered = shared_range(first, DIRECTION_READ, second, DIRECTION_WRITE);
    return (!range_size(passed) ||
            footprint_within_writes(after, DIRECTION_READ, passed, before)) &&
           (!range_size(rewritten) ||
            footprint_within_writes(after, DIRECTION_WRITE, rewritten, before)) &&
           (!range_size(clobbered) ||
            footprint_within_writes(before, DIRECTION_READ, clobbered, after));
}

static uint64_t distinct_bytes(const BufferUse *use, Direction direction, Range range)
{
    return MIN(range_size(range), use->bytes[direction]);
}

// The bytes that one kernel in place of the last two would not move; 0 if there cannot be one.
static uint64_t fused_bytes(Dataflow *flow)
{
    const Launched *first = &flow->previous, *second = &flow->current;
    bool sampled = first->sampled && second->sampled, agree = true;
    uint64_t passed = 0, reread = 0;
    ARRAY_EACH (a, first->uses) {
        ARRAY_EACH (b, second->uses) {
            if (a->buffer != b->buffer)
                continue;
            agree = agree && !a->atomic && !b->atomic && (!sampled || threads_agree(flow, a, b));
            Range written = shared_range(a, DIRECTION_WRITE, b, DIRECTION_READ);
            passed += distinct_bytes(b, DIRECTION_READ, written);
            if (!range_size(written))
                reread += distinct_bytes(b, DIRECTION_READ,
                                         shared_range(a, DIRECTION_READ, b, DIRECTION_READ));
        }
    }
    // One launch that crosses threads rules the pair out for good.
    enum { UNSEEN, AGREED, REFUSED };
    uint32_t key[] = {first->call.site, first->call.kernel, second->call.site, second->call.kernel};
    void **slot = map_slot(flow->arena, &flow->fusable_pairs, key, sizeof key);
    int *answer = *slot = *slot ? *slot : ARENA_NEW(flow->arena, int);
    if (!agree)
        *answer = REFUSED;
    else if (sampled && passed && *answer == UNSEEN)
        *answer = AGREED;
    return *answer == AGREED && passed ? 2 * passed + reread : 0;
}

// Bytes cost what they do in DRAM, or less if the launch found them in a cache.
static double fusing_saves_us(Dataflow *flow)
{
    const Launched *first = &flow->previous, *second = &flow->current;
    if (!first->uses || !second->uses || first->call.kernel == second->call.kernel ||
        first->call.stream != second->call.stream || first->call.device != second->call.device ||
        memcmp(&first->launch.grid, &second->launch.grid, sizeof(Dim3)) != 0 ||
        memcmp(&first->launch.block, &second->launch.block, sizeof(Dim3)) != 0)
        return 0;
    uint64_t saved = fused_bytes(flow), moved = 0;
    if (!saved)
        return 0;
    ARRAY_EACH (use, second->uses)
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
            moved += distinct_bytes(use, direction, use->ranges[direction]);
    double working_us = fmax(second->launch.estimated_us - flow->device->kernel_us, 0);
    double byte_us = fmin(working_us / (double)moved, 1e-3 / flow->device->dram_gbps);
    return flow->device->kernel_us + (double)saved * byte_us;
}

static bool is_streamed(const BufferUse *use)
{
    for (Direction direction = 0; direction < DIRECTION_COUNT; direction++) {
        uint64_t size = range_size(use->ranges[direction]);
        if (size > LARGEST_TABLE && (use->atomic || use->bytes[direction] > size + size / 4))
            return false;
    }
    return true;
}

static void follow_launch(Dataflow *flow, uint32_t event, const BufferUses *uses, bool prints)
{
    Result *result = begin_result(flow, event, prints);
    bool chained = false, writes = false, streaming = true;
    ARRAY_EACH (use, uses) {
        streaming = streaming && is_streamed(use);
        chained |= note_read(flow, use->buffer, use->ranges[DIRECTION_READ], EVENT_COPY);
        Range written = use->ranges[DIRECTION_WRITE];
        if (!range_size(written))
            continue;
        // As many bytes stored as lie in the range is taken to mean that each was stored once.
        bool dense = use->bytes[DIRECTION_WRITE] == range_size(written);
        note_write(flow, (DataEnd){use->buffer, written}, dense, result);
        writes = true;
    }
    // One that writes nothing is a warm-up, or a search that found nothing: that is its result.
    result->used |= !writes;
    let_go(flow, result);
    if (chained)
        give(flow, event, VERDICT_CHAINED);
    if (streaming)
        give(flow, event, VERDICT_STREAMING);
}

void dataflow_launch(Dataflow *flow, const Call *call, const DataLaunch *launch)
{
    if (flow->running) {
        events_add(flow->arena, flow->log, call, launch->estimated_us);
        return;
    }
    Launched *current = &flow->current;
    current->call = *call;
    current->launch = *launch;
    double saved_us = fusing_saves_us(flow);
    current->call.fusable = saved_us > 0;
    uint32_t event = events_add(flow->arena, flow->log, &current->call, launch->estimated_us);
    flow->log->events.items[event].saved_by_fusing_us += saved_us;
    if (current->uses)
        follow_launch(flow, event, current->uses, launch->prints);
    else
        forget_everything(flow);
    Launched spare = flow->previous;
    flow->previous = *current;
    *current = (Launched){spare.footprint};
}

static void abandon(Dataflow *flow, BufferFlow *state)
{
    while (state->unread_count)
        settle(flow, state, 0, false);
    state->mirror_count = 0;
}

void dataflow_release(Dataflow *flow, const Buffer *buffer)
{
    interrupt(flow);
    if (is_followed(buffer))
        abandon(flow, flow_of(flow, buffer));
}

void dataflow_finish(Dataflow *flow)
{
    ARRAY_EACH (state, &flow->all)
        abandon(flow, *state);
}

static void *create(const SessionSettings *settings)
{
    return settings->log ? dataflow_create(settings->log_arena, settings->log, settings->device)
                         : NULL;
}

static void destroy(void *state)
{
    Dataflow *flow = state;
    footprint_destroy(flow->current.footprint);
    footprint_destroy(flow->previous.footprint);
}

static void on_release(void *state, const Buffer *buffer)
{
    dataflow_release(state, buffer);
}

static void on_copy(void *state, const HostWrite *copy)
{
    dataflow_copy(state, copy->call, &(DataCopy){copy->from, copy->to, copy->dense, copy->bytes},
                  copy->device_us);
}

static void on_set(void *state, const HostWrite *set)
{
    dataflow_set(state, set->call, set->to, set->dense, set->device_us);
}

static ExecObserver begin_launch(void *state, ObservedLaunch *launch)
{
    return dataflow_watch(state, launch->call, launch->exec->grid);
}

static bool end_launch(void *state, ObservedLaunch *launch, Error *error)
{
    (void)error;
    launch->uses = dataflow_watched(state);
    return true;
}

static void on_launch_call(void *state, const HostLaunch *launch)
{
    dataflow_launch(
        state, launch->call,
        &(DataLaunch){launch->grid, launch->block, launch->prints, launch->estimated_us});
}

static void finish(void *state)
{
    dataflow_finish(state);
}

const Observer dataflow_observer = {
    .create = create,
    .destroy = destroy,
    .release = on_release,
    .copy = on_copy,
    .set = on_set,
    .begin_launch = begin_launch,
    .end_launch = end_launch,
    .launch_call = on_launch_call,
    .finish = finish,
};
