// Traces the chosen blocks as they run, and replays them through the L1 when the last has ended.
// The worker that ran that block does the replay, while the others go on with the launch.
#include "observe/counting/l1.h"

#include "device/access.h"
#include "device/occupancy.h"
#include "exec/masks.h"
#include "observe/counting/cache.h"
#include "support/bits.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum {
    TOUCH_BUDGET = 48 << 10, // touches that are traced in a launch
    TRACED_WAVES = 8,        // the most that are traced
    ALWAYS_TRACED = 2,       // runs of each site by each warp, even past the budget
    SIGHTINGS = 1 << 15,
};

typedef struct SiteSample {
    uint32_t site;
    WarpSample sample;
} SiteSample;

// Hashes of a warp's last request, if that was a store.
typedef struct LastStore {
    uint64_t sectors, words;
} LastStore;

struct L1Block {
    Arena arena; // its own, since workers trace blocks at the same time
    const L1 *l1;
    uint64_t number;
    bool gives_touches, gives_samples;
    uint64_t work, cut_at; // of its first warp: in all, and when its budget ran out, if it did
    uint32_t requests[WARP_SIZE]; // made so far; by warp, as are the next two
    Touches touches[WARP_SIZE];
    LastStore last_stores[WARP_SIZE];
    uint8_t *runs;                         // how often each warp has run each site, up to 255
    uint8_t *sampled_warps, *leading_warp; // by site
    ARRAY(SiteSample) samples;
};

// An entry in a lossy hash table of what the replay has seen, such as the words of a line that a
// block has touched.
typedef struct Sighting {
    uint32_t check, bits;
} Sighting;

typedef struct TracedWarp {
    float trip_left; // the share of a latency that its last trip to L2 still has to run
    float waited;    // latencies so far
} TracedWarp;

struct L1 {
    Arena *arena;
    const Device *device;
    L1Launch launch;
    uint32_t warp_budget;
    size_t block_count; // traced for the cache; the one after them gives samples only
    atomic_size_t unfinished;
    SiteRecord *records;
    L1Block blocks[L1_MOST_BLOCKS + 1];
    Cache cache;
    uint64_t first_clock; // the cache's, when the last replay began
    Touches touches;
    Sighting *sightings;
    uint64_t salt; // of their hashes: changing it forgets every sighting
    TracedWarp warps[L1_MOST_BLOCKS][WARP_SIZE];
};

L1 *l1_create(Arena *arena, const Device *device)
{
    L1 *l1 = ARENA_NEW(arena, L1);
    l1->arena = arena;
    l1->device = device;
    l1->sightings = ARENA_ARRAY(arena, Sighting, SIGHTINGS);
    cache_create(arena, &l1->cache, device->l1_bytes, device->cache_spread,
                 device->l1_bytes / LINE_BYTES);
    return l1;
}

// Blocks are dealt to the SMs in turn. Those traced are from inside the grid, away from its edges.
void l1_begin(L1 *l1, const L1Launch *launch, SiteRecord *records, bool replays)
{
    uint64_t stride = launch->chosen ? 1 : l1->device->sm_count;
    uint64_t pool = launch->chosen ? launch->chosen_count : launch->blocks;
    pool = launch->leading ? MIN(launch->leading, pool) : pool;
    uint64_t count = MIN(divide_up(launch->blocks, l1->device->sm_count), divide_up(pool, stride));
    count = MIN(count, MIN((uint64_t)launch->blocks_per_sm * TRACED_WAVES, L1_MOST_BLOCKS));
    count = replays ? count : 0;
    uint64_t first = (count ? pool - (count - 1) * stride : pool) * 2 / 5;
    l1->launch = *launch;
    l1->unfinished = l1->block_count = count;
    l1->records = records;
    l1->warp_budget = (uint32_t)(TOUCH_BUDGET / MAX(count * launch->warps, 1));
    for (size_t i = 0; i <= count; i++) {
        uint64_t place = i < count || !count ? first + i * stride : 0;
        l1->blocks[i] = (L1Block){
            .l1 = l1,
            .number = launch->chosen && pool ? launch->chosen[place] : place,
            .gives_touches = i < count,
            .gives_samples = i == count / 2 || i == count,
        };
    }
}

size_t l1_list_blocks(const L1 *l1, uint64_t blocks[L1_MOST_BLOCKS + 1])
{
    size_t count = l1->block_count;
    for (size_t i = 0; i < count; i++)
        blocks[i] = l1->blocks[(count / 2 + i) % count].number;
    blocks[count] = l1->blocks[count].number;
    return count + 1;
}

