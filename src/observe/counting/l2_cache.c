// Passes touches through the L2's lines, and counts what DRAM must move.
#include "observe/counting/l2_cache.h"

#include "observe/counting/l2_log.h"

#include <stdlib.h>

// Returns the sectors that become dirty.
static uint32_t write_words(L2Cache *l2, CacheLine *line, uint32_t words, uint64_t weight)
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

void l2_cache_take_in(L2Cache *l2, uint64_t number, uint64_t weight, bool is_written)
{
    CacheLine *line = cache_touch(&l2->cache, number, weight);
    if (is_written)
        write_words(l2, line, UINT32_MAX, weight);
    else
        line->valid = (uint8_t)access_sectors_covered(UINT32_MAX);
}

// Adds to a mask of sectors the other one of each aligned pair.
static uint32_t whole_fetches(uint32_t sectors)
{
    return sectors | (sectors & 0x5) << 1 | (sectors & 0xa) >> 1;
}

// Half a line that DRAM moves is scattered traffic, unless the other half follows soon. `before`
// and `after` are the line's sectors. Returns 1 for a scattered move, -1 for a move that shows the
// last one was not, and otherwise 0.
static int scattered_moves(L2Cache *l2, CacheLine *line, const Touch *touch, uint32_t before,
                           uint32_t after)
{
    bool follows =
        line->fetched && l2->cache.clock - line->fetched < l2->device->dram_page_window_bytes;
    line->fetched = l2->cache.clock;
    if (touch->is_dense)
        return 0;
    if (!follows)
        return access_sector_count(after & ~before) <= FETCH_SECTORS;
    return -(before && access_sector_count(before) <= FETCH_SECTORS &&
             access_sector_count(after) > FETCH_SECTORS);
}

// `since` is a step of the replay, from 1, or 0 for never.
static bool is_within(uint32_t steps, uint32_t since, const Touch *touch)
{
    return since && labs((int32_t)(touch->step + 1 - since)) <= steps;
}

// Reads of the same whole line that reach L2 together are answered as one.
static void join_readers(const L2Cache *l2, CacheLine *line, const Touch *touch, SiteRecord *record,
                         double weight)
{
    uint32_t sectors = access_sector_count(access_sectors_touched(touch->words));
    record->l2.logged += sectors * weight;
    if (sectors < SECTORS_PER_LINE)
        return;
    if (is_within(l2->device->l2_join_instructions, line->asked, touch))
        record->l2.joined += sectors * weight;
    else
        line->asked = touch->step + 1;
}

static void fetch(L2Cache *l2, CacheLine *line, const Touch *touch, SiteRecord *record,
                  double weight)
{
    uint32_t sectors = access_sectors_touched(touch->words),
             missing = sectors & ~(uint32_t)line->valid;
    // Blocks that want a line at about the same time all wait for its one fetch.
    if (missing)
        line->awaited = touch->step + 1;
    bool waits = is_within(l2->device->dram_wait_instructions, line->awaited, touch);
    double awaited = waits ? access_sector_count(sectors) * weight : 0;
    record->l2.awaited += awaited;
    record->l2.awaited_again += record->l2.is_waiting ? awaited : 0;
    record->l2.is_waiting = waits;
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
// `bytes` its scattered_moves.
static void store(L2Cache *l2, CacheLine *line, Touch *touch, uint64_t weight)
{
    uint32_t fresh = write_words(l2, line, touch->words, weight);
    uint32_t dirty = access_sectors_touched(line->written);
    touch->lanes = (uint8_t)access_sector_count(fresh);
    if (touch->kind == ACCESS_ATOMIC)
        touch->bytes = access_sector_count(dirty) <= FETCH_SECTORS && !touch->is_dense;
    else if (fresh)
        touch->bytes = (uint8_t)scattered_moves(l2, line, touch, dirty & ~fresh, dirty);
}

// GCC would drop the call of a function that only prefetches.
INLINE void look_ahead(const L2Cache *l2, const Touches *touches, const Touch *touch)
{
    enum { AHEAD = 12 };
    if (touches->items + touches->count - touch > AHEAD)
        cache_prefetch(&l2->cache, touch[AHEAD].line);
}

static void replay_touch(L2Cache *l2, Touch *touch, uint64_t weight, SiteRecord *record)
{
    CacheLine *line = cache_touch(&l2->cache, touch->line, weight);
    uint32_t sectors = access_sectors_touched(touch->words);
    if (line->launch != l2->launch)
        line->awaited = line->asked = line->touched = 0;
    line->launch = l2->launch;
    record->latest.footprint_bytes +=
        (double)(access_sector_count(sectors & ~(uint32_t)line->touched) * SECTOR_BYTES * weight);
    if (touch->kind == ACCESS_LOAD)
        join_readers(l2, line, touch, record, (double)weight);
    line->touched |= sectors;
    if (!access_writes(touch->kind))
        fetch(l2, line, touch, record, (double)weight);
    if (access_writes(touch->kind) || touch->kind == ACCESS_ATOMIC)
        store(l2, line, touch, weight);
}

// Dirty data goes to DRAM only when newer writes push it out, so a launch's last writes stay. A
// sector that was never written whole must first be read. A lone write costs more than a lone read,
// as the bus must turn round for it.
static void write_back(L2Cache *l2, const Touches *touches, uint64_t dirty_before, uint64_t weight,
                       SiteRecord *records)
{
    uint64_t full_at = MAX(l2->dirty_since + l2->dirty_capacity, dirty_before);
    if (l2->dirty_clock <= full_at)
        return;
    double share = (double)(l2->dirty_clock - full_at) / (double)(l2->dirty_clock - dirty_before);
    double lines = share * (double)weight;
    ARRAY_EACH (touch, touches) {
        if (!touch->lanes)
            continue;
        look_ahead(l2, touches, touch);
        Counters *counters = &records[touch->site].latest;
        const CacheLine *line = cache_find(&l2->cache, touch->line);
        bool is_filled = line && access_sectors_touched(touch->words) & ~(uint32_t)line->valid;
        counters->dram_write_bytes += lines * touch->lanes * SECTOR_BYTES;
        counters->dram_read_bytes += is_filled ? lines * touch->lanes * SECTOR_BYTES : 0;
        counters->dram_scattered_bytes +=
            lines * (int8_t)touch->bytes * LINE_BYTES *
            (l2->device->dram_lone_write_lines + is_filled * l2->device->dram_lone_fill_lines);
    }
}

void l2_cache_replay(L2Cache *l2, const Touches *touches, uint64_t weight, SiteRecord *records,
                     CacheWay *journal)
{
    uint64_t dirty_before = l2->dirty_clock;
    ARRAY_EACH (touch, touches) {
        look_ahead(l2, touches, touch);
        if (journal)
            *journal++ = cache_way_for(&l2->cache, touch->line);
        replay_touch(l2, touch, weight, &records[touch->site]);
    }
    write_back(l2, touches, dirty_before, weight, records);
}
