// Keeps a modelled cache's lines in a hash table with sets of four, which is roomier than the cache
// that it stands for. A line is never removed: it is absent once it is too old.
#include "observe/counting/cache.h"

#include "device/geometry.h"
#include "support/bits.h"

enum { WAYS = 4, HOST_LINE_BYTES = 64 }; // of our table, and of the CPU's own caches

void cache_create(Arena *arena, Cache *cache, uint64_t capacity, double spread, uint64_t lines)
{
    *cache = (Cache){.capacity = capacity, .spread = spread, .set_count = 1};
    while (cache->set_count < lines)
        cache->set_count *= 2;
    cache->lines =
        arena_allocate(arena, cache->set_count * WAYS, sizeof(CacheLine), HOST_LINE_BYTES);
    cache_empty(cache);
}

void cache_empty(Cache *cache)
{
    cache->clock += (uint64_t)UINT32_MAX + 1; // which makes every line too old
}

static CacheLine *set_of(const Cache *cache, uint64_t hash)
{
    return cache->lines + (hash & (cache->set_count - 1)) * WAYS;
}

void cache_prefetch(const Cache *cache, uint64_t number)
{
    const CacheLine *set = set_of(cache, bits_mix(number));
    for (size_t byte = 0; byte < WAYS * sizeof *set; byte += HOST_LINE_BYTES)
        __builtin_prefetch((const char *)set + byte);
}

CacheLine *cache_find(const Cache *cache, uint64_t number)
{
    CacheLine *set = set_of(cache, bits_mix(number));
    for (unsigned way = 0; way < WAYS; way++)
        if (set[way].number == number)
            return &set[way];
    return NULL;
}

CacheLine *cache_touch(Cache *cache, uint64_t number, uint64_t weight)
{
    uint64_t hash = bits_mix(number);
    CacheLine *line = cache_find(cache, number);
    if (line) {
        double luck = (double)(int32_t)(hash >> 32) / INT32_MAX;
        if ((double)(cache->clock - line->arrived) <=
            (double)cache->capacity * (1 + cache->spread * luck))
            return line;
        *line = (CacheLine){.number = number, .launch = line->launch, .touched = line->touched};
    } else {
        CacheLine *set = line = set_of(cache, hash);
        for (unsigned way = 1; way < WAYS; way++)
            if (set[way].arrived < line->arrived)
                line = &set[way];
        *line = (CacheLine){.number = number};
    }
    line->arrived = cache->clock;
    cache->clock += weight * LINE_BYTES;
    return line;
}