size_t l1_replayed_blocks(const L1 *l1, uint64_t blocks[L1_MOST_BLOCKS])
{
    for (size_t i = 0; i < l1->block_count; i++)
        blocks[i] = l1->blocks[i].number;
    return l1->block_count;
}

L1Block *l1_block(const L1 *l1, uint64_t block)
{
    const L1Block *blocks = l1->blocks, *last = &blocks[l1->block_count];
    if (l1->block_count && block >= blocks->number && block <= last[-1].number)
        for (const L1Block *traced = blocks; traced < last; traced++)
            if (traced->number == block)
                return (L1Block *)traced;
    return block == last->number ? (L1Block *)last : NULL;
}

// Keeps the first run of a site by each of a few warps, and some more runs by the first of them.
static void take_sample(L1Block *block, uint32_t site, const ExecAccess *access, uint32_t run)
{
    uint32_t warp = access->warp.index;
    if (!block->sampled_warps[site])
        block->leading_warp[site] = (uint8_t)warp;
    if (run ? warp != block->leading_warp[site] || run >= SAMPLED_EXECUTIONS
            : block->sampled_warps[site]++ >= SAMPLED_WARPS)
        return;
    WarpSample sample = {access->warp.block, warp, run, access->pattern->mask};
    uint64_t origin = access->buffer ? access->buffer->address / LINE_BYTES * LINE_BYTES : 0;
    EACH_ACTIVE_LANE (lane, sample.mask)
        sample.addresses[lane] = access->base - origin + access->pattern->offsets[lane];
    ARRAY_PUSH(&block->arena, &block->samples, (SiteSample){site, sample});
}

static void trace_piece(L1Block *block, const Site *site, unsigned piece, const ExecAccess *access)
{
    uint64_t addresses[WARP_SIZE];
    AccessLine lines[WARP_SIZE];
    uint32_t warp = access->warp.index;
    MachinePiece own = site_piece(site, piece, access->pattern->width);
    piece_addresses(own, access->pattern, model_address(access->buffer, access->base), addresses);
    uint32_t count = access_lines(addresses, access->pattern->mask, own.bytes, lines);
    LastStore last = block->last_stores[warp], store = {0};
    for (uint32_t i = 0; access->kind == ACCESS_STORE && i < count; i++) {
        store.sectors =
            bits_mix(store.sectors + lines[i].number) + access_sectors_touched(lines[i].words);
        store.words = bits_mix(store.words + lines[i].words);
    }
    block->last_stores[warp] = store;
    uint32_t step = block->requests[warp] / block->l1->device->warp_turn_requests;
    Touches *touches = &block->touches[warp];
    ARRAY_RESERVE(&block->arena, touches, count);
    for (uint32_t i = 0; i < count; i++)
        touches->items[touches->count++] =
            (Touch){.line = lines[i].number,
                    .words = lines[i].words,
                    .site = sites_number(block->l1->launch.sites, site),
                    .step = step,
                    .warp = (uint8_t)warp,
                    .lanes = (uint8_t)lines[i].lanes,
                    .bytes = (uint8_t)MIN(access->pattern->width, UINT8_MAX),
                    .kind = access->kind,
                    .joins_last =
                        store.sectors && store.sectors == last.sectors && store.words != last.words,
                    .starts_request = i == 0};
    block->requests[warp]++;
}

static bool is_traced(const L1Block *block, PtxSpace space, AccessKind kind)
{
    return block->gives_touches && space == PTX_GLOBAL && kind != ACCESS_ATOMIC;
}

uint32_t l1_wanted_members(const L1Block *block, const ExecTeamAccess *access)
{
    const L1Launch *launch = &block->l1->launch;
    uint32_t members = access->pattern->mask.members, wanted = 0;
    if (!block->runs)
        return members;
    size_t site = sites_number(launch->sites, launch->sites->of[access->instruction]);
    const uint8_t *runs = &block->runs[site * launch->warps];
    if (!block->gives_touches && block->sampled_warps[site] >= MIN(launch->warps, SAMPLED_WARPS) &&
        runs[block->leading_warp[site]] >= SAMPLED_EXECUTIONS)
        return 0;
    uint32_t budget = is_traced(block, access->space, access->kind) ? block->l1->warp_budget : 0;
    EACH_MEMBER (member, members) {
        uint32_t warp = access->team->first + member;
        wanted |= (uint32_t)(runs[warp] < SAMPLED_EXECUTIONS || block->touches[warp].count < budget)
                  << member;
    }
    return wanted;
}

