// Counts each atomic as it runs, and tallies its address in a Crowd (../atomics.h).
#include "observe/counting/isa/isa.h"

#include "exec/masks.h"
#include "support/shuffles.h"

INLINE void crowd_add(Crowd *crowd, uint64_t bucket, uint32_t count)
{
    crowd->buckets[bucket] += count;
    crowd->used |= 1ULL << bucket / SLICE_SECTORS;
}

// ---- In global memory

// A sector's slice is the top bits of a multiplicative hash. Counted from the buffer's start, it
// needs only 32 bits.
#define GOLDEN 0x9e3779b97f4a7c15U
enum { SLICE_BYTES = SLICE_SECTORS * SECTOR_BYTES };

// `addresses` count from a buffer's first slice, which has these hashes.
INLINE Vector buckets_of(Vector addresses, Vector hashes)
{
    hashes += (addresses >> __builtin_ctz(SLICE_BYTES)) * (uint32_t)(GOLDEN >> 32);
    return (hashes >> (32 - __builtin_ctz(CROWD_SLICES))) * SLICE_SECTORS +
           (addresses >> __builtin_ctz(SECTOR_BYTES) & (SLICE_SECTORS - 1));
}

// Atomics to be added to a bucket.
typedef struct Arrivals {
    uint16_t bucket, count;
} Arrivals;

// Returns how many it has listed. It may write a vector past them.
INLINE size_t list_arrivals(Crowd *crowd, const Batch *batch, const BatchSectors *sectors,
                            Arrivals *list)
{
    Vector starts = vector_load(batch->starts), hashes = vector_load(batch->slice_hashes);
    Vector used[2] = {{0}};
    LaneMask warps = (LaneMask)low_mask(batch->count);
    size_t count = 0;
    for (size_t i = 0; i < WARP_SIZE; i++) {
        Vector turns = vector_load(sectors->turns[i]);
        Vector buckets = buckets_of(vector_load(sectors->keys[i]) + starts, hashes);
        Vector slices = buckets >> __builtin_ctz(SLICE_SECTORS);
        LaneMask is_low = vector_at_most(slices, vector_of(31));
        Vector bit = vector_bit(slices);
        used[0] = vector_choose(is_low, used[0] | bit, used[0]);
        used[1] = vector_choose(is_low, used[1], used[1] | bit);
        count += vector_store_some(list + count, buckets | turns << 16,
                                   warps & vector_at_most(vector_of(1), turns));
    }
    for (size_t half = 0; half < 2; half++)
        crowd->used |= (uint64_t)vector_union(vector_choose(warps, used[half], vector_of(0)))
                       << 32 * half;
    return count;
}

static void add_global(Tap *tap, uint32_t sectors, uint32_t wide_sectors)
{
    Counters *counters = &tap->counters;
    *(tap->site->returns ? &counters->global_atom_sectors : &counters->global_red_sectors) +=
        sectors;
    counters->atomic_wide_sectors += wide_sectors;
    counters->cas_sectors += tap->site->swaps_in_loop ? sectors : 0;
}

static void settle_global(Tap *tap)
{
    enum { STREAMS = 4 }; // since neighbours in the list often have one bucket, and would wait
    const Batch *batch = tap->batch;
    BatchSectors found;
    Arrivals list[(WARP_SIZE + 1) * BATCH_WARPS];
    FOR_ISA(batch_sectors)(batch, &found);
    size_t count = list_arrivals(tap->crowd, batch, &found, list),
           length = divide_up(count, STREAMS);
    vector_store(list + count, vector_of(0));
    uint64_t *buckets = tap->crowd->buckets;
    for (const Arrivals *at = list; at < list + length; at++)
        EACH_UNROLLED (stream, STREAMS)
            buckets[at[stream * length].bucket] += at[stream * length].count;
    Vector sums =
        vector_choose((LaneMask)low_mask(batch->count), vector_load(found.sums), vector_of(0));
    Vector wide = sums & (Vector)(vector_load(batch->lanes) > 2 * sums);
    add_global(tap, vector_sum(sums), batch->bytes > BANK_BYTES ? vector_sum(wide) : 0);
}

INLINE void count_in_global(Watcher *watcher, Tap *tap, const ExecAccess *access, LaneMask mask)
{
    const LanePattern *pattern = access->pattern;
    uint64_t slice = access->buffer->model_address / SLICE_BYTES;
    uint32_t hash = (uint32_t)(slice * GOLDEN >> 32);
    uint32_t base = (uint32_t)(model_address(access->buffer, access->base) + tap->piece.offset -
                               slice * SLICE_BYTES);
    if (pattern->span == pattern->width) { // each lane has a turn of its own
        uint32_t bucket = buckets_of(vector_of(base), vector_of(hash))[0];
        crowd_add(tap->crowd, bucket, lane_count(mask));
        add_global(tap, lane_count(mask), 0);
        return;
    }
    Batch *batch = batch_open(watcher, tap, settle_global, tap->piece.bytes);
    batch->starts[batch->count] = base - base % LINE_BYTES;
    batch->slice_hashes[batch->count] = hash;
    batch_add(tap, pattern->offsets, mask, base);
}

