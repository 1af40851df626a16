// DRAM traffic in a launch of which only some blocks ran. Those cannot show all that blocks share,
// so what they fetch is scaled up with care, and held to what the buffers could have given.
#pragma once

#include "exec/exec.h"
#include "observe/buffer_use.h"
#include "observe/counting/atomics.h"
#include "observe/counting/l2.h"

// The part of a grid that --skim runs, which it chooses as the launch goes on. Besides blocks from
// all over the grid, it has one long run of neighbours. The first of those warm the cache, so the
// rest, the "window", fetch only what a block in the midst of a whole launch would.
typedef struct GridPart {
    bool only_logs; // the blocks that run now are for the model of L2 alone, and are not counted
    // The rest is known once the launch has ended.
    bool is_whole;
    double warp_work; // instructions of a mean warp of the whole grid
    CrowdChance chance;
    uint64_t window_first, window_count;
    // By listing index: the runs with any lane in the blocks that were counted, in all that ran,
    // and in the window.
    const double *counted_runs, *all_runs, *window_runs;
    const BufferUses *uses; // scaled to the whole grid
} GridPart;

typedef struct PartialLaunch {
    const Device *device;
    const Sites *sites;
    bool cold;
    SiteRecord *records;
} PartialLaunch;

// The bytes of a buffer in the sites' latest footprints.
double partial_footprint(const SiteRecord *records, size_t count, const Buffer *buffer);
// Takes the place of l2_replay.
void partial_replay(L2 *l2, L2Launch order, const PartialLaunch *launch, const GridPart *part);