void l1_trace(L1Block *block, const ExecAccess *access)
{
    const L1Launch *launch = &block->l1->launch;
    if (access->continues)
        return;
    if (!block->runs) {
        size_t sites = launch->sites->all.count;
        block->runs = ARENA_ARRAY(&block->arena, uint8_t, sites * launch->warps);
        block->sampled_warps = ARENA_ARRAY(&block->arena, uint8_t, sites);
        block->leading_warp = ARENA_ARRAY(&block->arena, uint8_t, sites);
    }
    const Site *site = launch->sites->of[access->instruction];
    uint32_t number = sites_number(launch->sites, site), warp = access->warp.index;
    uint8_t *runs = &block->runs[(size_t)number * launch->warps + warp], run = *runs;
    *runs += run < UINT8_MAX;
    if (block->gives_samples && run < SAMPLED_EXECUTIONS)
        take_sample(block, number, access, run);
    if (is_traced(block, access->space, access->kind) &&
        (run < ALWAYS_TRACED || block->touches[warp].count < block->l1->warp_budget))
        for (unsigned piece = 0; piece < site->machine.piece_count; piece++)
            trace_piece(block, site, piece, access);
    if (!block->cut_at && block->touches[0].count >= block->l1->warp_budget && !warp)
        block->cut_at = access->warp.work + 1;
}

// The first wave starts at once; after it, blocks start as others end, evenly through a wave.
static uint64_t first_step(const L1 *l1, size_t block, uint32_t length)
{
    uint32_t resident = l1->launch.blocks_per_sm;
    return block < resident ? 0 : block * (length + 1) / resident;
}

// Merges the warps' traces. There are few steps, so each touch goes straight to its place.
static void put_in_order(L1 *l1)
{
    uint32_t length = 1;
    for (size_t i = 0; i < l1->block_count; i++)
        EACH_LANE (warp)
            length = MAX(length, l1->blocks[i].requests[warp] / l1->device->warp_turn_requests + 1);
    Arena scratch = {0};
    size_t steps = first_step(l1, l1->block_count, length) + length;
    uint32_t *places = ARENA_ARRAY(&scratch, uint32_t, steps + 1);
    for (size_t i = 0; i < l1->block_count; i++) {
        uint32_t *next = places + first_step(l1, i, length) + 1;
        for (uint32_t warp = 0; warp < l1->launch.warps; warp++)
            ARRAY_EACH (touch, &l1->blocks[i].touches[warp])
                next[touch->step]++;
    }
    for (size_t step = 0; step < steps; step++)
        places[step + 1] += places[step];
    l1->touches.count = 0;
    ARRAY_RESERVE(l1->arena, &l1->touches, places[steps]);
    l1->touches.count = places[steps];
    for (size_t i = 0; i < l1->block_count; i++) {
        uint64_t first = first_step(l1, i, length);
        for (uint32_t warp = 0; warp < l1->launch.warps; warp++)
            ARRAY_EACH (touch, &l1->blocks[i].touches[warp]) {
                Touch *placed = &l1->touches.items[places[first + touch->step]++];
                *placed = *touch;
                placed->order = first + touch->step;
                placed->step = (uint32_t)i; // from here on, its block
            }
    }
    arena_free(&scratch);
}

// Adds `bits` to what is known under a key, and returns what was known before.
static uint32_t remember(L1 *l1, uint64_t key, uint32_t bits)
{
    uint64_t hash = bits_mix(key ^ l1->salt);
    Sighting *sighting = &l1->sightings[hash % SIGHTINGS];
    uint32_t check = (uint32_t)(hash >> 32), known = sighting->check == check ? sighting->bits : 0;
    *sighting = (Sighting){check, known | bits};
    return known;
}

