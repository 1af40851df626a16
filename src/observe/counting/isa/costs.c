// Finds the sectors, lines and wavefronts of a load or a store. A cost is measured and kept in the
// pattern's memo when it is wanted for the second time. Until then a row is counted by a formula,
// and any other access goes into a batch.
#include "observe/counting/isa/isa.h"

#include "device/row_access.h"

enum { WANTED_ONCE = 1 << 15 }; // in the tag of an entry that has no cost yet

// Lines of a constant load that miss. The lanes' spread shows how large their table is, and so how
// much of it the cache can hold.
static uint32_t constant_misses(uint64_t cache_bytes, const LanePattern *pattern,
                                uint64_t addresses[WARP_SIZE])
{
    if (pattern->span <= cache_bytes)
        return 0;
    EACH_LANE (lane)
        addresses[lane] /= CONSTANT_LINE_BYTES;
    uint32_t lines = access_distinct(addresses, pattern->mask);
    return lines > CONSTANT_HOT_LINES ? lines - (uint32_t)(lines * cache_bytes / pattern->span) : 0;
}

// These give the parts of a cost, in the order of its elements.

static TapCost cost_of_request(const LanePattern *pattern)
{
    return pattern->span == pattern->width ? (TapCost){1, 1} : (TapCost){1};
}

static TapCost cost_of(GlobalAccess found)
{
    return (TapCost){0,
                     0,
                     found.line_count,
                     found.sectors,
                     found.ideal_sectors,
                     found.wavefronts,
                     found.partial_sectors};
}

static TapCost cost_in_shared(SharedAccess found)
{
    return cost_of(
        (GlobalAccess){.ideal_sectors = found.ideal_wavefronts, .wavefronts = found.wavefronts});
}

OUT_OF_LINE TapCost measure(const Device *device, MachinePiece piece, const LanePattern *pattern,
                            uint64_t base, const Tap *tap)
{
    _Alignas(64) uint64_t addresses[WARP_SIZE];
    piece_addresses(piece, pattern, base, addresses);
    GlobalAccess found = {0};
    TapCost cost;
    if (tap->summed.space == PTX_SHARED) {
        cost = cost_in_shared(
            access_shared(addresses, pattern->mask, piece.bytes, tap->summed.kind == ACCESS_LOAD));
    } else if (tap->summed.space == PTX_CONST) {
        found.wavefronts = access_distinct(addresses, pattern->mask);
        found.partial_sectors = constant_misses(device->constant_l1_bytes, pattern, addresses);
        cost = cost_of(found);
    } else {
        (tap->summed.space == PTX_LOCAL ? access_local : access_global)(addresses, pattern->mask,
                                                                        piece.bytes, &found);
        found.partial_sectors = MIN(found.partial_sectors, found.line_count);
        cost = cost_of(found);
    }
    return cost + cost_of_request(pattern);
}

// False if there is no formula for the access.
INLINE bool count_by_formula(const Tap *tap, MachinePiece piece, const LanePattern *pattern,
                             uint64_t base, TapCost *cost)
{
    bool is_same = pattern->span == pattern->width;
    if (!is_same && (!pattern->is_row || piece.bytes != pattern->width))
        return false;
    GlobalAccess found = {0};
    if (tap->summed.space == PTX_GLOBAL)
        found = row_in_global(base + piece.offset, pattern->mask, piece.bytes, is_same);
    else if (tap->summed.space == PTX_SHARED &&
             (piece.bytes <= BANK_BYTES || tap->summed.kind != ACCESS_LOAD))
        found.wavefronts = found.ideal_sectors = row_passes(pattern->mask, piece.bytes);
    else if (tap->summed.space == PTX_CONST && is_same)
        found.wavefronts = 1;
    else if (tap->summed.space == PTX_LOCAL && is_same && piece.bytes == BANK_BYTES)
        found = row_in_global((uint64_t)first_lane(pattern->mask) * BANK_BYTES, pattern->mask,
                              BANK_BYTES, false);
    else
        return false;
    found.partial_sectors = MIN(found.partial_sectors, found.line_count);
    *cost = cost_of(found) + cost_of_request(pattern);
    return true;
}

// ---- Batches

static void settle_global(Tap *tap)
{
    tap_add(tap, cost_of(FOR_ISA(batch_global)(tap->batch)), 1);
}

