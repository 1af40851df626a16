// Finds which code misses the instruction caches. A loop that is larger than a cache has pushed out
// its own start by the time that it comes round, so all of it misses, on every trip. The kernel as
// a whole is such a loop, which each block and each launch goes round once.
#include "machine/map.h"

#include "support/bits.h"

#include <math.h>

enum {
    SELDOM = 8,     // code that runs on fewer trips than one in this many takes up less room
    WASTED_OPS = 8, // a jump leaves half a cache line unused at each of its ends
    MARGIN = 8,     // code that overfills a cache by one part in this many misses in full
};

static double runs_of(const MachineMap *map, uint32_t block)
{
    uint32_t region = map->blocks.items[block].region;
    return region == NONE ? 0 : map->regions.items[region].flow.warps;
}

// How often a block is reached by a jump over the one before it.
static double jumps_to(const MachineMap *map, uint32_t block)
{
    return block && SELDOM * runs_of(map, block - 1) < runs_of(map, block) ? runs_of(map, block)
                                                                           : 0;
}

static double bytes_run(const MachineMap *map, uint32_t first, uint32_t last)
{
    double ops = 0, trips = fmax(runs_of(map, first), 1);
    for (uint32_t i = first; i <= last; i++)
        ops += (map->blocks.items[i].end - map->blocks.items[i].first +
                (jumps_to(map, i) > 0 ? WASTED_OPS : 0)) *
               fmin(SELDOM * runs_of(map, i) / trips, 1);
    return ops * SASS_BYTES;
}

static double missed_share(double bytes, double capacity)
{
    return fmin(fmax(bytes / capacity - 1, 0) * MARGIN, 1);
}

// Each of the blocks misses as often as it runs, but once a trip at most: a loop within that fits
// is fetched only as it is entered. Returns whether they overfill the first cache.
static bool miss_in(MachineMap *map, uint32_t first, uint32_t last)
{
    double bytes = bytes_run(map, first, last), trips = runs_of(map, first);
    double far = missed_share(bytes, map->device->code_far_bytes);
    double near = fmax(missed_share(bytes, map->device->code_near_bytes), far);
    for (uint32_t i = first; near > 0 && i <= last; i++) {
        MachineBlock *block = &map->blocks.items[i];
        double runs = fmin(runs_of(map, i), trips);
        block->misses = fmax(block->misses, runs * near);
        block->far_misses = fmax(block->far_misses, runs * far);
        block->far_jumps = fmin(jumps_to(map, i), block->far_misses);
    }
    return near > 0;
}

bool fetch_solve(MachineMap *map)
{
    if ((double)map->ops.count * SASS_BYTES <=
        MIN(map->device->code_near_bytes, map->device->code_far_bytes))
        return false;
    ARRAY_EACH (block, &map->blocks)
        block->misses = block->far_misses = block->far_jumps = 0;
    bool misses = miss_in(map, 0, (uint32_t)map->blocks.count - 1);
    for (uint32_t i = 0; i < map->blocks.count; i++)
        if (map->blocks.items[i].last_latch != NONE)
            misses |= miss_in(map, i, map->blocks.items[i].last_latch);
    return misses;
}
