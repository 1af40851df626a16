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

#define NO_HORIZON ((const Op *)UINTPTR_MAX)

// Makes the next of the parked parts the running one. The lanes that ran before must have been
// parked, be waiting, or have exited.
const Op *team_resume(Team *team);
// Parks the running part at `next`, and resumes the next part, which may be the same one.
const Op *team_give_way(Team *team, const Op *next);
// Like team_give_way, but the part sits out the rest of the team's turn.
const Op *team_yield(Team *team, const Op *next);
// Between turns, lets the parts that have yielded run again.
void team_recall_yielded(Team *team);
// Between turns, gives each live member a team of its own for the rest of the block.
void team_break_up(Team *team);

// The rest is inline, so that the vector handlers have it in their own instruction set.

// Drops the next part, whose lanes are now running, and finds the new horizon.
INLINE void team_settle(Team *team)
{
    team->part_count--;
    const Part *next = parts_next(team);
    team->horizon = next && next->depth == team->depth ? next->op : NO_HORIZON;
    parts_count_running(team);
}

// Jumps, and joins any part that waits at `next`. Gives way if one waits before that, or the team
// has run for long enough.
INLINE const Op *team_go_to(Team *team, const Op *next)
{
    if (__builtin_expect(next > team->horizon || team->work >= team->pause_at, 0))
        return team_give_way(team, next);
    if (next == team->horizon) {
        mask_add(&team->mask, &team->parts[team->part_count - 1].mask);
        team_settle(team);
    }
    return next;
}

// Splits the running part at the branch `op`, which some of its lanes take.
INLINE const Op *team_diverge(Team *team, const Op *op, const TeamMask *taken)
{
    TeamMask rest = team->mask;
    mask_remove(&rest, taken);
    team->tallies[op->tally].divergent += member_count(taken->members & rest.members);
    const Op *first = op + 1, *later = op + op->target;
    if (op->target > 0) {
        parts_park(team, later, taken, false);
        team->mask = rest;
    } else {
        first = later, later = op + 1;
        parts_park(team, later, &rest, false);
        team->mask = *taken;
    }
    parts_count_running(team);
    team->horizon = MIN(team->horizon, later);
    return team_go_to(team, first);
}

// Counts the basic block that a control operation ends.
INLINE ExecCount *count_block(Team *team, const Op *op)
{
    ExecCount *tally = &team->tallies[op->tally];
    uint32_t length = op->length;
    tally->warps += team->running_warps;
    tally->lanes += team->mask.count;
    team->work += length;
#ifdef __AVX512F__
    __m512i *work = (__m512i *)team->identity.work;
    *work = _mm512_mask_add_epi64(*work, team->mask.members, *work, _mm512_set1_epi64(length));
#else
    for (unsigned member = 0; member < TEAM_SIZE; member++)
        team->identity.work[member] += length & -(uint32_t)(team->mask.of[member] != 0);
#endif
    return tally;
}