static void settle_local(Tap *tap)
{
    tap_add(tap, cost_of(FOR_ISA(batch_global)(tap->batch)), tap->batch->words);
}

static void settle_constant(Tap *tap)
{
    tap_add(tap, cost_of((GlobalAccess){.wavefronts = FOR_ISA(batch_distinct)(tap->batch)}), 1);
}

static void settle_shared(Tap *tap)
{
    tap_add(tap, cost_in_shared(FOR_ISA(batch_shared)(tap->batch)), 1);
}

// Whether two groups of a wide load might be served together. That needs lanes that pair up, which
// a lane with no neighbour does by default.
INLINE bool groups_may_merge(const LanePattern *pattern, uint32_t bytes)
{
#define NEXT_DOOR(i) ((i) ^ 1)
#define NEXT_BUT_ONE(i) ((i) ^ 2)
    LaneMask mask = pattern->mask, apart[2] = {0};
    Vector far = vector_of(bytes);
    EACH_VECTOR (first, WARP_SIZE) {
        Vector own = vector_load(pattern->offsets + first);
        apart[0] |= vector_at_most(own + far, VECTOR_PICK(own, own, NEXT_DOOR)) << first;
        apart[1] |= vector_at_most(own + far, VECTOR_PICK(own, own, NEXT_BUT_ONE)) << first;
    }
    apart[0] &= mask & ((mask & 0x55555555) << 1 | (mask >> 1 & 0x55555555));
    apart[1] &= mask & ((mask & 0x33333333) << 2 | (mask >> 2 & 0x33333333));
    bool may = false;
    for (unsigned first = 0, pair = 2 * access_group_size(bytes); first < WARP_SIZE;
         first += pair) {
        LaneMask lanes = lanes_from(first, pair);
        may |= mask & lanes && !(apart[0] & lanes && apart[1] & lanes);
    }
    return may;
}

// In a wide access, an absent lane must repeat one of its own group of banks. Returns how many
// groups have none.
static uint32_t fill_groups(const LanePattern *pattern, unsigned group, uint32_t *offsets)
{
    uint32_t empty = 0;
    memcpy(offsets, pattern->offsets, sizeof pattern->offsets);
    for (unsigned start = 0; start < WARP_SIZE; start += group) {
        LaneMask all = lanes_from(start, group), lanes = pattern->mask & all;
        Vector repeated = vector_of(lanes ? pattern->offsets[first_lane(lanes)] : 0);
        EACH_VECTOR (first, WARP_SIZE)
            vector_store(offsets + first, vector_choose((all & ~lanes) >> first, repeated,
                                                        vector_load(offsets + first)));
        empty += !lanes;
    }
    return empty;
}

// The hardware interleaves a warp's stacks word by word. This adds the first word of each lane.
INLINE void add_stacks(Watcher *watcher, Tap *tap, uint32_t bytes, const LanePattern *pattern,
                       uint32_t base)
{
    uint32_t words = MAX(bytes / BANK_BYTES, 1);
    if (tap->batch && tap->batch->words != words)
        tap_settle_batch(tap);
    Batch *batch = batch_open(watcher, tap, settle_local, MIN(bytes, BANK_BYTES));
    batch->words = words;
    batch->empty_groups[batch->count] = 0;
    _Alignas(64) uint32_t places[WARP_SIZE];
    EACH_VECTOR (first, WARP_SIZE) {
        Vector offsets = vector_load(pattern->offsets + first) + (base & (words * BANK_BYTES - 1));
        Vector own = (offsets & -(words * BANK_BYTES)) * BANK_COUNT +
                     (VECTOR_PLACES + (uint32_t)first) * BANK_BYTES;
        vector_store(places + first, vector_choose(pattern->mask >> first, own,
                                                   vector_of(pattern->anchor * BANK_BYTES)));
    }
    batch_add(tap, places, pattern->mask, 0);
}

