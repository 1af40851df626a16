// The model of a cache of lines, which serves for both L1 and L2. Its clock counts the bytes that
// it has taken in, and a line stays until about a capacity more have followed it. A line's age thus
// needs no list of all the lines, so a sample of them, each standing for many, behaves like the
// whole.
#pragma once

#include "support/arena.h"

#include <stdint.h>

typedef struct CacheLine {
    uint64_t number;  // its address over LINE_BYTES
    uint64_t arrived; // when it was taken in, by the cache's clock
    // The rest is the caller's, and starts at zero when the line is taken in.
    uint64_t fetched; // when a sector last came in or was written, by the cache's clock
    uint64_t dirtied; // when it was first written, by a clock of the caller's
    uint32_t awaited; // the step of the replay in which a fetch is under way, from 1
    uint32_t written; // a mask of its dirty words
    uint32_t launch;  // the last to touch it; this and `touched` outlive its stay
    uint8_t touched;  // a mask of the sectors touched in that launch
    uint8_t valid;    // a mask of the sectors that hold data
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
// Returns the line, which is taken in if it was absent. It stands for `weight` lines.
CacheLine *cache_touch(Cache *cache, uint64_t number, uint64_t weight);
// Asks the host to fetch the line's place in the table, which is too large for its own caches.
void cache_prefetch(const Cache *cache, uint64_t number);
CacheLine *cache_find(const Cache *cache, uint64_t number); // null if it is no longer tracked
