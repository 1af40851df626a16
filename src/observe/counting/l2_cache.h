// What the modelled L2 holds, and the DRAM traffic that touches of it cause.
#pragma once

#include "device/device.h"
#include "observe/counting/cache.h"
#include "observe/counting/sites.h"
#include "observe/counting/touch.h"

// A copy has clocks of its own, but the same lines.
typedef struct L2Cache {
    const Device *device;
    Cache cache;
    uint64_t dirty_capacity;
    uint64_t dirty_clock; // bytes that have become dirty, in all
    uint64_t dirty_since; // that clock when the cache was last emptied
    uint64_t fetches;
    uint32_t launch;
} L2Cache;

// Takes in a whole line, which stands for `weight` lines.
void l2_cache_take_in(L2Cache *l2, uint64_t number, uint64_t weight, bool is_written);
// Adds what a launch's ordered touches cause to their sites' records. It leaves notes in the
// touches, which a later replay does not mind. `journal`, unless null, gets an entry for each.
void l2_cache_replay(L2Cache *l2, const Touches *touches, uint64_t weight, SiteRecord *records,
                     CacheWay *journal);

// Rises whenever the cache takes in a line, fetches a sector, or has one made dirty.
static inline uint64_t l2_cache_changes(const L2Cache *l2)
{
    return l2->cache.clock + l2->dirty_clock + l2->fetches;
}