// False, with nothing counted, if the access is of a kind that batches do not take.
INLINE bool add_to_batch(Watcher *watcher, Tap *tap, MachinePiece piece, const LanePattern *pattern,
                         uint64_t base)
{
    uint8_t space = tap->summed.space;
    bool is_wide = piece.bytes > BANK_BYTES;
    if (space == PTX_LOCAL) {
        add_stacks(watcher, tap, piece.bytes, pattern, (uint32_t)base + piece.offset);
        return true;
    }
    if (space == PTX_CONST ? pattern->span > watcher->device->constant_l1_bytes
                           : is_wide && space == PTX_SHARED && tap->summed.kind == ACCESS_LOAD &&
                                 groups_may_merge(pattern, piece.bytes))
        return false;
    Batch *batch = batch_open(watcher, tap,
                              space == PTX_GLOBAL   ? settle_global
                              : space == PTX_SHARED ? settle_shared
                                                    : settle_constant,
                              piece.bytes);
    _Alignas(64) uint32_t filled[WARP_SIZE];
    bool has_gaps = is_wide && pattern->mask != ALL_LANES;
    batch->empty_groups[batch->count] =
        has_gaps ? fill_groups(pattern, access_group_size(piece.bytes), filled) : 0;
    batch_add(tap, has_gaps ? filled : pattern->offsets, pattern->mask, base + piece.offset);
    return true;
}

// ---- Memos

// Says whether the entry has the cost, or is worth giving it.
INLINE bool is_wanted_again(TapCost *entry, uint16_t tag)
{
    if (((*entry)[COST_TAG] & ~WANTED_ONCE) == tag)
        return true;
    (*entry)[COST_TAG] = tag | WANTED_ONCE;
    return false;
}

// A warp's cost, less any part that has gone into the batch.
INLINE TapCost cost_of_warp(Watcher *watcher, Tap *tap, MachinePiece piece, LanePattern *pattern,
                            uint64_t base, bool may_wait)
{
    TapCost cost, *entry = NULL;
    uint16_t tag = tap->tag;
    if (count_by_formula(tap, piece, pattern, base, &cost))
        return cost;
    if (pattern->is_kept) {
        uint32_t phases =
            tap_phases(watcher->device, tap->summed.space, piece.bytes, pattern->span);
        entry = tap_warp_memo(pattern, &tag, (base + piece.offset) & phases);
        if ((*entry)[COST_TAG] == tag)
            return *entry;
        may_wait = may_wait && !is_wanted_again(entry, tag);
    }
    if (may_wait && add_to_batch(watcher, tap, piece, pattern, base))
        return cost_of_request(pattern);
    cost = measure(watcher->device, piece, pattern, base, tap);
    cost[COST_TAG] = tag;
    return entry ? (*entry = cost) : cost;
}

// A sum holds accesses of one kind, so it is flushed before one of another kind is added.
INLINE void prepare(const Watcher *watcher, Tap *tap, MachinePiece piece, uint8_t space,
                    uint8_t kind, bool continues)
{
    if (tap->summed.space != space || tap->summed.kind != kind ||
        tap->summed.continues != continues) {
        tap_flush(tap);
        tap->summed.space = space;
        tap->summed.kind = kind;
        tap->summed.continues = continues;
    }
    tap->tag = tap_tag(watcher->device, space == PTX_SHARED && kind == ACCESS_LOAD, piece.bytes);
}

void FOR_ISA(count_warp)(Watcher *watcher, Tap *tap, MachinePiece piece, const ExecAccess *access)
{
    prepare(watcher, tap, piece, access->space, access->kind, access->continues);
    tap_add(tap, cost_of_warp(watcher, tap, piece, access->pattern, access->base, true), 1);
}

const TapCost *FOR_ISA(count_team)(Watcher *watcher, Tap *tap, MachinePiece piece,
                                   const ExecTeamAccess *access)
{
    TeamPattern *pattern = access->pattern;
    prepare(watcher, tap, piece, access->space, access->kind, access->continues);
    uint32_t phases = tap_phases(watcher->device, access->space, piece.bytes, pattern->span);
    TapCost *entry = tap_memo(pattern->memo, tap->tag, (access->base + piece.offset) & phases);
    bool keeps = pattern->is_kept && is_wanted_again(entry, tap->tag);
    TapCost cost = {0};
    if (keeps && (*entry)[COST_TAG] == tap->tag)
        cost = *entry;
    else
        EACH_MEMBER (member, pattern->mask.members)
            cost += cost_of_warp(watcher, tap, piece, pattern->of[member],
                                 access->base + pattern->starts[member], !keeps);
    tap_add(tap, cost, 1);
    if (!keeps)
        return NULL;
    cost[COST_TAG] = tap->tag;
    *entry = cost;
    return entry;
}
