// Sets up a worker's watcher, and gives each block the hook (isa/hooks.c) that it needs.
#include "observe/counting/watcher.h"

#include "exec/path.h"

#include <string.h>

void uses_note(RecordedUses *uses, RecordedUse use)
{
    size_t at = 0;
    while (at < uses->count && uses->items[at].buffer->id < use.buffer->id)
        at++;
    if (at == MOST_RECORDED_BUFFERS)
        return;
    if (at == uses->count || uses->items[at].buffer != use.buffer) {
        uses->count += uses->count < MOST_RECORDED_BUFFERS;
        memmove(&uses->items[at + 1], &uses->items[at], (uses->count - 1 - at) * sizeof use);
        uses->items[at] = use;
    }
    uses->items[at].read |= use.read;
    uses->items[at].written |= use.written;
}

void watcher_note_target(Watcher *watcher, Tap *tap, const ExecTeamAccess *access)
{
    // A generic access or an asynchronous copy may reach several spaces. Global is preferred.
    if (!tap->bytes || access->space < tap->space) {
        tap->space = access->space;
        tap->kind = access->kind;
        tap->bytes = access->pattern->width;
    }
    tap->buffer = access->buffer;
    tap->oldest_buffer = buffer_older(tap->oldest_buffer, access->buffer);
    if (access->buffer)
        uses_note(&watcher->uses, (RecordedUse){access->buffer, !access_writes(access->kind),
                                                access_modifies(access->kind)});
}

const WatcherHooks *watcher_hooks_for(ExecPath path)
{
    Error ignored; // the decoder reports a path that is wrong
    if (!path_choose(&path, &ignored))
        return &watcher_hooks_portable;
#ifdef __x86_64__
    if (path >= EXEC_PATH_AVX2)
        return path == EXEC_PATH_AVX2 ? &watcher_hooks_avx2 : &watcher_hooks_avx512;
#endif
    return &watcher_hooks_portable;
}

void watcher_open(Watcher *watcher, const Device *device, const Sites *sites, L2 *l2)
{
    if (!watcher->hooks)
        watcher->hooks = watcher_hooks_for(EXEC_PATH_BEST);
    watcher->active = true;
    watcher->sites = sites;
    watcher->device = device;
    watcher->tap_of = sites->tap_of;
    watcher->balance = (Balance){0};
    watcher->uses.count = 0;
    watcher->traced_count = 0;
    watcher->watched_blocks = 0;
    for (size_t i = 0; i < watcher->open_taps; i++)
        if (watcher->taps[i].is_used)
            tap_clear(&watcher->taps[i]);
    watcher->open_taps = sites->tap_count;
    if (watcher->tap_capacity < sites->tap_count ||
        watcher->repeat_capacity < sites->instruction_count) {
        arena_free(&watcher->arena);
        watcher->tap_capacity = MAX(watcher->tap_capacity, sites->tap_count);
        watcher->repeat_capacity = MAX(watcher->repeat_capacity, sites->instruction_count);
        watcher->taps = ARENA_ARRAY(&watcher->arena, Tap, watcher->tap_capacity);
        watcher->repeats = ARENA_ARRAY(&watcher->arena, ExecRepeat, watcher->repeat_capacity);
    }
    l2_open_log(l2, &watcher->log);
}

void watcher_close(Watcher *watcher)
{
    for (Tap *tap = watcher->taps; tap < watcher->taps + watcher->open_taps; tap++)
        if ((tap->is_used = tap->bytes || tap->sum[COST_REQUESTS]))
            tap_flush(tap);
    l2_log_take_census(&watcher->log);
}

ExecWatch watcher_watch_block(Watcher *watcher, L1Block *trace)
{
    watcher->watched_blocks++;
    if (!trace)
        return (ExecWatch){watcher, watcher->hooks->observe, watcher->repeats};
    TracedBlock *block = &watcher->traced[watcher->traced_count++];
    *block = (TracedBlock){watcher, trace};
    return (ExecWatch){.state = block, .team_access = watcher->hooks->observe_and_trace};
}

ExecWatch watcher_pass_block(Watcher *watcher)
{
    return (ExecWatch){.state = watcher, .team_access = watcher->hooks->only_log};
}
