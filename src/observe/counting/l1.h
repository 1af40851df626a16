// The model of one SM's L1 cache, which estimates how many of each instruction's sectors miss.
//
// The blocks that one SM would be given are traced in full, up to a budget, and replayed side by
// side, as resident warps take turns. The other SMs are taken to fare alike. The same trace shows
// what a block loads twice, and gives the samples of real accesses that rules study.
#pragma once

#include "device/device.h"
#include "observe/counting/sites.h"
#include "observe/counting/touch.h"

enum { L1_MOST_BLOCKS = 64 }; // that are traced for the cache; one more may be, for samples

typedef struct L1 L1;
typedef struct L1Block L1Block;

typedef struct L1Launch {
    const Sites *sites;
    uint64_t blocks;        // in the grid
    const uint64_t *chosen; // if not null, only these run, in rising order
    size_t chosen_count;
    uint32_t warps;         // in a block
    uint32_t blocks_per_sm; // resident at once
    uint32_t shared_bytes;  // that an SM's resident blocks take together
    uint64_t leading;       // if not 0, perhaps only this many of the first blocks run
} L1Launch;

L1 *l1_create(Arena *arena, const Device *device);
// By the launch's end, each site that ran has samples in `records`, and an outcome if `replays`.
void l1_begin(L1 *l1, const L1Launch *launch, SiteRecord *records, bool replays);
// Lists the traced blocks, the one that gives most samples first, and returns how many there are.
size_t l1_list_blocks(const L1 *l1, uint64_t blocks[L1_MOST_BLOCKS + 1]);
// Lists those for which the replay waits, in rising order.
size_t l1_replayed_blocks(const L1 *l1, uint64_t blocks[L1_MOST_BLOCKS]);
L1Block *l1_block(const L1 *l1, uint64_t block); // null unless the block is traced
// The members of a team whose access is still of use.
uint32_t l1_wanted_members(const L1Block *block, const ExecTeamAccess *access);
void l1_trace(L1Block *block, const ExecAccess *access);
// On any worker, for any block. `work` is its first warp's, in PTX instructions.
void l1_end_block(L1 *l1, uint64_t number, uint64_t work);
// Ends the launch, and gives samples in `arena` to the sites that have none.
void l1_end(L1 *l1, Arena *arena);
// The trace that was last replayed, and its replay for a launch that repeats that one.
const Touches *l1_last_trace(const L1 *l1);
void l1_repeat(L1 *l1, const L1Launch *launch, const Touches *trace, SiteRecord *records);
// Scales a site's outcome in the traced blocks to the whole launch, in its latest counters.
void l1_apply(SiteRecord *record);