// Returns whether the request must wait for L2 on this line's account.
static bool replay_load(L1 *l1, const Touch *touch, bool skips_l1, L1Outcome *outcome)
{
    uint32_t sectors = access_sectors_touched(touch->words), missing = sectors;
    bool in_flight = false;
    if (!skips_l1) {
        CacheLine *line = cache_touch(&l1->cache, touch->line, 1);
        missing &= ~(uint32_t)line->valid;
        line->valid |= sectors;
        if (missing)
            line->awaited = (uint32_t)touch->order + 1;
        // A warp waits only once for a fetch that is under way.
        uint32_t own = 1U << touch->warp;
        in_flight =
            line->awaited == touch->order + 1 &&
            !(remember(l1, bits_mix(touch->line ^ touch->order << 40) + touch->step, own) & own);
    }
    outcome->sectors += access_sector_count(sectors);
    outcome->missed_sectors += access_sector_count(missing);
    outcome->missed_lines += missing != 0;
    return missing || in_flight;
}

// The chance that a store goes to L2 as part of an earlier one. Stores wait in a short queue, where
// those to the same sectors join up if it can hold them: a warp's next store, or the same store by
// a neighbouring warp.
static double joined_share(L1 *l1, const Touch *first, const Touch *end)
{
    uint64_t key = bits_mix(first->order << 32 | first->site) + first->step;
    const Device *device = l1->device;
    double size = 0, spread = device->store_queue_spread;
    for (const Touch *touch = first; touch < end; touch++) {
        uint32_t sectors = access_sectors_touched(touch->words);
        key = bits_mix(key + touch->line) + sectors;
        size += access_sector_count(sectors) + device->store_queue_line_sectors;
    }
    uint32_t own = 1U << first->warp, others = remember(l1, key, own) & ~own;
    return first->joins_last || others
               ? fmin(fmax((1 + spread - size / device->store_queue_sectors) / spread, 0), 1)
               : 0;
}

// Replays the request that starts at `first`, and returns the start of the next.
static const Touch *replay_request(L1 *l1, const Touch *first, const Touch *end, L1Outcome *outcome)
{
    enum { LOADED = 1, STORED = 2 };
    bool writes = access_writes(first->kind), waits = false;
    const Site *site = &l1->launch.sites->all.items[first->site];
    uint64_t signature = (uint64_t)first->step * WARP_SIZE + first->warp + 1;
    const Touch *touch = first;
    do {
        signature = bits_mix(signature ^ touch->line << 20) + touch->words;
        uint32_t known = remember(l1, touch->line * L1_MOST_BLOCKS + touch->step, touch->words);
        if (writes) {
            cache_touch(&l1->cache, touch->line, 1)->valid |= access_sectors_covered(touch->words);
            continue;
        }
        waits |= replay_load(l1, touch, site->skips_l1, outcome);
        double fresh_bytes = lane_count(touch->words & ~known) * BANK_BYTES;
        outcome->reloaded_bytes += fmax((double)touch->lanes * touch->bytes - fresh_bytes, 0);
    } while (++touch < end && !touch->starts_request);
    uint32_t before = remember(l1, signature, writes ? STORED : LOADED);
    outcome->repeated_requests += (before & (writes ? STORED : LOADED | STORED)) != 0;
    if (first->kind == ACCESS_STORE)
        outcome->joined_stores += joined_share(l1, first, touch);
    outcome->requests++;
    outcome->trips += waits;
    TracedWarp *warp = &l1->warps[first->step][first->warp];
    if (!writes)
        warp->trip_left = MAX(warp->trip_left - site->machine.lead, 0);
    if (waits) {
        outcome->joint_trips += warp->trip_left;
        *warp = (TracedWarp){1, warp->waited + 1 - warp->trip_left};
    }
    return touch;
}

static void give_samples(L1Block *block, Arena *arena, SiteRecord *records)
{
    ARRAY_EACH (taken, &block->samples)
        if (records[taken->site].samples.count)
            taken->site = 0;
    ARRAY_EACH (taken, &block->samples)
        if (taken->site)
            ARRAY_PUSH(arena, &records[taken->site].samples, taken->sample);
}

static double slowest_lead(const L1 *l1)
{
    double all = 0, slowest = 0;
    for (size_t block = 0; block < L1_MOST_BLOCKS; block++) {
        float most = 0;
        for (uint32_t warp = 0; warp < l1->launch.warps; warp++) {
            all += l1->warps[block][warp].waited;
            most = MAX(most, l1->warps[block][warp].waited);
        }
        slowest += most;
    }
    return all > 0 ? fmax(slowest * l1->launch.warps / all - 1, 0) : 0;
}

