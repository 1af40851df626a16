// Replays a launch's logs through the L2, and counts what DRAM must move.
#include "observe/counting/l2.h"

#include "observe/counting/cache.h"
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

// A replay that found all its data in the cache, and dirtied no more. Until the cache changes, the
// same touches will do so again, and have only the same footprints to show.
typedef struct IdleReplay {
    uint64_t key;             // see key_of
    ARRAY(double) footprints; // by site
} IdleReplay;

struct L2 {
    L2Census census;
    Arena *arena;
    const Device *device;
    Cache cache;
    uint64_t dirty_capacity;
    uint64_t dirty_clock; // bytes that have become dirty, in all
    uint64_t dirty_since; // that clock when the cache was last emptied
    uint32_t launch;
    bool some_blocks;
    uint64_t widest, limit; // on the hashes of this launch's sample: at most, and as it stands
    // A launch with a narrow sample leaves the other lines out of date. So later launches keep to
    // its limit, until the cache's clock shows that those lines have all gone.
    uint64_t known_limit, known_until;
    uint64_t first_limit; // this launch's, before its own logs filled
    ARRAY(TouchRun) logs; // what is left to collect of each
    Touches touches, spare;
    bool is_in_order;
    uint64_t fetches;
    uint64_t idle_at; // the cache's `changes`, after the last replay that made none
    IdleReplay idle_replays[KEPT_IDLE_REPLAYS];
};

L2 *l2_create(Arena *arena, const Device *device)
{
    L2 *l2 = ARENA_NEW(arena, L2);
    l2->arena = arena;
    l2->device = device;
    uint64_t capacity = (uint64_t)(device->l2_bytes * device->l2_usable_share);
    l2->dirty_capacity = (uint64_t)(device->l2_bytes * device->l2_dirty_share);
    cache_create(arena, &l2->cache, capacity, device->cache_spread,
                 MAX(capacity / LINE_BYTES / FIRST_SAMPLE, L2_MOST_TOUCHES));
    return l2;
}

void l2_empty(L2 *l2)
{
    cache_empty(&l2->cache);
    l2->dirty_since = l2->dirty_clock;
}

// Returns the sectors that become dirty.
static uint32_t write_words(L2 *l2, CacheLine *line, uint32_t words, uint64_t weight)
{
    if (l2->dirty_clock - line->dirtied > l2->dirty_capacity)
        line->written = 0;
    if (!line->written)
        line->dirtied = l2->dirty_clock;
    uint32_t fresh = access_sectors_touched(words) & ~access_sectors_touched(line->written);
    line->written |= words;
    line->valid |= access_sectors_covered(line->written);
    l2->dirty_clock += (uint64_t)access_sector_count(fresh) * SECTOR_BYTES * weight;
    return fresh;
}

static void take_in(L2 *l2, uint64_t start, uint64_t size, bool is_written)
{
    uint64_t end = start + size, kept = MIN(size, 2 * l2->cache.capacity);
    for (uint64_t number = (end - kept) / LINE_BYTES; number * LINE_BYTES < end; number++) {
        if (l2_hash(number) >= ALL_LINES / FIRST_SAMPLE)
            continue;
        CacheLine *line = cache_touch(&l2->cache, number, FIRST_SAMPLE);
        if (is_written)
            write_words(l2, line, UINT32_MAX, FIRST_SAMPLE);
        else
            line->valid = (uint8_t)access_sectors_covered(UINT32_MAX);
    }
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
    l2->dirty_clock += l2->dirty_capacity + 1;
}

void l2_begin(L2 *l2, bool some_blocks)
{
    if (some_blocks || l2->some_blocks)
        l2_empty(l2);
    l2->some_blocks = some_blocks;
    l2->launch++;
    memset(&l2->census, 0, sizeof l2->census);
    l2->widest = some_blocks ? ALL_LINES : ALL_LINES / FIRST_SAMPLE;
    l2->limit = l2->cache.clock < l2->known_until ? l2->known_limit : l2->widest;
    l2->first_limit = l2->limit;
    l2->touches.count = l2->logs.count = 0;
    l2->is_in_order = false;
}

void l2_open_log(L2 *l2, L2Log *log)
{
    log->told = log->touches.count = 0;
    log->census = &l2->census;
    log->launch++;
    log->limit = l2->limit;
    log->dense_bytes = l2->device->dram_dense_lines * LINE_BYTES;
}

