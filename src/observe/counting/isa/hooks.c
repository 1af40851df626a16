// The hooks through which one worker counts its memory accesses. `observe` runs for most accesses
// of every team, so it handles the usual case itself: a plain load or store into the same buffer as
// last time, in a pattern whose cost is known. That takes no loop over warps. Where L2 has no
// need of them, the executor then counts the repeats of such an access without calling at all.
#include "observe/counting/isa/isa.h"

_Static_assert(sizeof((TeamPattern *)0)->memo >= TAP_MEMO_BYTES + sizeof(L2Lines),
               "a team's memo holds its costs, then its lines");

INLINE L2Lines *lines_of(const ExecTeamAccess *access)
{
    return (L2Lines *)(access->pattern->memo + TAP_MEMO_BYTES);
}

// Most accesses have no line in the sample, and one pass over their list shows that. True if so.
INLINE bool log_for_l2(Watcher *watcher, uint32_t site, const ExecTeamAccess *access)
{
    L2Lines *list = lines_of(access);
    if (!LIKELY(list->count && list->tags >> access->base % BANK_BYTES & 1)) {
        FOR_ISA(log_unlisted)(&watcher->log, access, list, site);
        return false;
    }
    uint32_t first = (uint32_t)(model_address(access->buffer, access->base) / LINE_BYTES);
    uint64_t chosen = 0;
    size_t at = 0;
    do
        chosen |= (uint64_t)sampled_lines(&watcher->log, vector_load(list->numbers + at) + first)
                  << at;
    while ((at += VECTOR_WORDS) < list->count);
    chosen &= list->live[access->base % LINE_BYTES >= BANK_BYTES];
    if (LIKELY(!chosen))
        return true;
    FOR_ISA(log_listed)(&watcher->log, access, list, chosen, site);
    return false;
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
            FOR_ISA(count_warp)
        (watcher, tap + piece, site_piece(site, piece, own.pattern->width), tiled);
        FOR_ISA(log_warp)(&watcher->log, tiled, sites_number(watcher->sites, site));
    }
}

OUT_OF_LINE void observe_in_full(Watcher *watcher, Tap *tap, const ExecTeamAccess *access)
{
    const Site *site = watcher->sites->of[access->instruction];
    unsigned pieces = site->machine.piece_count, width = access->pattern->width;
    tap_settle_repeats(tap);
    if (tap->buffer != access->buffer || !tap->bytes)
        watcher_note_target(watcher, tap, access);
    tap->site = site;
    tap->site_number = sites_number(watcher->sites, site);
    tap->piece = pieces ? site_piece(site, 0, width) : (MachinePiece){0};
    bool is_usual = tap->site_number && pieces <= 1 && access->kind <= ACCESS_STORE;
    tap->usual_space = is_usual && !access->continues ? access->space + 1 : 0;
    if (!pieces)
        return;
    if (access->kind > ACCESS_ATOMIC) {
        observe_texels(watcher, site, tap, access);
        return;
    }
    if (access->kind == ACCESS_ATOMIC)
        FOR_ISA(count_atomic)(watcher, tap, access);
    else
        for (unsigned piece = 0; piece < pieces; piece++)
            FOR_ISA(count_team)(watcher, tap + piece, site_piece(site, piece, width), access);
    if (access->space == PTX_GLOBAL)
        log_for_l2(watcher, tap->site_number, access);
}

// Has the executor count the accesses that are like this one, in the bits `phases` of their
// address.
INLINE void leave_repeats(Watcher *watcher, Tap *tap, const ExecTeamAccess *access, TapCost cost,
                          uint64_t phases)
{
    tap_settle_repeats(tap);
    tap->repeated = cost;
    tap->repeat = &watcher->repeats[access->instruction];
    *tap->repeat =
        (ExecRepeat){access->pattern->stamp, access->buffer, 0, phases, access->base & phases};
}

// For a usual access that L2 does not see.
OUT_OF_LINE void observe_and_repeat(Watcher *watcher, Tap *tap, const ExecTeamAccess *access)
{
    static const TapCost nothing;
    MachinePiece piece = tap->piece;
    const TapCost *cost = &nothing;
    uint32_t phases = 0;
    if (piece.bytes) {
        phases = tap_phases(watcher->device, access->space, piece.bytes, access->pattern->span);
        cost = tap_memo(access->pattern->memo, tap->tag, (access->base + piece.offset) & phases);
        if ((*cost)[COST_TAG] == tap->tag)
            tap_add(tap, *cost, 1);
        else if (!(cost = FOR_ISA(count_team)(watcher, tap, piece, access)))
            return;
    }
    leave_repeats(watcher, tap, access, *cost, phases);
}

static void observe(void *state, const ExecTeamAccess *access)
{
    Watcher *watcher = state;
    Tap *tap = &watcher->taps[watcher->tap_of[access->instruction]];
    if (!LIKELY(tap->buffer == access->buffer && tap->usual_space == access->space + 1 &&
                !access->continues)) {
        observe_in_full(watcher, tap, access);
        return;
    }
    if (access->space != PTX_GLOBAL || !tap->piece.bytes) {
        observe_and_repeat(watcher, tap, access);
        return;
    }
    const TapCost *cost =
        tap_memo(access->pattern->memo, tap->tag, (access->base + tap->piece.offset) % LINE_BYTES);
    if (!LIKELY((*cost)[COST_TAG] == tap->tag)) {
        observe_in_full(watcher, tap, access);
        return;
    }
    tap_add(tap, *cost, 1);
    // Lanes that all have the same place in their lines, as in a broadcast, cost the same at any.
    if (log_for_l2(watcher, tap->site_number, access) &&
        lines_of(access)->offset_bits % LINE_BYTES == 0)
        leave_repeats(watcher, tap, access, *cost, -(uint64_t)LINE_BYTES);
}

static void observe_and_trace(void *state, const ExecTeamAccess *access)
{
    const TracedBlock *block = state;
    observe(block->watcher, access);
    EACH_MEMBER (member, l1_wanted_members(block->trace, access)) {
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
    else if (access->space == PTX_GLOBAL)
        log_for_l2(watcher, sites_number(watcher->sites, site), access);
}

const WatcherHooks FOR_ISA(watcher_hooks) = {observe, observe_and_trace, only_log};
