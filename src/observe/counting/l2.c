// Puts a launch's logs in order, and replays them through the L2 (l2_cache.h).
#include "observe/counting/l2.h"

#include "observe/counting/l2_cache.h"
#include "support/bits.h"

#include <math.h>
#include <string.h>

#define ALL_LINES (1ULL << 32) // the limit on l2_hash that samples every line

enum {
    FIRST_SAMPLE = 32, // the widest sample is one line in this many
    KEPT_IDLE_REPLAYS = 16,
    STEPS_PER_WAVE = 32, // how finely the replay orders the touches within a wave
};

typedef struct TouchRun {
    const Touch *next, *end;
} TouchRun;

typedef struct IdleSite {
    double footprint_bytes;
    L2Outcome outcome;
} IdleSite;

// A replay that found all its data in the cache, and dirtied no more. Until the cache changes, the
// same touches will do so again, and have only the same footprints and readers to show.
typedef struct IdleReplay {
    uint64_t key; // see key_of
    ARRAY(IdleSite) sites;
} IdleReplay;

// A replay that was made while the launch ran. It has changed the lines, but not yet their clocks.
typedef struct EarlyReplay {
    bool stands;
    L2Cache after;
    ARRAY(CacheWay) journal;
    ARRAY(SiteRecord) records;
} EarlyReplay;

struct L2 {
    L2Census census;
    Arena *arena;
    L2Cache held;
    bool some_blocks;
    uint64_t widest, limit; // on the hashes of this launch's sample: at most, and as it stands
    // A launch with a narrow sample leaves the other lines out of date. So later launches keep to
    // its limit, until the cache's clock shows that those lines have all gone.
    uint64_t known_limit, known_until;
    uint64_t first_limit; // this launch's, before its own logs filled
    ARRAY(TouchRun) logs; // what is left to collect of each
    Touches touches, spare;
    bool is_in_order;
    uint64_t idle_at; // the cache's changes, after the last replay that made none
    IdleReplay idle_replays[KEPT_IDLE_REPLAYS];
    EarlyReplay early;
};

// The struct's padding is left out.
uint64_t l2_launch_hash(const L2Launch *launch, uint64_t seed)
{
    return bits_hash(launch, offsetof(L2Launch, apart.sites) + sizeof launch->apart.sites, seed);
}

L2 *l2_create(Arena *arena, const Device *device)
{
    L2 *l2 = ARENA_NEW(arena, L2);
    l2->arena = arena;
    l2->held.device = device;
    uint64_t capacity = (uint64_t)(device->l2_bytes * device->l2_usable_share);
    l2->held.dirty_capacity = (uint64_t)(device->l2_bytes * device->l2_dirty_share);
    cache_create(arena, &l2->held.cache, capacity, device->cache_spread,
                 MAX(capacity / LINE_BYTES / FIRST_SAMPLE, L2_MOST_TOUCHES));
    return l2;
}

void l2_empty(L2 *l2)
{
    cache_empty(&l2->held.cache);
    l2->held.dirty_since = l2->held.dirty_clock;
}

static void take_in(L2 *l2, uint64_t start, uint64_t size, bool is_written)
{
    uint64_t end = start + size, kept = MIN(size, 2 * l2->held.cache.capacity);
    for (uint64_t number = (end - kept) / LINE_BYTES; number * LINE_BYTES < end; number++)
        if (l2_hash(number) < ALL_LINES / FIRST_SAMPLE)
            l2_cache_take_in(&l2->held, number, FIRST_SAMPLE, is_written);
}

void l2_write(L2 *l2, uint64_t start, uint64_t size)
{
    take_in(l2, start, size, true);
}

void l2_read(L2 *l2, uint64_t start, uint64_t size)
{
    take_in(l2, start, size, false);
}

void l2_fill_with_writes(L2 *l2)
{
    l2->held.dirty_clock += l2->held.dirty_capacity + 1;
}

void l2_begin(L2 *l2, bool some_blocks)
{
    if (some_blocks || l2->some_blocks)
        l2_empty(l2);
    l2->some_blocks = some_blocks;
    l2->held.launch++;
    memset(&l2->census, 0, sizeof l2->census);
    l2->widest = some_blocks ? ALL_LINES : ALL_LINES / FIRST_SAMPLE;
    l2->limit = l2->held.cache.clock < l2->known_until ? l2->known_limit : l2->widest;
    l2->first_limit = l2->limit;
    l2->touches.count = l2->logs.count = 0;
    l2->is_in_order = false;
}

