// The L2 cache, and the DRAM traffic behind it.
//
// Every block logs its touches of a fixed sample of lines, chosen by hash. The sample halves
// whenever the logs together fill, so the cost is bounded, and the result does not depend on which
// worker ran which block. After the launch the log is replayed in the order of the device's waves,
// through a cache that lasts from launch to launch.
#pragma once

#include "device/access.h"
#include "device/device.h"
#include "observe/counting/sites.h"
#include "observe/counting/touch.h"
#include "support/bits.h"

#include <stdatomic.h>

typedef struct L2 L2;

enum {
    L2_BLOCK_BITS = 40,
    L2_MOST_TOUCHES = 1 << 14,
    L2_RECENT = 64,
    L2_LEVELS = 32,
    L2_TEAM_LINES = 2 * WARP_SIZE
};

// A line's level is how often a sample of all lines can be halved before the line leaves it.
// These are a launch's touches at each level, as far as its workers have told of them.
typedef struct L2Census {
    _Alignas(128) atomic_uint counts[L2_LEVELS];
} L2Census;

// One worker's. A zeroed one is ready.
typedef struct L2Log {
    Arena arena;
    Touches touches;
    size_t told; // of those, to the census
    L2Census *census;
    uint64_t launch;
    uint64_t limit;       // lines that hash below it are in the sample
    uint32_t dense_bytes; // the device's dram_dense_lines
    // So that a block's loop over a line is logged once. Each level has its own, so that what is
    // recent does not depend on when this worker narrowed its sample.
    struct L2Recent {
        uint64_t line, block;
        uint32_t words[2]; // read, written
    } recent[L2_LEVELS][L2_RECENT];
} L2Log;

// The lines of a team's pattern, kept in its memo. They are listed for a pattern that starts in the
// first word of line 0. Moving it on by some words shifts them through each line's window.
typedef struct __attribute__((may_alias)) L2Lines {
    uint32_t numbers[L2_TEAM_LINES];
    uint8_t tag;   // one more than where it starts in that word; zero until they are listed
    uint8_t uses;  // until then
    uint8_t count; // zero if there are too many
    uint8_t members[L2_TEAM_LINES];
    uint64_t windows[L2_TEAM_LINES]; // the words of the line before, and above them its own
} L2Lines;

typedef struct L2Launch {
    uint64_t resident_blocks; // on the whole device
    double warp_work;         // PTX instructions of a mean warp
    double block_scale;       // blocks in the grid for each that was logged
} L2Launch;

L2 *l2_create(Arena *arena, const Device *device);
void l2_empty(L2 *l2);
void l2_write(L2 *l2, uint64_t start, uint64_t size); // model addresses, by a copy or a memset

// A launch that logs only some of its blocks neither uses nor leaves anything in the cache.
void l2_begin(L2 *l2, bool some_blocks);
void l2_open_log(L2 *l2, L2Log *log);
// Once the launch is over, close every log that was opened, and then collect each.
void l2_close_log(L2 *l2, L2Log *log);
void l2_collect_log(L2 *l2, const L2Log *log);
// Adds DRAM traffic and footprints to each site's latest counters.
void l2_replay(L2 *l2, const L2Launch *launch, SiteRecord *records);

// l2_log.c
void l2_log_take_census(L2Log *log); // which may narrow its sample
void l2_log_warp(L2Log *log, const ExecAccess *access, uint32_t site);
void l2_log_team(L2Log *log, const ExecTeamAccess *access, L2Lines *list, uint32_t site);

// Successive and evenly spaced lines are sampled evenly.
static inline uint32_t l2_hash(uint64_t line)
{
    return (uint32_t)line * 0x9e3779b1U + 0x80000000U;
}
