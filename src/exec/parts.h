// Setting a team's lanes aside. A lane that is alive but not running is in a Part of its team, if
// it could run, or in a Waiter of its warp, if it waits for other lanes. team.h chooses among the
// parts; this file only keeps the lists, inline, since every divergent branch does that.
#pragma once

#include "exec/state.h"

// Call it after any change to the running part's mask.
static inline void parts_count_running(Team *team)
{
    team->running_warps = (uint16_t)member_count(team->mask.members);
    team->is_whole = team->mask.count == WARP_SIZE * team->running_warps;
}

// A team's parts are kept in the order in which they are to run, with the next one last.
static inline bool part_runs_before(const Part *part, const Op *op, uint16_t depth, bool yields)
{
    if (part->has_yielded != yields)
        return yields;
    return part->depth == depth ? part->op < op : part->depth > depth;
}

// Leaves lanes to go on from `op` later, with any that are there already.
INLINE void parts_park_at(Team *team, const Op *op, const TeamMask *mask, uint16_t depth,
                          bool yields)
{
    Part *end = team->parts + team->part_count, *place = end;
    while (place > team->parts && part_runs_before(place - 1, op, depth, yields))
        place--;
    if (place > team->parts && place[-1].op == op && place[-1].depth == depth &&
        place[-1].has_yielded == yields) {
        mask_add(&place[-1].mask, mask);
        return;
    }
    for (; end > place; end--) {
        *end = end[-1];
        __asm__(""); // these are few, so a call of memmove would cost more
    }
    *place = (Part){op, *mask, depth, yields};
    team->part_count++;
}

// The same for lanes of the running part.
INLINE void parts_park(Team *team, const Op *op, const TeamMask *mask, bool yields)
{
    parts_park_at(team, op, mask, team->depth, yields);
}

static inline void parts_park_lanes(Warp *warp, const Op *op, LaneMask lanes, uint16_t depth)
{
    TeamMask mask = {0};
    mask_add_lanes(&mask, warp->member, lanes);
    parts_park_at(warp->team, op, &mask, depth, false);
}

// The part that is to run next. Null if there is none, or all have yielded.
static inline Part *parts_next(Team *team)
{
    Part *end = team->parts + team->part_count;
    return team->part_count && !end[-1].has_yielded ? end - 1 : NULL;
}

// Takes the warp's lanes out of the running part, to wait at `op`.
static inline void parts_add_waiter(Warp *warp, const Op *op, uint8_t barrier)
{
    Team *team = warp->team;
    warp->waiters[warp->waiter_count++] = (Waiter){op, warp_running(warp), team->depth, barrier};
    team->waiting |= 1U << warp->member;
    mask_remove_member(&team->mask, warp->member);
    parts_count_running(team);
}

static inline void parts_remove_waiter(Warp *warp, Waiter *waiter)
{
    *waiter = warp->waiters[--warp->waiter_count];
    if (!warp->waiter_count)
        warp->team->waiting &= ~(1U << warp->member);
}

// Lets a waiter's lanes go on, from the operation after the one that they waited at.
static inline void parts_wake(Warp *warp, Waiter *waiter)
{
    parts_park_lanes(warp, waiter->op + 1, waiter->mask, waiter->depth);
    parts_remove_waiter(warp, waiter);
}
