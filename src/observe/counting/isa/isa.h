// What the files of this folder share. They count each access as it happens, and like the
// executor's handlers they are compiled once for each instruction set.
#pragma once

#include "observe/counting/watcher.h"
#include "support/vectors.h"

// Counts one piece (see MachineAccess) of any access but an atomic. Returns its cost, unless some
// of that waits in the tap's batch.
const TapCost *FOR_ISA(count_team)(Watcher *watcher, Tap *tap, MachinePiece piece,
                                   const ExecTeamAccess *access);
void FOR_ISA(count_warp)(Watcher *watcher, Tap *tap, MachinePiece piece, const ExecAccess *access);
void FOR_ISA(count_atomic)(Watcher *watcher, Tap *tap, const ExecTeamAccess *access);

// These log for L2 an access that has no list of lines; and those lines of a list that are
// `chosen`, with a bit each.
void FOR_ISA(log_warp)(L2Log *log, const ExecAccess *access, uint32_t site);
void FOR_ISA(log_unlisted)(L2Log *log, const ExecTeamAccess *access, L2Lines *list, uint32_t site);
void FOR_ISA(log_listed)(L2Log *log, const ExecTeamAccess *access, const L2Lines *list,
                         uint64_t chosen, uint32_t site);

// These sum over a batch's warps what device/access.h gives for one. In global memory, each warp
// adds no more `partial_sectors` than it has lines. A wide shared load must have no groups that
// merge. Updates are of words, and take one pass a turn.
GlobalAccess FOR_ISA(batch_global)(const Batch *batch);
SharedAccess FOR_ISA(batch_shared)(const Batch *batch);
SharedAccess FOR_ISA(batch_shared_updates)(const Batch *batch, uint32_t *turns);
uint32_t FOR_ISA(batch_distinct)(const Batch *batch);
void FOR_ISA(batch_sectors)(const Batch *batch, BatchSectors *sectors);

// A bit for each of these lines that is in the log's sample.
INLINE LaneMask sampled_lines(const L2Log *log, Vector lines)
{
    return vector_at_most(L2_HASH(lines), vector_of((uint32_t)(log->limit - 1)));
}

// Makes the tap's batch ready for a warp whose counts `settle` is to take.
INLINE Batch *batch_open(Watcher *watcher, Tap *tap, void (*settle)(Tap *), uint32_t bytes)
{
    if (!LIKELY(tap->batch))
        tap->batch = ARENA_NEW(&watcher->arena, Batch);
    if (!LIKELY(tap->settle == settle && tap->batch->bytes == bytes)) {
        tap_settle_batch(tap);
        tap->settle = settle;
        tap->batch->bytes = bytes;
    }
    return tap->batch;
}

// Adds a warp whose lanes are at `base` plus their offsets, which are zero for the absent.
INLINE void batch_add(Tap *tap, const uint32_t *offsets, LaneMask mask, uint64_t base)
{
    Batch *batch = tap->batch;
    uint32_t *keys = batch->keys[batch->count], bytes = batch->bytes;
    EACH_VECTOR (first, WARP_SIZE)
        vector_store(keys + first, (vector_load(offsets + first) + (uint32_t)base % LINE_BYTES) &
                                       (-bytes & INT32_MAX));
    batch->lanes[batch->count] = lane_count(mask);
    if (++batch->count == VECTOR_WORDS)
        tap_settle_batch(tap);
}
