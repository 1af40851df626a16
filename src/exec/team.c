// Splits a team's lanes into parts at a branch, and chooses the part that runs next. Choosing a
// part also finds the team's horizon, the place where the next part waits, so that until the
// running part gets there a jump costs one comparison.
#include "exec/team.h"

#include "exec/failure.h"
#include "exec/meet.h"

#include <string.h>

#define NO_HORIZON ((const Op *)UINTPTR_MAX)

static const Part *best_part(const Team *team)
{
    const Part *best = NULL;
    for (const Part *part = team->parts; part < team->parts + team->part_count; part++)
        if (!part->has_yielded && (!best || part->depth > best->depth ||
                                   (part->depth == best->depth && part->op < best->op)))
            best = part;
    return best;
}

const Op *team_resume(Team *team)
{
    const Part *best;
    while (!(best = best_part(team)))
        if (!team->waiting || !meet_waiters(team))
            return NULL;
    const Op *op = best->op;
    team->depth = best->depth;
    team->mask = (TeamMask){0};
    team->horizon = NO_HORIZON;
    for (unsigned i = team->part_count; i--;) {
        Part *part = &team->parts[i];
        if (part->has_yielded || part->depth != team->depth)
            continue;
        if (part->op == op) {
            mask_add(&team->mask, &part->mask);
            if (i < --team->part_count)
                *part = team->parts[team->part_count];
        } else if (part->op < team->horizon) {
            team->horizon = part->op;
        }
    }
    parts_count_running(team);
    return op;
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

const Op *team_diverge(Team *team, const Op *op, const TeamMask *taken)
{
    bool taken_first = op->target <= 0;
    const Op *later = op + (taken_first ? 1 : op->target);
    mask_remove(&team->mask, taken);
    team->tallies[op->tally].divergent += member_count(taken->members & team->mask.members);
    parts_park(team, later, taken_first ? &team->mask : taken, false);
    if (taken_first)
        team->mask = *taken;
    parts_count_running(team);
    team->horizon = MIN(team->horizon, later);
    return team_go_to(team, op + (taken_first ? op->target : 1));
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
