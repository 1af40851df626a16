// The model of the L2 cache, which estimates each instruction's DRAM traffic.
//
// Each worker logs its touches of a sample of lines (l2_log.h). After the launch, the logs are
// replayed in the order of the device's waves, through a cache that lasts from launch to launch.
#pragma once

#include "device/device.h"
#include "observe/counting/l2_log.h"
#include "observe/counting/sites.h"
#include "observe/keeping.h"

typedef struct L2 L2;

// Blocks whose traffic goes to records of their own, which follow the first `sites`.
typedef struct L2Window {
    uint64_t first, count;
    uint32_t sites;
} L2Window;

typedef struct L2Launch {
    uint64_t blocks;          // in the grid
    uint64_t resident_blocks; // on the whole device
    double warp_work;         // PTX instructions of a mean warp
    double block_scale;       // blocks in the grid for each that was logged
    L2Window apart;
} L2Launch;

// The touches that were logged in a launch, for those that repeat it.
typedef struct L2Sample {
    Touches touches; // in the order of the replay
    uint64_t limit;  // on their lines' hashes
    bool is_widest;  // that this launch can have: no earlier launch had narrowed it
} L2Sample;

uint64_t l2_launch_hash(const L2Launch *launch, uint64_t seed);

L2 *l2_create(Arena *arena, const Device *device);
void l2_empty(L2 *l2);
// Takes in what a copy or a memset wrote. `start` is a model address.
void l2_write(L2 *l2, uint64_t start, uint64_t size);
void l2_read(L2 *l2, uint64_t start, uint64_t size); // the same, for what was only read
// As if writes elsewhere had used all the room for dirty data, and pushed the rest out.
void l2_fill_with_writes(L2 *l2);

// Starts a launch. One that logs only `some_blocks` neither uses nor leaves anything in the cache.
void l2_begin(L2 *l2, bool some_blocks);
void l2_open_log(L2 *l2, L2Log *log);
// Once the launch is over, close every log that was opened and has had its last census. They are
// read when needed, so leave them as they are until the next launch.
void l2_close_log(L2 *l2, L2Log *log);
// On the hashes of the sampled lines, once the logs are closed.
uint64_t l2_limit(const L2 *l2);
// Adds DRAM traffic and footprints to each site's latest counters, which must have no footprint
// yet.
void l2_replay(L2 *l2, const L2Launch *launch, SiteRecord *records);

// After the replay: the share of a site's `sectors` that their block had touched lately. It is 0 if
// the sample is too thin to tell.
double l2_repeated_share(L2 *l2, const L2Launch *launch, uint32_t site, double sectors);

// Call it when the logs are closed, before the replay.
L2Sample l2_keep_sample(L2 *l2, const L2Launch *launch, Keeping *room);
// Whether a sample has all that the next launch would log, if the cache is not `emptied` first.
bool l2_sample_suffices(const L2 *l2, const L2Sample *sample, bool emptied);
// After l2_begin, takes the place of the logs.
void l2_collect_sample(L2 *l2, const L2Sample *sample);

// While the logs are open, replays the sample that they are expected to give. Unless that is
// undone, l2_replay must follow, and has only to hand over the result. Always give it the same
// arena, which no worker uses.
void l2_replay_early(Arena *arena, L2 *l2, const L2Launch *launch, const L2Sample *sample,
                     size_t sites);
void l2_undo_early_replay(L2 *l2); // if there was one