static void replay_trace(L1 *l1, const Touches *trace, SiteRecord *records)
{
    cache_empty(&l1->cache);
    l1->first_clock = l1->cache.clock;
    memset(l1->warps, 0, sizeof l1->warps);
    l1->salt = bits_mix(l1->salt + 1);
    l1->cache.capacity = (uint64_t)occupancy_l1_bytes(l1->device, l1->launch.shared_bytes);
    ARRAY_EACH (touch, trace)
        records[touch->site].l1 = (L1Outcome){0};
    const Touch *touch = trace->items, *end = touch ? touch + trace->count : NULL;
    while (touch != end)
        touch = replay_request(l1, touch, end, &records[touch->site].l1);
    double lead = slowest_lead(l1);
    for (size_t i = 0; i < l1->launch.sites->all.count; i++)
        records[i].l1.slowest_lead = lead;
}

// A trace that was cut short makes blocks seem nearer in time than they are. This is how many can
// start before the cache has lost what one of them brought in, going by the last replay.
static double blocks_in_reach(const L1 *l1)
{
    double traced = 0, all = 0;
    for (const L1Block *block = l1->blocks; block < l1->blocks + l1->block_count; block++) {
        traced += (double)(block->cut_at ? block->cut_at : block->work);
        all += (double)block->work;
    }
    double brought = (double)(l1->cache.clock - l1->first_clock) / (double)l1->block_count;
    return traced < all / 2 ? (double)l1->cache.capacity / (brought * all / traced) : INFINITY;
}

static void replay(L1 *l1)
{
    put_in_order(l1);
    replay_trace(l1, &l1->touches, l1->records);
    uint32_t resident = l1->launch.blocks_per_sm;
    double reach = fmax(blocks_in_reach(l1), 1);
    if (l1->block_count <= resident || reach >= (double)l1->block_count)
        return;
    // Blocks that are out of each other's reach are given lines of their own.
    ARRAY_EACH (touch, &l1->touches)
        if (touch->step >= resident)
            touch->line += (uint64_t)(1 + (touch->step - resident) / reach) << 48;
    replay_trace(l1, &l1->touches, l1->records);
}

const Touches *l1_last_trace(const L1 *l1)
{
    return &l1->touches;
}

void l1_repeat(L1 *l1, const L1Launch *launch, const Touches *trace, SiteRecord *records)
{
    l1->launch = *launch;
    replay_trace(l1, trace, records);
}

void l1_end_block(L1 *l1, uint64_t number, uint64_t work)
{
    L1Block *block = l1_block(l1, number);
    if (!block || !block->gives_touches)
        return;
    block->work = work;
    if (--l1->unfinished == 0)
        replay(l1);
}

void l1_end(L1 *l1, Arena *arena)
{
    if (l1->unfinished)
        replay(l1);
    for (size_t i = 0; i <= l1->block_count; i++) {
        give_samples(&l1->blocks[i], arena, l1->records);
        arena_free(&l1->blocks[i].arena);
    }
}

void l1_apply(SiteRecord *record)
{
    Counters *counters = &record->latest;
    double loads = counters->global_load_requests, sectors = counters->global_load_sectors;
    if (record->kind == ACCESS_TEXTURE || record->kind == ACCESS_SURFACE_LOAD) {
        loads = counters->texture_requests;
        sectors = counters->texture_sectors;
    }
    double missed = 1 - record->untraced_hits;
    double lines_per_sector = sectors > 0 ? fmax(loads / sectors, 1.0 / SECTORS_PER_LINE) : 0;
    L1Outcome seen = record->l1.requests > 0
                         ? record->l1
                         : (L1Outcome){.requests = 1,
                                       .sectors = 1,
                                       .missed_sectors = missed,
                                       .missed_lines = missed * lines_per_sector,
                                       .trips = loads > 0 ? fmin(missed * sectors / loads, 1) : 1};
    if (seen.sectors > 0) {
        counters->l2_read_sectors = sectors * seen.missed_sectors / seen.sectors;
        counters->l2_read_lines = sectors * seen.missed_lines / seen.sectors;
    }
    double sent = 1 - seen.joined_stores / seen.requests;
    counters->l2_write_sectors *= sent;
    counters->l2_write_lines *= sent;
    counters->l2_partial_lines *= sent;
    counters->l2_trips = loads * seen.trips / seen.requests;
    counters->reloaded_bytes = loads * seen.reloaded_bytes / seen.requests;
    counters->repeated_requests =
        (loads + counters->global_store_requests) * seen.repeated_requests / seen.requests;
}