void l2_open_log(L2 *l2, L2Log *log)
{
    log->told = log->touches.count = 0;
    log->hash = log->hashed_limit = 0;
    log->census = &l2->census;
    log->launch++;
    log->limit = l2->limit;
    log->dense_bytes = l2->held.device->dram_dense_lines * LINE_BYTES;
    log->small_bytes = l2->held.cache.capacity / 8;
}

void l2_close_log(L2 *l2, L2Log *log)
{
    l2->limit = MIN(l2->limit, log->limit);
    if (log->touches.count)
        ARRAY_PUSH(l2->arena, &l2->logs,
                   (TouchRun){log->touches.items, log->touches.items + log->touches.count});
}

uint64_t l2_limit(const L2 *l2)
{
    return l2->limit;
}

// Takes the sampled touches from the start of a run, up to the first whose order is past `last`.
static void collect(L2 *l2, TouchRun *run, uint64_t last)
{
    enum { AHEAD = 16 }; // touches, since another core wrote them
    ARRAY_RESERVE(l2->arena, &l2->touches, (size_t)(run->end - run->next));
    Touch *kept = l2->touches.items + l2->touches.count;
    const Touch *touch = run->next;
    for (uint64_t limit = l2->limit; touch < run->end && touch->order <= last; touch++) {
        __builtin_prefetch(touch + MIN(AHEAD, run->end - touch));
        *kept = *touch;
        kept += l2_hash(touch->line) < limit;
    }
    run->next = touch;
    l2->touches.count = (size_t)(kept - l2->touches.items);
}

// A worker's blocks mostly rise, so merging the logs by block does half of the sorting.
static void collect_logs(L2 *l2)
{
    while (l2->logs.count) {
        TouchRun *first = l2->logs.items;
        uint64_t second = UINT64_MAX;
        for (TouchRun *run = first + 1; run < l2->logs.items + l2->logs.count; run++) {
            second = MIN(second, MAX(run->next->order, first->next->order));
            first = run->next->order < first->next->order ? run : first;
        }
        collect(l2, first, second);
        if (first->next == first->end)
            *first = l2->logs.items[--l2->logs.count];
    }
}

// Blocks start as others end, evenly through a wave. The first wave starts at once, so its blocks
// must live for unequal times, or the device would run empty. From here on a touch's `step` counts
// from the start of the launch.
static void put_in_order(L2 *l2, const L2Launch *launch)
{
    if (l2->is_in_order)
        return;
    l2->is_in_order = true;
    double resident = (double)launch->resident_blocks;
    double stagger = fmin(fmax((double)launch->blocks / resident - 1, 0), 1);
    double steps_per_work = STEPS_PER_WAVE / fmax(launch->warp_work, 1);
    ARRAY_EACH (touch, &l2->touches) {
        uint64_t block = touch->order;
        touch->site += block - launch->apart.first < launch->apart.count ? launch->apart.sites : 0;
        double turn = (double)(int64_t)block / resident - 0.5, step = touch->step * steps_per_work;
        step += block < launch->resident_blocks ? step * stagger * turn
                                                : (turn + (1 - stagger) / 2) * STEPS_PER_WAVE;
        touch->step = (uint32_t)(uint64_t)(step / steps_per_work);
        touch->order = (uint64_t)(int32_t)MIN(step, (1 << (64 - L2_BLOCK_BITS)) - 1)
                           << L2_BLOCK_BITS |
                       block % (1ULL << L2_BLOCK_BITS);
    }
    touches_sort(l2->arena, &l2->touches, &l2->spare, L2_BLOCK_BITS);
}

L2Sample l2_keep_sample(L2 *l2, const L2Launch *launch, Keeping *room)
{
    collect_logs(l2);
    put_in_order(l2, launch);
    L2Sample sample = {.limit = l2->limit,
                       .is_widest = l2->first_limit == l2->widest || l2->limit < l2->first_limit};
    KEEP_ARRAY(room, &sample.touches, &l2->touches);
    return sample;
}

bool l2_sample_suffices(const L2 *l2, const L2Sample *sample, bool emptied)
{
    return sample->is_widest ||
           (!emptied && !l2->some_blocks && l2->held.cache.clock < l2->known_until &&
            l2->known_limit <= sample->limit);
}

void l2_collect_sample(L2 *l2, const L2Sample *sample)
{
    l2->limit = MIN(l2->limit, sample->limit);
    const Touch *first = sample->touches.items;
    if (sample->touches.count)
        collect(l2, &(TouchRun){first, first + sample->touches.count}, UINT64_MAX);
    l2->is_in_order = true;
}

