// Tells a launch's observers what its warps do: the executor's side of observer.h.
//
// Accesses are by far the most common event, so a team calls its `watch` directly. For any other,
// a handler tests one bit of its team's `wanted`, and calls this file only if that is set.
#pragma once

#include "exec/state.h"

typedef enum WantedEvents {
    WANTS_QUIET_ACCESSES = 1 << 0,
    WANTS_ATOMICS = 1 << 1,
    WANTS_FENCES = 1 << 2,
    WANTS_BARRIERS = 1 << 3,
    WANTS_WARP_SYNCS = 1 << 4,
    WANTS_COPIES = 1 << 5, // with their commits and waits
    WANTS_MBARRIERS = 1 << 6,
} WantedEvents;

// True if the access is one that the watch only wants counted, which is then done.
static inline bool events_count_repeat(const ExecWatch *watch, const ExecTeamAccess *access,
                                       uint64_t base)
{
    if (!watch->repeats)
        return false;
    ExecRepeat *repeat = &watch->repeats[access->instruction];
    if (repeat->stamp != access->pattern->stamp || repeat->buffer != access->buffer ||
        (base & repeat->phases) != repeat->phase)
        return false;
    repeat->count++;
    return true;
}

WantedEvents events_wanted(const ExecObserver *observer);
// For an access or a fence.
ExecOrdering events_ordering(const PtxInstruction *instruction);

size_t events_own_room(const ExecObserver *observer); // its `block_bytes`, rounded up
// What a block keeps for observers: its size in bytes, and laying it out once the teams are built.
size_t events_room(const ExecRun *run);
void events_build(Block *block, char *room);

// Finds the block's listeners, and returns what its `watch` is to be.
ExecWatch events_begin_block(Block *block, uint64_t index);
void events_end_block(const Block *block, const uint64_t *work);
void events_work_ahead(const ExecRun *run);
void events_end_worker(const Worker *worker);
void events_extent(const Worker *worker, const ExecExtent *extent);
// The team's watch for as long as it is quiet: see wait.h.
ExecWatch events_quiet_watch(const Team *team);

void events_fence(const Team *team, const Op *op);
void events_barrier_arrive(Warp *warp, const Op *op, unsigned id, LaneMask lanes);
// Call it before the barrier is reset.
void events_barrier_release(const Block *block, unsigned id);
// The running lanes of these members have met. Call it before the operation writes its results.
void events_warp_sync(const Team *team, const Op *op, uint32_t members);
// Lanes from several branches have met, and their operands are in the worker's rows.
void events_warp_sync_in_rows(Warp *warp, const Op *op, LaneMask lanes);
