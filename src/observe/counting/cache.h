// A cache of lines, for both L1 and L2. Its clock counts the bytes it has taken in, and a line
// stays until about a capacity more have followed it. Age needs no list of all the lines, so a
// sample of them, each standing for many, behaves like the whole.
#pragma once

#include "support/arena.h"

#include <stdint.h>

typedef struct CacheLine {
    uint64_t number;
    uint64_t arrived; // by the cache's clock
    uint64_t fetched; // when a sector last came in or was written, by the same
    uint64_t dirtied; // when it was first written, by a clock of the caller's
    uint32_t awaited; // the step of the replay in which a fetch is under way, from 1
    uint32_t written; // words
    uint32_t launch;  // the last to touch it; this and `touched` outlive its stay
    uint8_t touched;  // sectors, in that launch
    uint8_t valid;    // sectors
} CacheLine;

typedef struct Cache {
    CacheLine *lines;
    uint64_t set_count;
    uint64_t clock;
    uint64_t capacity; // bytes; may be lowered at any time
    // Sets fill unevenly, so a cache starts to miss before it is full and still hits a little past
    // that. Each line's stay is therefore the capacity times a fixed factor within this much of 1.
    double spread;
} Cache;

// `lines` is the most that it must keep track of at once.
void cache_create(Arena *arena, Cache *cache, uint64_t capacity, double spread, uint64_t lines);
void cache_empty(Cache *cache);
// The line, taken in with nothing valid if it was absent. It stands for `weight` lines.
CacheLine *cache_touch(Cache *cache, uint64_t number, uint64_t weight);
// Asks the host to fetch the line's place in the table, which is too large for its own caches.
void cache_prefetch(const Cache *cache, uint64_t number);
CacheLine *cache_find(const Cache *cache, uint64_t number); // null if it is no longer tracked
