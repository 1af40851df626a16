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

static inline Part *parts_find(Team *team, const Op *op, uint16_t depth, bool has_yielded)
{
    for (Part *part = team->parts; part < team->parts + team->part_count; part++)
        if (part->op == op && part->depth == depth && part->has_yielded == has_yielded)
            return part;
    return NULL;
}

// Leaves lanes of the running part to go on from `op` later, with any that are there already.
static inline void parts_park(Team *team, const Op *op, const TeamMask *mask, bool yields)
{
    Part *part = parts_find(team, op, team->depth, yields);
    if (part)
        mask_add(&part->mask, mask);
    else
        team->parts[team->part_count++] = (Part){op, *mask, team->depth, yields};
}

static inline void parts_park_lanes(Warp *warp, const Op *op, LaneMask lanes, uint16_t depth)
{
    Team *team = warp->team;
    Part *part = parts_find(team, op, depth, false);
    if (!part)
        *(part = &team->parts[team->part_count++]) = (Part){op, .depth = depth};
    mask_add_lanes(&part->mask, warp->member, lanes);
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
