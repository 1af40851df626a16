// The model of a cache of lines, which serves for both L1 and L2. Its clock counts the bytes that
// it has taken in, and a line stays until about a capacity more have followed it. A line's age thus
// needs no list of all the lines, so a sample of them, each standing for many, behaves like the
// whole.
#pragma once

#include "device/geometry.h"
#include "support/arena.h"
#include "support/bits.h"
#include "support/lanes.h"

enum { CACHE_WAYS = 4 }; // of the table that tracks the lines

// All this is the caller's, and starts at zero when the line is taken in.
typedef struct CacheLine {
    uint64_t fetched; // when a sector last came in or was written, by the cache's clock
    uint64_t dirtied; // when it was first written, by a clock of the caller's
    uint32_t awaited; // the step of the replay in which a fetch is under way, from 1
    uint32_t asked;   // the step of the last read that did not join another, from 1
    uint32_t written; // a mask of its dirty words
    uint32_t launch;  // the last to touch it; this and `touched` outlive its stay
    uint8_t touched;  // a mask of the sectors touched in that launch
    uint8_t valid;    // a mask of the sectors that hold data
} CacheLine;

// A line is never removed from its set: it is absent once it is too old.
typedef struct CacheSet {
    _Alignas(64) uint64_t numbers[CACHE_WAYS]; // the lines' addresses over LINE_BYTES
    uint64_t arrived[CACHE_WAYS];              // when each was taken in, by the cache's clock
    CacheLine lines[CACHE_WAYS];
} CacheSet;

typedef struct Cache {
    CacheSet *sets;
    uint64_t set_count;
    uint64_t clock;
    uint64_t capacity; // bytes; may be lowered at any time
    // Sets fill unevenly, so a cache starts to miss before it is full and still hits a little past
    // that. Each line's stay is therefore the capacity times a fixed factor within this much of 1.
    double spread;
} Cache;

// A way as it once was, to undo a touch.
typedef struct CacheWay {
    CacheSet *set;
    unsigned way;
    uint64_t number, arrived;
    CacheLine line;
} CacheWay;

// `lines` is the most that it must keep track of at once.
void cache_create(Arena *arena, Cache *cache, uint64_t capacity, double spread, uint64_t lines);
void cache_empty(Cache *cache);
// Undoes the touches of a journal, but for the cache's clock.
void cache_restore(const CacheWay *journal, size_t count);

// The rest is inline, and chooses among the ways without a branch: a launch's replay, which no
// other worker can share, is little else.

static inline CacheSet *cache_set_of(const Cache *cache, uint64_t number)
{
    return &cache->sets[bits_mix(number) & (cache->set_count - 1)];
}

// CACHE_WAYS if the set does not track the line.
static inline unsigned cache_way_of(const CacheSet *set, uint64_t number)
{
    unsigned ways = 1U << CACHE_WAYS;
#pragma GCC unroll 4
    for (unsigned way = 0; way < CACHE_WAYS; way++)
        ways |= (unsigned)(set->numbers[way] == number) << way;
    return (unsigned)__builtin_ctz(ways);
}

static inline unsigned cache_oldest_way(const CacheSet *set)
{
    const uint64_t *arrived = set->arrived;
    unsigned low = arrived[1] < arrived[0], high = 2 + (arrived[3] < arrived[2]);
    return arrived[high] < arrived[low] ? high : low;
}

// Asks the host to fetch the line's place in the table, which is too large for its own caches.
INLINE void cache_prefetch(const Cache *cache, uint64_t number)
{
    const CacheSet *set = cache_set_of(cache, number);
    __builtin_prefetch(set);
    __builtin_prefetch(&set->lines[0]);
    __builtin_prefetch(&set->lines[CACHE_WAYS / 2]);
}

// Null if the line is no longer tracked.
static inline CacheLine *cache_find(const Cache *cache, uint64_t number)
{
    CacheSet *set = cache_set_of(cache, number);
    unsigned way = cache_way_of(set, number);
    return way < CACHE_WAYS ? &set->lines[way] : NULL;
}

// The way that a touch of this line would change.
INLINE CacheWay cache_way_for(const Cache *cache, uint64_t number)
{
    CacheSet *set = cache_set_of(cache, number);
    unsigned way = cache_way_of(set, number);
    if (way == CACHE_WAYS)
        way = cache_oldest_way(set);
    return (CacheWay){set, way, set->numbers[way], set->arrived[way], set->lines[way]};
}

// Returns the line, which is taken in if it was absent. It stands for `weight` lines.
INLINE CacheLine *cache_touch(Cache *cache, uint64_t number, uint64_t weight)
{
    CacheSet *set = cache_set_of(cache, number);
    unsigned way = cache_way_of(set, number);
    if (way < CACHE_WAYS) {
        CacheLine *line = &set->lines[way];
        double luck = (double)(int32_t)(bits_mix(number) >> 32) / INT32_MAX;
        if ((double)(cache->clock - set->arrived[way]) <=
            (double)cache->capacity * (1 + cache->spread * luck))
            return line;
        *line = (CacheLine){.launch = line->launch, .touched = line->touched};
    } else {
        way = cache_oldest_way(set);
        set->numbers[way] = number;
        set->lines[way] = (CacheLine){0};
    }
    set->arrived[way] = cache->clock;
    cache->clock += weight * LINE_BYTES;
    return &set->lines[way];
}