void l2_close_log(L2 *l2, L2Log *log)
{
    l2->limit = MIN(l2->limit, log->limit);
    if (log->touches.count)
        ARRAY_PUSH(l2->arena, &l2->logs,
                   (TouchRun){log->touches.items, log->touches.items + log->touches.count});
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
void l2_collect_logs(L2 *l2)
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

// The first wave starts at once; after it, blocks start as others end, evenly through a wave.
static void put_in_order(L2 *l2, const L2Launch *launch)
{
    if (l2->is_in_order)
        return;
    l2->is_in_order = true;
    double steps_per_block = STEPS_PER_WAVE / (double)launch->resident_blocks;
    double steps_per_work = STEPS_PER_WAVE / fmax(launch->warp_work, 1);
    ARRAY_EACH (touch, &l2->touches) {
        uint64_t block = touch->order;
        touch->site += block - launch->apart.first < launch->apart.count ? launch->apart.sites : 0;
        double start =
            block < launch->resident_blocks ? 0 : (double)(int64_t)block * steps_per_block;
        double step = start + touch->step * steps_per_work;
        touch->order = (uint64_t)(int32_t)MIN(step, (1 << (64 - L2_BLOCK_BITS)) - 1)
                           << L2_BLOCK_BITS |
                       block % (1ULL << L2_BLOCK_BITS);
    }
    touches_sort(l2->arena, &l2->touches, &l2->spare, L2_BLOCK_BITS);
}

L2Sample l2_keep_sample(L2 *l2, const L2Launch *launch, Keeping *room)
{
    put_in_order(l2, launch);
    L2Sample sample = {.limit = l2->limit,
                       .is_widest = l2->first_limit == l2->widest || l2->limit < l2->first_limit};
    KEEP_ARRAY(room, &sample.touches, &l2->touches);
    return sample;
}

bool l2_sample_suffices(const L2 *l2, const L2Sample *sample, bool emptied)
{
    return sample->is_widest ||
           (!emptied && !l2->some_blocks && l2->cache.clock < l2->known_until &&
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

// Adds to a mask of sectors the other one of each aligned pair.
static uint32_t whole_fetches(uint32_t sectors)
{
    return sectors | (sectors & 0x5) << 1 | (sectors & 0xa) >> 1;
}

// Half a line that DRAM moves is scattered traffic, unless the other half follows soon. `before`
// and `after` are the line's sectors. Returns 1 for a scattered move, -1 for a move that shows the
// last one was not, and otherwise 0.
static int scattered_moves(L2 *l2, CacheLine *line, const Touch *touch, uint32_t before,
                           uint32_t after)
{
    bool follows =
        line->fetched && l2->cache.clock - line->fetched < l2->device->dram_page_window_bytes;
    line->fetched = l2->cache.clock;
    if (touch->is_dense || access_sector_count(after & ~before) > FETCH_SECTORS)
        return 0;
    if (!follows)
        return 1;
    return -(access_sector_count(before) <= FETCH_SECTORS &&
             access_sector_count(after) > FETCH_SECTORS);
}

static void fetch(L2 *l2, CacheLine *line, const Touch *touch, SiteRecord *record, double weight)
{
    uint32_t sectors = access_sectors_touched(touch->words),
             missing = sectors & ~(uint32_t)line->valid;
    // Blocks that want a line at the same time all wait for its one fetch.
    uint32_t step = (uint32_t)(touch->order >> L2_BLOCK_BITS) + 1;
    if (missing)
        line->awaited = step;
    if (line->awaited == step)
        record->awaited_sectors += access_sector_count(sectors) * weight;
    if (!missing)
        return;
    l2->fetches++;
    Counters *counters = &record->latest;
    uint32_t fetched = whole_fetches(missing), valid = line->valid | fetched;
    counters->dram_read_bytes += access_sector_count(fetched) * SECTOR_BYTES * weight;
    counters->dram_scattered_bytes += scattered_moves(l2, line, touch, line->valid, valid) *
                                      FETCH_SECTORS * SECTOR_BYTES * weight;
    line->valid = (uint8_t)valid;
}

// Leaves two notes in the touch for write_back: in `lanes` how many sectors it made dirty, and in
// `step` its scattered_moves.
static void store(L2 *l2, CacheLine *line, Touch *touch, uint64_t weight)
{
    uint32_t fresh = write_words(l2, line, touch->words, weight);
    uint32_t dirty = access_sectors_touched(line->written);
    touch->lanes = (uint8_t)access_sector_count(fresh);
    if (touch->kind == ACCESS_ATOMIC)
        touch->step = access_sector_count(dirty) <= FETCH_SECTORS && !touch->is_dense;
    else if (fresh)
        touch->step = (uint32_t)scattered_moves(l2, line, touch, dirty & ~fresh, dirty);
}

// GCC would drop the call of a function that only prefetches.
INLINE void look_ahead(const L2 *l2, const Touch *touch)
{
    enum { AHEAD = 12 };
    if (l2->touches.items + l2->touches.count - touch > AHEAD)
        cache_prefetch(&l2->cache, touch[AHEAD].line);
}

static void replay_touch(L2 *l2, Touch *touch, uint64_t weight, SiteRecord *record)
{
    CacheLine *line = cache_touch(&l2->cache, touch->line, weight);
    uint32_t sectors = access_sectors_touched(touch->words);
    if (line->launch != l2->launch)
        line->awaited = line->touched = 0;
    line->launch = l2->launch;
    record->latest.footprint_bytes +=
        (double)(access_sector_count(sectors & ~(uint32_t)line->touched) * SECTOR_BYTES * weight);
    line->touched |= sectors;
    if (!access_writes(touch->kind))
        fetch(l2, line, touch, record, (double)weight);
    if (access_writes(touch->kind) || touch->kind == ACCESS_ATOMIC)
        store(l2, line, touch, weight);
}

// Dirty data goes to DRAM only when newer writes push it out, so a launch's last writes stay. A
// sector that was never written whole must first be read. A lone write costs more than a lone read,
// as the bus must turn round for it.
static void write_back(L2 *l2, uint64_t dirty_before, uint64_t weight, SiteRecord *records)
{
    uint64_t full_at = MAX(l2->dirty_since + l2->dirty_capacity, dirty_before);
    if (l2->dirty_clock <= full_at)
        return;
    double share = (double)(l2->dirty_clock - full_at) / (double)(l2->dirty_clock - dirty_before);
    double lines = share * (double)weight;
    ARRAY_EACH (touch, &l2->touches) {
        if (!touch->lanes)
            continue;
        look_ahead(l2, touch);
        Counters *counters = &records[touch->site].latest;
        const CacheLine *line = cache_find(&l2->cache, touch->line);
        bool is_filled = line && access_sectors_touched(touch->words) & ~(uint32_t)line->valid;
        counters->dram_write_bytes += lines * touch->lanes * SECTOR_BYTES;
        counters->dram_read_bytes += is_filled ? lines * touch->lanes * SECTOR_BYTES : 0;
        counters->dram_scattered_bytes += lines * (int32_t)touch->step * LINE_BYTES *
                                          (l2->device->dram_lone_write_lines + is_filled);
    }
}

// Rises whenever the cache takes in a line, fetches a sector, or has one made dirty.
static uint64_t changes(const L2 *l2)
{
    return l2->cache.clock + l2->dirty_clock + l2->fetches;
}

// A hash of all that a replay depends on. It is a sum, so that no touch has to wait for the last.
static uint64_t key_of(const L2 *l2, const L2Launch *launch, uint64_t weight)
{
    uint64_t salt = bits_hash((uint64_t[]){changes(l2), weight, l2->is_in_order},
                              3 * sizeof(uint64_t), bits_hash(launch, sizeof *launch, 0));
    uint64_t key = 0;
    ARRAY_EACH (touch, &l2->touches) {
        salt += 0x9e3779b97f4a7c15U;
        key +=
            bits_mix(bits_mix(salt + touch->order) ^ touch->line ^ (uint64_t)touch->kind << 60) ^
            bits_mix(bits_mix(salt ^ touch->step) + ((uint64_t)touch->site << 32 | touch->words));
    }
    return key | 1;
}

static void keep_idle(L2 *l2, IdleReplay *idle, uint64_t key, const SiteRecord *records)
{
    uint32_t last_site = 0;
    ARRAY_EACH (touch, &l2->touches)
        last_site = MAX(last_site, touch->site);
    idle->key = key;
    idle->footprints.count = 0;
    for (uint32_t site = 0; site <= last_site; site++)
        ARRAY_PUSH(l2->arena, &idle->footprints, records[site].latest.footprint_bytes);
}

static void replay(L2 *l2, const L2Launch *launch, uint64_t weight, SiteRecord *records)
{
    uint64_t before = changes(l2), dirty_before = l2->dirty_clock;
    uint64_t key = l2->idle_at == before ? key_of(l2, launch, weight) : 0;
    IdleReplay *idle = &l2->idle_replays[key / 2 % KEPT_IDLE_REPLAYS];
    if (key && idle->key == key) {
        for (size_t site = 0; site < idle->footprints.count; site++)
            records[site].latest.footprint_bytes = idle->footprints.items[site];
        return;
    }
    put_in_order(l2, launch);
    ARRAY_EACH (touch, &l2->touches) {
        look_ahead(l2, touch);
        replay_touch(l2, touch, weight, &records[touch->site]);
    }
    write_back(l2, dirty_before, weight, records);
    if (changes(l2) != before)
        return;
    l2->idle_at = before;
    if (key)
        keep_idle(l2, idle, key, records);
}

void l2_replay(L2 *l2, const L2Launch *launch, SiteRecord *records)
{
    if (!l2->limit || !l2->touches.count)
        return;
    replay(l2, launch, (uint64_t)llround(ALL_LINES * launch->block_scale / (double)l2->limit),
           records);
    if (l2->limit < l2->widest &&
        (l2->cache.clock >= l2->known_until || l2->limit < l2->known_limit)) {
        l2->known_limit = l2->limit;
        l2->known_until = l2->cache.clock + 2 * l2->cache.capacity;
    }
}
