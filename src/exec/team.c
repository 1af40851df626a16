// Divergence and reconvergence. A team is run as one wide warp, so that an operation is dispatched,
// and an access checked, once for all its members. Its lanes split into parts, and the part that
// is deepest in calls and then earliest in the code runs first. Blocks are laid out so that this
// makes parts meet where their paths join. Each warp thus takes the very path it would take alone.
// A part that waits or spins steps aside for the others, and a team that cannot keep step breaks
// up.
#include "exec/machine.h"

#include "support/bits.h"

#include <string.h>

static Part *find_part(Team *team, const Op *op, uint16_t depth, bool has_yielded)
{
    for (Part *part = team->parts; part < team->parts + team->part_count; part++)
        if (part->op == op && part->depth == depth && part->has_yielded == has_yielded)
            return part;
    return NULL;
}

static void park(Team *team, const Op *op, const TeamMask *mask, uint16_t depth, bool yields)
{
    Part *part = find_part(team, op, depth, yields);
    if (part)
        mask_add(&part->mask, mask);
    else
        team->parts[team->part_count++] = (Part){op, *mask, depth, yields};
}

void team_park(Team *team, const Op *op, const TeamMask *mask)
{
    park(team, op, mask, team->depth, false);
}

void team_park_lanes(Warp *warp, const Op *op, LaneMask lanes, uint16_t depth)
{
    Team *team = warp->team;
    Part *part = find_part(team, op, depth, false);
    if (!part)
        *(part = &team->parts[team->part_count++]) = (Part){op, .depth = depth};
    mask_add_lanes(&part->mask, warp->member, lanes);
}

void team_add_waiter(Warp *warp, const Op *op, uint8_t barrier)
{
    Team *team = warp->team;
    warp->waiters[warp->waiter_count++] = (Waiter){op, warp_running(warp), team->depth, barrier};
    team->waiting |= 1U << warp->member;
    mask_remove_member(&team->mask, warp->member);
    team_count_running(team);
}

void team_remove_waiter(Warp *warp, Waiter *waiter)
{
    *waiter = warp->waiters[--warp->waiter_count];
    if (!warp->waiter_count)
        warp->team->waiting &= ~(1U << warp->member);
}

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
        if (!team->waiting || !plain_meet(team))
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
    team_count_running(team);
    return op;
}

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
    team_park(team, next, &team->mask);
    return team->work < team->pause_at ? team_resume(team) : pause(team, next);
}

const Op *team_yield(Team *team, const Op *next)
{
    park(team, next, &team->mask, team->depth, true);
    return team->work < team->pause_at ? team_resume(team) : pause(team, next);
}

const Op *team_diverge(Team *team, const Op *op, const TeamMask *taken)
{
    bool taken_first = op->target <= 0;
    const Op *later = op + (taken_first ? 1 : op->target);
    mask_remove(&team->mask, taken);
    team->tallies[op->tally].divergent += member_count(taken->members & team->mask.members);
    team_park(team, later, taken_first ? &team->mask : taken);
    if (taken_first)
        team->mask = *taken;
    team_count_running(team);
    team->horizon = MIN(team->horizon, later);
    return team_go_to(team, op + (taken_first ? op->target : 1));
}

static TeamMask only_member(const TeamMask *mask, unsigned member)
{
    TeamMask own = {0};
    mask_add_lanes(&own, member, mask->of[member]);
    return own;
}

// Between turns, gives each live member a team of its own for the rest of the block.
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
                team_park_lanes(warp, part->op, part->mask.of[member], part->depth);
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

HANDLER(team_exit)
{
    count_block(team, op);
    mask_remove(&team->alive, &team->mask);
    return team->alive.members ? team_resume(team) : NULL;
}

// A jump to each of the table's labels follows it.
HANDLER(team_jump_table)
{
    ExecCount *tally = count_block(team, op);
    const Value *index = &op->plain->values[0];
    EACH_MEMBER (member, team->mask.members) {
        Warp *warp = team->warps[member];
        uint32_t first = (uint32_t)value_read(warp, index, first_lane(warp_running(warp)));
        bool splits = false;
        EACH_ACTIVE_LANE (lane, warp_running(warp)) {
            uint32_t choice = (uint32_t)value_read(warp, index, lane);
            if (choice >= op->plain->instruction->operand_count - 1)
                return failure_in_lane(warp, op, lane, EXEC_TRAP,
                                       "a jump past the end of its table");
            team_park_lanes(warp, op + 1 + choice, 1U << lane, team->depth);
            splits |= choice != first;
        }
        tally->divergent += splits;
    }
    return team_resume(team);
}

static const Op *fail_running(Team *team, const Op *op, ExecStatus status, const char *cause)
{
    Warp *warp = team->warps[first_lane(team->mask.members)];
    return failure_in_lane(warp, op, first_lane(warp_running(warp)), status, "%s", cause);
}

HANDLER(team_trap)
{
    return fail_running(team, op, EXEC_TRAP, "the kernel trapped");
}

HANDLER(team_refuse)
{
    return fail_running(team, op, EXEC_UNSUPPORTED, op->plain->refusal);
}

// Unwinds the chain of handlers, which grows the stack unless the compiler makes tail calls.
HANDLER(team_breathe)
{
    (void)team;
    return op + 1;
}

HANDLER(team_run_scalars)
{
    char *cells = team->cells;
    for (const ScalarStep *step = op->steps, *end = step + op->length; step < end; step++) {
        uint64_t a, b, c;
        // A uniform register's first lanes serve as a cell, so these are not all 64-bit objects.
        memcpy(&a, cells + step->a, sizeof a);
        memcpy(&b, cells + step->b, sizeof b);
        memcpy(&c, cells + step->c, sizeof c);
        *(uint64_t *)(cells + step->result) =
            (((a & step->keep) ^ step->sign) - step->sign) * b + c;
    }
    NEXT;
}

HANDLER(team_end_guard)
{
    team->mask = team->unguarded;
    team_count_running(team);
    NEXT;
}

HANDLER(team_fence)
{
    atomic_thread_fence(memory_order_seq_cst);
    NEXT;
}

HANDLER(team_end_prologue)
{
    (void)team, (void)op;
    return NULL;
}
