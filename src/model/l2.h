// The L2 cache, and the DRAM traffic behind it.
//
// Every block logs its touches of a fixed sample of lines, chosen by hash. The sample halves
// whenever the log fills, so the cost is bounded, and the result does not depend on which worker
// ran which block. After the launch the log is replayed in the order of the device's waves, through
// a cache that lasts from launch to launch.
#pragma once

#include "device/device.h"
#include "model/access.h"
#include "model/sites.h"
#include "model/touch.h"
#include "support/bits.h"

typedef struct L2 L2;

enum { L2_RECENT = 64 };

// One worker's. A zeroed one is ready.
typedef struct L2Log {
    Arena arena;
    Touches touches;
    uint64_t launch;
    uint64_t widest, limit; // lines that hash below these are in the first sample, and in this one
    struct L2Recent {
        uint64_t line, block;
        uint32_t words[2]; // read, written
    } recent[L2_RECENT];   // so that a block's loop over a line is logged once
} L2Log;

typedef struct L2Launch {
    uint64_t resident_blocks; // on the whole device
    double warp_work;         // PTX instructions of a mean warp
    double block_scale;       // blocks in the grid for each that was logged
} L2Launch;

L2 *l2_create(Arena *arena, const Device *device);
void l2_empty(L2 *l2);
void l2_write(L2 *l2, uint64_t model_address, uint64_t size); // by a copy or a memset

// A launch that logs only some of its blocks neither uses nor leaves anything in the cache.
void l2_begin(L2 *l2, bool some_blocks);
void l2_open_log(const L2 *l2, L2Log *log);
void l2_collect_log(L2 *l2, const L2Log *log);
// Adds DRAM traffic and footprints to each site's latest counters.
void l2_replay(L2 *l2, const L2Launch *launch, SiteRecord *records);

void l2_log_lines(L2Log *log, const ExecAccess *access, uint32_t site);

// Successive and evenly spaced lines are sampled evenly.
static inline uint32_t l2_hash(uint64_t line)
{
    return (uint32_t)line * 0x9e3779b1U + 0x80000000U;
}

// `lines` is how many the access touches, or more.
static inline bool l2_may_sample(const L2Log *log, const ExecAccess *access, uint32_t lines)
{
    uint64_t first = access_model_base(access), last = first + access->pattern->span - 1;
    return (lines > 2) |
           (MIN(l2_hash(first / LINE_BYTES), l2_hash(last / LINE_BYTES)) < log->widest);
}

static inline void l2_log(L2Log *log, const ExecAccess *access, uint32_t site, uint32_t lines)
{
    if (l2_may_sample(log, access, lines))
        l2_log_lines(log, access, site);
}
