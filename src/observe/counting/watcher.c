// The hooks through which one worker counts its memory accesses. `observe` runs for every access of
// every team, so it handles the usual case itself: a plain load or store into the same buffer as
// last time, in a pattern whose cost is known. That takes no loop over warps. All else goes to
// `observe_in_full`.
#include "observe/counting/watcher.h"

#include <string.h>

_Static_assert(sizeof((TeamPattern *)0)->memo >= TAP_MEMO_BYTES + sizeof(L2Lines),
               "a team's memo holds its costs, then its lines");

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

static void note_target(Watcher *watcher, Tap *tap, const ExecTeamAccess *access)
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

static void log_for_l2(Watcher *watcher, uint32_t site, const ExecTeamAccess *access)
{
    if (access->space == PTX_GLOBAL)
        l2_log_team(&watcher->log, access, (L2Lines *)(access->pattern->memo + TAP_MEMO_BYTES),
                    site);
}

// `tap` is null if the texels are only to be logged for L2.
static void observe_texels(Watcher *watcher, const Site *site, Tap *tap,
                           const ExecTeamAccess *access)
{
    EACH_MEMBER (member, access->pattern->mask.members) {
        TiledAccess room;
        ExecAccess own = access_of_member(access, member);
        const ExecAccess *tiled = access_in_tiles(&own, &room);
        for (unsigned piece = 0; tap && piece < site->machine.piece_count; piece++)
            tap_count_warp(tap + piece, watcher->device, site, piece, tiled);
        l2_log_warp(&watcher->log, tiled, sites_number(watcher->sites, site));
    }
}

__attribute__((noinline)) static void observe_in_full(Watcher *watcher, Tap *tap,
                                                      const ExecTeamAccess *access)
{
    const Site *site = watcher->sites->of[access->instruction];
    if (tap->buffer != access->buffer || !tap->bytes)
        note_target(watcher, tap, access);
    bool is_usual =
        site->machine.piece_count <= 1 && access->kind <= ACCESS_STORE && !access->continues;
    tap->usual_space = is_usual ? access->space + 1 : 0;
    tap->piece =
        site->machine.piece_count ? site_piece(site, 0, access->pattern->width) : (MachinePiece){0};
    tap->site = sites_number(watcher->sites, site);
    if (!site->machine.piece_count)
        return;
    if (access->kind > ACCESS_ATOMIC) {
        observe_texels(watcher, site, tap, access);
        return;
    }
    if (access->kind == ACCESS_ATOMIC) {
        if (!tap->crowd)
            tap->crowd = ARENA_NEW(&watcher->arena, Crowd);
        atomics_count(&tap->counters, tap->crowd, site, access);
    } else {
        for (unsigned piece = 0; piece < site->machine.piece_count; piece++)
            tap_count_team(tap + piece, watcher->device, site, piece, access);
    }
    log_for_l2(watcher, tap->site, access);
}

static void observe(void *state, const ExecTeamAccess *access)
{
    Watcher *watcher = state;
    Tap *tap = &watcher->taps[watcher->tap_of[access->instruction]];
    bool is_usual = tap->buffer == access->buffer && tap->usual_space == access->space + 1;
    if (is_usual && !tap->piece.bytes)
        return;
    if (is_usual && tap_count_again(tap, tap->piece.offset, access))
        log_for_l2(watcher, tap->site, access);
    else
        observe_in_full(watcher, tap, access);
}

static void observe_and_trace(void *state, const ExecTeamAccess *access)
{
    const TracedBlock *block = state;
    observe(block->watcher, access);
    if (!l1_wants(block->trace, access))
        return;
    EACH_MEMBER (member, access->pattern->mask.members) {
        ExecAccess own = access_of_member(access, member);
        TiledAccess room;
        l1_trace(block->trace, access_in_tiles(&own, &room));
    }
}

static void only_log(void *state, const ExecTeamAccess *access)
{
    Watcher *watcher = state;
    const Site *site = watcher->sites->of[access->instruction];
    if (!site->machine.piece_count)
        return;
    if (access->kind > ACCESS_ATOMIC)
        observe_texels(watcher, site, NULL, access);
    else
        log_for_l2(watcher, sites_number(watcher->sites, site), access);
}

void watcher_open(Watcher *watcher, const Device *device, const Sites *sites, L2 *l2)
{
    watcher->active = true;
    watcher->sites = sites;
    watcher->device = device;
    watcher->tap_of = sites->tap_of;
    watcher->balance = (Balance){0};
    watcher->uses.count = 0;
    watcher->traced_count = 0;
    watcher->watched_blocks = 0;
    if (watcher->tap_capacity < sites->tap_count) {
        arena_free(&watcher->arena);
        watcher->tap_capacity = sites->tap_count;
        watcher->taps = ARENA_ARRAY(&watcher->arena, Tap, watcher->tap_capacity);
    }
    l2_open_log(l2, &watcher->log);
}

ExecWatch watcher_watch_block(Watcher *watcher, L1Block *trace)
{
    watcher->watched_blocks++;
    if (!trace)
        return (ExecWatch){.state = watcher, .team_access = observe};
    TracedBlock *block = &watcher->traced[watcher->traced_count++];
    *block = (TracedBlock){watcher, trace};
    return (ExecWatch){.state = block, .team_access = observe_and_trace};
}

ExecWatch watcher_pass_block(Watcher *watcher)
{
    return (ExecWatch){.state = watcher, .team_access = only_log};
}
