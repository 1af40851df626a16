// Makes and empties the hash table that tracks a modelled cache's lines. It is roomier than the
// cache that it stands for.
#include "observe/counting/cache.h"

void cache_create(Arena *arena, Cache *cache, uint64_t capacity, double spread, uint64_t lines)
{
    *cache = (Cache){.capacity = capacity, .spread = spread, .set_count = 1};
    while (cache->set_count < lines)
        cache->set_count *= 2;
    cache->sets = ARENA_ARRAY(arena, CacheSet, cache->set_count);
    cache_empty(cache);
}

void cache_empty(Cache *cache)
{
    cache->clock += (uint64_t)UINT32_MAX + 1; // which makes every line too old
}

void cache_restore(const CacheWay *journal, size_t count)
{
    while (count--) {
        const CacheWay *entry = &journal[count];
        entry->set->numbers[entry->way] = entry->number;
        entry->set->arrived[entry->way] = entry->arrived;
        entry->set->lines[entry->way] = entry->line;
    }
}
