// Chooses the part of a team that runs next. That also finds the team's horizon, the place where
// the part after it waits, so that until the running part gets there a jump costs little.
#include "exec/team.h"

#include "exec/failure.h"
#include "exec/meet.h"

#include <string.h>

const Op *team_resume(Team *team)
{
    const Part *next;
    while (!(next = parts_next(team)))
        if (!team->waiting || !meet_waiters(team))
            return NULL;
    team->depth = next->depth;
    team->mask = next->mask;
    team_settle(team);
    return next->op;
}

// Ends the turn of a team that has run for long, so that the worker can see whether to stop.
static const Op *pause(Team *team, const Op *next)
{
    uint64_t limit = team->worker->run->launch->warp_work_limit, allowance = WORK_BETWEEN_PAUSES;
    EACH_MEMBER (member, limit ? team->mask.members : 0) {
        uint64_t work = team->identity.work[member] + team->uncounted_work;
        if (work >= limit)
            return failure_in_lane(team->warps[member], next, first_lane(team->mask.of[member]),
                                   EXEC_STOPPED, "a warp was still running after %llu instructions",
                                   (unsigned long long)limit);
        allowance = MIN(allowance, limit - work);
    }
    team->pause_at = team->work + allowance;
    // The running warps may be waiting, in a way that the decoder could not see, for the others.
    team->must_break_up |= team->mask.members != team->alive.members;
    return NULL;
}

const Op *team_give_way(Team *team, const Op *next)
{
    parts_park(team, next, &team->mask, false);
    return team->work < team->pause_at ? team_resume(team) : pause(team, next);
}

const Op *team_yield(Team *team, const Op *next)
{
    parts_park(team, next, &team->mask, true);
    return team->work < team->pause_at ? team_resume(team) : pause(team, next);
}

void team_recall_yielded(Team *team)
{
    while (team->part_count && team->parts[0].has_yielded) {
        Part part = team->parts[0];
        memmove(team->parts, team->parts + 1, --team->part_count * sizeof part);
        parts_park_at(team, part.op, &part.mask, part.depth, false);
    }
}

static TeamMask only_member(const TeamMask *mask, unsigned member)
{
    TeamMask own = {0};
    mask_add_lanes(&own, member, mask->of[member]);
    return own;
}

void team_break_up(Team *team)
{
    team->must_break_up = false;
    EACH_MEMBER (member, team->alive.members) {
        Warp *warp = team->warps[member];
        Team *own = warp->team = team->block->teams[team->block->team_count++] = warp->own_team;
        *own = *team;
        own->alive = only_member(&team->alive, member);
        own->waiting &= 1U << member;
        own->arrived &= 1U << member;
        own->part_count = 0;
        for (const Part *part = team->parts; part < team->parts + team->part_count; part++)
            if (part->mask.of[member])
                parts_park_lanes(warp, part->op, part->mask.of[member], part->depth);
        memset(own->identity.work, 0, sizeof own->identity.work);
        own->identity.work[member] = team->identity.work[member];
        team->identity.work[member] = 0;
        own->cells = (char *)warp;
        ARRAY_EACH (slot, &team->worker->run->kernel->cell_slots)
            memmove(own->cells + *slot, team->cells + *slot, NARROW_SLOT);
    }
    team->alive = (TeamMask){0};
    team->waiting = team->arrived = 0;
}
