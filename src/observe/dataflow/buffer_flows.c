// Keeps each buffer's lists, and gives a result its verdict when the last of it has gone.
#include "observe/dataflow/buffer_flows.h"

#include "support/bits.h"

bool flows_follow(const Buffer *buffer)
{
    return buffer && !buffer_host_can_see(buffer);
}

BufferFlow *flows_of(BufferFlows *flows, const Buffer *buffer)
{
    uintptr_t key = (uintptr_t)buffer;
    void **slot = map_slot(flows->arena, &flows->buffers, &key, sizeof key);
    if (!*slot)
        *slot = *ARRAY_PUSH(flows->arena, &flows->all, ARENA_NEW(flows->arena, BufferFlow));
    return *slot;
}

CallResult *flows_begin_result(BufferFlows *flows, uint32_t event, bool used)
{
    CallResult *result =
        flows->free_results ? flows->free_results : ARENA_NEW(flows->arena, CallResult);
    flows->free_results = result->next_free;
    *result = (CallResult){event, 1, event, used};
    return result;
}

void flows_let_go(BufferFlows *flows, CallResult *result)
{
    if (--result->pieces)
        return;
    if (!result->used && !flows->is_misled) {
        Event *event = &flows->log->events.items[result->event];
        const Call *later = &flows->log->events.items[result->overwriter].call;
        event->verdicts[VERDICT_UNUSED]++;
        if (later->kind != event->call.kind || later->kernel != event->call.kernel) {
            event->verdicts[VERDICT_OVERWRITTEN]++;
            event->overwriter = result->overwriter;
        }
    }
    result->next_free = flows->free_results;
    flows->free_results = result;
}

// Takes a range off the unread list, because it was used or because it never will be.
static void settle(BufferFlows *flows, BufferFlow *ranges, unsigned index, bool used)
{
    Unread *unread = &ranges->unread[index];
    unread->result->used |= used;
    flows_let_go(flows, unread->result);
    memmove(unread, unread + 1, (--ranges->unread_count - index) * sizeof *unread);
}

void flows_forget_all(BufferFlows *flows)
{
    ARRAY_EACH (ranges, &flows->all) {
        while ((*ranges)->unread_count)
            settle(flows, *ranges, 0, true);
        (*ranges)->mirror_count = 0;
        (*ranges)->passed.range = (Range){0};
    }
}

bool flows_read(BufferFlows *flows, const Buffer *buffer, Range range, EventKind source)
{
    if (!flows_follow(buffer) || !range_size(range))
        return false;
    BufferFlow *ranges = flows_of(flows, buffer);
    if (range_size(range_overlap(ranges->passed.range, range)))
        ranges->passed.range = (Range){0};
    bool chained = false;
    for (unsigned i = ranges->unread_count; i--;) {
        if (range_size(range_overlap(ranges->unread[i].range, range))) {
            chained |=
                flows->log->events.items[ranges->unread[i].result->event].call.kind == source;
            settle(flows, ranges, i, true);
        }
    }
    return chained;
}

// What passed between two launches has gone unread since, so one kernel need not store it.
static void spare_store(BufferFlows *flows, BufferFlow *ranges)
{
    if (!range_size(ranges->passed.range))
        return;
    Event *event = &flows->log->events.items[ranges->passed.event];
    event->saved_by_fusing_us += ranges->passed.storing_us;
    event->verdicts[VERDICT_STILL_STORED]--;
    ranges->passed.range = (Range){0};
}

// Takes what a write replaces off the ends of the unread ranges.
static void overwrite(BufferFlows *flows, BufferFlow *ranges, Range range, uint32_t event)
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
            settle(flows, ranges, i, false);
    }
}

void flows_write(BufferFlows *flows, DataEnd to, bool dense, CallResult *result)
{
    if (!flows_follow(to.buffer)) {
        result->used = true;
        return;
    }
    BufferFlow *ranges = flows_of(flows, to.buffer);
    if (dense)
        overwrite(flows, ranges, to.range, result->event);
    if (range_holds(to.range, ranges->passed.range))
        spare_store(flows, ranges);
    if (ranges->unread_count == REMEMBERED)
        settle(flows, ranges, 0, true);
    ranges->unread[ranges->unread_count++] = (Unread){to.range, result};
    result->pieces++;

    unsigned kept = 0;
    for (unsigned i = 0; i < ranges->mirror_count; i++)
        if (!range_size(range_overlap(ranges->mirrors[i].range, to.range)))
            ranges->mirrors[kept++] = ranges->mirrors[i];
    ranges->mirror_count = kept;
}

const Mirror *flow_find_mirror(const BufferFlow *ranges, Range range)
{
    for (unsigned i = ranges->mirror_count; i--;)
        if (range_holds(ranges->mirrors[i].range, range))
            return &ranges->mirrors[i];
    return NULL;
}

void flow_add_mirror(BufferFlow *ranges, Mirror mirror)
{
    if (ranges->mirror_count == REMEMBERED)
        memmove(ranges->mirrors, ranges->mirrors + 1, --ranges->mirror_count * sizeof mirror);
    ranges->mirrors[ranges->mirror_count++] = mirror;
}

void flow_excuse_unread(BufferFlow *ranges)
{
    for (unsigned i = 0; i < ranges->unread_count; i++)
        ranges->unread[i].result->used = true;
}

bool flows_hold_unread(BufferFlows *flows, DataEnd to)
{
    const BufferFlow *ranges = flows_follow(to.buffer) ? flows_of(flows, to.buffer) : NULL;
    for (unsigned i = 0; ranges && i < ranges->unread_count; i++)
        if (range_size(range_overlap(to.range, ranges->unread[i].range)))
            return true;
    return false;
}

bool flows_hold_own_result(BufferFlows *flows, uint32_t event, DataEnd to)
{
    const BufferFlow *ranges = flows_follow(to.buffer) ? flows_of(flows, to.buffer) : NULL;
    for (unsigned i = 0; ranges && i < ranges->unread_count; i++)
        if (ranges->unread[i].result->event == event &&
            range_holds(to.range, ranges->unread[i].range))
            return true;
    return false;
}

void flows_abandon(BufferFlows *flows, BufferFlow *ranges)
{
    while (ranges->unread_count)
        settle(flows, ranges, 0, false);
    ranges->mirror_count = 0;
    spare_store(flows, ranges);
}