// ---- In shared memory

static void add_shared(Counters *counters, SharedAccess cost, uint32_t passes, uint32_t repeats)
{
    counters->shared_wavefronts += passes * cost.wavefronts;
    counters->shared_wavefronts_ideal += passes * cost.ideal_wavefronts;
    counters->shared_atomic_repeats += repeats;
}

static void settle_shared(Tap *tap)
{
    SharedAtomic kind = tap->site->machine.shared_atomic;
    uint32_t count = tap->batch->count, turns = count;
    SharedAccess cost = kind == SHARED_INCREMENT
                            ? FOR_ISA(batch_shared)(tap->batch)
                            : FOR_ISA(batch_shared_updates)(tap->batch, &turns);
    add_shared(&tap->counters, cost, access_atomic_passes(kind), turns - count);
}

// What one warp's atomic costs. It takes the place of a TapCost in a memo.
typedef struct __attribute__((may_alias)) SharedCost {
    SharedAccess access;
    LaneMask firsts; // the first lane on each address
    uint16_t turns, tag;
} SharedCost;

_Static_assert(offsetof(SharedCost, tag) == COST_TAG * sizeof(uint16_t), "the tags coincide");

static SharedCost cost_of_warp(const Device *device, const Tap *tap, const ExecAccess *access,
                               LaneMask mask)
{
    enum { FIRST_SERVICE = 2 }; // after loads and stores
    LanePattern *pattern = access->pattern;
    SharedAtomic kind = tap->site->machine.shared_atomic;
    uint32_t bytes = tap->piece.bytes, turns;
    uint16_t tag = tap_tag(device, FIRST_SERVICE + kind, bytes);
    uint32_t phase = (access->base + tap->piece.offset) & tap_phases(device, PTX_SHARED, bytes, 0);
    SharedCost *entry = (SharedCost *)tap_warp_memo(pattern, &tag, phase);
    bool keeps = pattern->is_kept && mask == pattern->mask;
    if (keeps && entry->tag == tag)
        return *entry;
    _Alignas(64) uint64_t addresses[WARP_SIZE];
    piece_addresses(tap->piece, pattern, access->base, addresses);
    SharedAccess found = access_shared_atomic(addresses, mask, bytes, kind, &turns);
    SharedCost cost = {found, access_collisions(addresses, mask).firsts, (uint16_t)turns, tag};
    return keeps ? (*entry = cost) : cost;
}

INLINE void count_in_shared(Watcher *watcher, Tap *tap, const ExecAccess *access, LaneMask mask)
{
    const LanePattern *pattern = access->pattern;
    SharedAtomic kind = tap->site->machine.shared_atomic;
    bool loops = tap->site->swaps_in_loop || kind == SHARED_SWAP_LOOP;
    uint64_t base = access->base + tap->piece.offset;
    if (!loops && tap->piece.bytes == BANK_BYTES) {
        Batch *batch = batch_open(watcher, tap, settle_shared, BANK_BYTES);
        batch->empty_groups[batch->count] = 0;
        batch_add(tap, pattern->offsets, mask, base);
        return;
    }
    SharedCost cost = cost_of_warp(watcher->device, tap, access, mask);
    add_shared(&tap->counters, cost.access, 1, cost.turns - 1U);
    if (!loops)
        return;
    // A loop in the PTX has already gone round for lanes that meet; one that ptxas made has not.
    tap->counters.shared_cas_turns += kind == SHARED_SWAP_LOOP ? cost.turns : 1;
    unsigned shift = (unsigned)__builtin_ctz(tap->piece.bytes);
    EACH_ACTIVE_LANE (lane, cost.firsts)
        crowd_add(tap->crowd, ((base + pattern->offsets[lane]) >> shift) % CROWD_BUCKETS, 1);
}

void FOR_ISA(count_atomic)(Watcher *watcher, Tap *tap, const ExecTeamAccess *access)
{
    if (!tap->crowd)
        tap->crowd = ARENA_NEW(&watcher->arena, Crowd);
    uint32_t members = access->pattern->mask.members;
    if (!access->buffer)
        tap->counters.shared_atomic_instructions += member_count(members);
    else if (!access->continues)
        tap->counters.global_atomic_requests += member_count(members);
    EACH_MEMBER (member, members) {
        ExecAccess own = access_of_member(access, member);
        const LanePattern *pattern = own.pattern;
        // ptxas has one lane make the atomic for the warp, if all its lanes name one address.
        bool goes_as_one = tap->site->machine.aggregated && pattern->span == pattern->width;
        LaneMask mask = goes_as_one ? 1U << pattern->anchor : pattern->mask;
        if (access->buffer)
            count_in_global(watcher, tap, &own, mask);
        else
            count_in_shared(watcher, tap, &own, mask);
    }
}
