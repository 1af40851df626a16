// A hash table from byte strings to pointers, in an arena. A zeroed Map is empty. Keys are copied.
// Nothing is removed: store null instead. It has no order, so keep an array beside it to iterate.
#pragma once

#include "support/arena.h"

#include <string.h>

typedef struct MapEntry MapEntry;

typedef struct Map {
    MapEntry *entries;
    size_t count, capacity;
} Map;

void *map_find(const Map *map, const void *key, size_t key_size);
// Adds the key if it is new, with a null value, and gives the place of its value. That pointer is
// valid until the next key is added.
void **map_slot(Arena *arena, Map *map, const void *key, size_t key_size);

static inline void *map_get(const Map *map, const char *name)
{
    return map_find(map, name, strlen(name));
}

static inline void map_put(Arena *arena, Map *map, const char *name, void *value)
{
    *map_slot(arena, map, name, strlen(name)) = value;
}