// A hash of all that a replay depends on. It is a sum, so that no touch has to wait for the last.
static uint64_t key_of(const L2 *l2, const L2Launch *launch, uint64_t weight)
{
    uint64_t salt = bits_hash((uint64_t[]){l2_cache_changes(&l2->held), weight, l2->is_in_order},
                              3 * sizeof(uint64_t), l2_launch_hash(launch, 0));
    uint64_t key = 0;
    ARRAY_EACH (touch, &l2->touches)
        key += touch_hash(touch, salt++);
    return key | 1;
}

static void keep_idle(L2 *l2, IdleReplay *idle, uint64_t key, const SiteRecord *records)
{
    uint32_t last_site = 0;
    ARRAY_EACH (touch, &l2->touches)
        last_site = MAX(last_site, touch->site);
    idle->key = key;
    idle->sites.count = 0;
    for (uint32_t site = 0; site <= last_site; site++)
        ARRAY_PUSH(l2->arena, &idle->sites,
                   (IdleSite){records[site].latest.footprint_bytes, records[site].l2});
}

static void replay(L2 *l2, const L2Launch *launch, uint64_t weight, SiteRecord *records)
{
    uint64_t before = l2_cache_changes(&l2->held);
    uint64_t key = l2->idle_at == before ? key_of(l2, launch, weight) : 0;
    IdleReplay *idle = &l2->idle_replays[key / 2 % KEPT_IDLE_REPLAYS];
    if (key && idle->key == key) {
        for (size_t site = 0; site < idle->sites.count; site++) {
            records[site].latest.footprint_bytes = idle->sites.items[site].footprint_bytes;
            records[site].l2 = idle->sites.items[site].outcome;
        }
        return;
    }
    put_in_order(l2, launch);
    l2_cache_replay(&l2->held, &l2->touches, weight, records, NULL);
    if (l2_cache_changes(&l2->held) != before)
        return;
    l2->idle_at = before;
    if (key)
        keep_idle(l2, idle, key, records);
}

// The lines that each sampled one stands for.
static uint64_t weight_of(const L2Launch *launch, uint64_t limit)
{
    return (uint64_t)llround(ALL_LINES * launch->block_scale / (double)limit);
}

void l2_replay_early(Arena *arena, L2 *l2, const L2Launch *launch, const L2Sample *sample,
                     size_t sites)
{
    EarlyReplay *early = &l2->early;
    if (!sample->touches.count || sample->limit > l2->first_limit)
        return;
    early->stands = true;
    early->after = l2->held;
    early->journal.count = early->records.count = 0;
    ARRAY_RESERVE(arena, &early->journal, sample->touches.count);
    early->journal.count = sample->touches.count;
    while (early->records.count < sites)
        ARRAY_PUSH(arena, &early->records, (SiteRecord){0});
    l2_cache_replay(&early->after, &sample->touches, weight_of(launch, sample->limit),
                    early->records.items, early->journal.items);
}

void l2_undo_early_replay(L2 *l2)
{
    if (l2->early.stands)
        cache_restore(l2->early.journal.items, l2->early.journal.count);
    l2->early.stands = false;
}

static void accept_early_replay(L2 *l2, SiteRecord *records)
{
    l2->early.stands = false;
    l2->held = l2->early.after;
    for (size_t site = 0; site < l2->early.records.count; site++)
        site_add_traffic(&records[site], &l2->early.records.items[site], 1);
}

void l2_replay(L2 *l2, const L2Launch *launch, SiteRecord *records)
{
    if (l2->early.stands) {
        accept_early_replay(l2, records);
    } else {
        collect_logs(l2);
        if (!l2->limit || !l2->touches.count)
            return;
        replay(l2, launch, weight_of(launch, l2->limit), records);
    }
    if (l2->limit < l2->widest &&
        (l2->held.cache.clock >= l2->known_until || l2->limit < l2->known_limit)) {
        l2->known_limit = l2->limit;
        l2->known_until = l2->held.cache.clock + 2 * l2->held.cache.capacity;
    }
}

double l2_repeated_share(L2 *l2, const L2Launch *launch, uint32_t site, double sectors)
{
    enum { LEAST_EXPECTED = 16 }; // in the sample, were none repeated
    double weight = l2->limit ? (double)weight_of(launch, l2->limit) : INFINITY, logged = 0;
    if (sectors < LEAST_EXPECTED * weight)
        return 0;
    collect_logs(l2);
    ARRAY_EACH (touch, &l2->touches)
        if (touch->site == site)
            logged += access_sector_count(access_sectors_touched(touch->words));
    return fmax(1 - logged * weight / sectors, 0);
}
