// A hash table, by open addressing with linear probing. The table is kept at most half full.
#include "support/map.h"

#include "support/bits.h"

struct MapEntry {
    const void *key; // null in a free entry
    uint32_t key_size, hash;
    void *value;
};

static MapEntry *probe(const Map *map, const void *key, size_t key_size, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        MapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->key_size == key_size &&
                            memcmp(entry->key, key, key_size) == 0))
            return entry;
    }
}

static void grow(Arena *arena, Map *map)
{
    Map grown = {.count = map->count, .capacity = MAX(2 * map->capacity, 16)};
    grown.entries = ARENA_ARRAY(arena, MapEntry, grown.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        const MapEntry *entry = &map->entries[i];
        if (entry->key)
            *probe(&grown, entry->key, entry->key_size, entry->hash) = *entry;
    }
    *map = grown;
}

void *map_find(const Map *map, const void *key, size_t key_size)
{
    if (!map->count)
        return NULL;
    return probe(map, key, key_size, (uint32_t)bits_hash(key, key_size, 0))->value;
}

void **map_slot(Arena *arena, Map *map, const void *key, size_t key_size)
{
    if (2 * map->count >= map->capacity)
        grow(arena, map);
    uint32_t hash = (uint32_t)bits_hash(key, key_size, 0);
    MapEntry *entry = probe(map, key, key_size, hash);
    if (!entry->key) {
        *entry = (MapEntry){arena_copy(arena, key, key_size), (uint32_t)key_size, hash, NULL};
        map->count++;
    }
    return &entry->value;
}
