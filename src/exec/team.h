// Divergence and reconvergence: which of a team's lanes run next.
//
// A team is run as one wide warp, so that an operation is dispatched, and an access checked, once
// for all its members. Its lanes split into parts, and the part that is deepest in calls and then
// earliest in the code runs first. Blocks are laid out so that this makes parts meet where their
// paths join. Each warp thus takes the very path it would take alone. A part that waits or spins
// steps aside for the others, and a team that cannot keep step breaks up.
//
// A function that returns an operation returns what a handler should: null ends the team's turn.
#pragma once

#include "exec/parts.h"

// Makes the best of the parked parts the running one. The lanes that ran before must have been
// parked, be waiting, or have exited.
const Op *team_resume(Team *team);
// Parks the running part at `next`, and resumes the best part, which may be the same one.
const Op *team_give_way(Team *team, const Op *next);
// Like team_give_way, but the part sits out the rest of the team's turn.
const Op *team_yield(Team *team, const Op *next);
// Splits the running part at the branch `op`, which some of its lanes take.
const Op *team_diverge(Team *team, const Op *op, const TeamMask *taken);
// Between turns, gives each live member a team of its own for the rest of the block.
void team_break_up(Team *team);

// Jumps, unless another part waits at or before `next`, or the team has run for long enough.
static inline const Op *team_go_to(Team *team, const Op *next)
{
    if (__builtin_expect(next >= team->horizon || team->work >= team->pause_at, 0))
        return team_give_way(team, next);
    return next;
}

// Counts the basic block that a control operation ends.
static inline ExecCount *count_block(Team *team, const Op *op)
{
    ExecCount *tally = &team->tallies[op->tally];
    uint32_t length = op->length;
    tally->warps += team->running_warps;
    tally->lanes += team->mask.count;
    team->work += length;
    for (unsigned member = 0; member < TEAM_SIZE; member++)
        team->identity.work[member] += length & -(uint32_t)(team->mask.of[member] != 0);
    return tally;
}
