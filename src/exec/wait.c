// The handlers that tell a polling loop's work from its waiting. Here a "turn" is one time round a
// polling loop. A kernel with such a loop keeps its warps apart, so each team in one is a single
// warp.
#include "exec/wait.h"

#include "exec/events.h"
#include "exec/isa/isa.h"
#include "exec/team.h"

enum {
    // A compare-and-swap loop may take a turn for each lane; past that, the loop is waiting.
    SPINS_BEFORE_YIELD = 2 * WARP_SIZE,
    SPINS_BETWEEN_YIELDS = 4,
    IDLE_TURNS_BEFORE_YIELD = 2,
};

static void end_quiet(Team *team)
{
    Quiet *quiet = &team->quiet;
    if (!quiet->is_on)
        return;
    quiet->is_on = false;
    uint64_t work = team->work - quiet->since;
    team->uncounted_work += work;
    team->identity.work[0] -= work;
    team->work_at_barrier[0] = MIN(team->work_at_barrier[0], team->identity.work[0]);
    team->tallies = team->worker->tallies;
    team->watch = team->block->watch;
}

uint64_t wait_counted_work(const Block *block)
{
    uint64_t work = 0;
    for (Team *const *team = block->teams; team < block->teams + block->team_count; team++)
        work +=
            ((*team)->quiet.is_on ? (*team)->quiet.since : (*team)->work) - (*team)->uncounted_work;
    return work;
}

HANDLER(wait_leave_loop)
{
    end_quiet(team);
    team->idle_turns = 0;
    NEXT;
}

HANDLER(wait_enter_loop)
{
    team->spins[op->slots[SPIN_COUNTER]] = 0;
    team->cycle = (Cycle){0};
    return wait_leave_loop(team, op);
}

static void note_work(Team *team)
{
    end_quiet(team);
    team->idle_turns = -1;
}

HANDLER(wait_note_work)
{
    note_work(team);
    NEXT;
}

void semantic_note_change(SemanticCall *call)
{
    note_work(call->warp->team);
}

HANDLER(wait_begin_turn)
{
    if (team->idle_turns > 0 && !team->quiet.is_on) {
        team->quiet = (Quiet){team->work, true};
        team->tallies = team->worker->unread_tallies;
        team->watch = events_quiet_watch(team);
    }
    NEXT;
}

HANDLER(wait_watch_state)
{
    Cycle *cycle = &team->cycle;
    if (team->idle_turns < 0) {
        *cycle = (Cycle){0};
        NEXT;
    }
    uint64_t state = op->listed + team->worker->run->kernel->set->hash_registers(team, op->plain);
    uint64_t previous = cycle->previous;
    cycle->previous = state;
    cycle->since_mark++;
    // A barrier would break a longer cycle into rounds, and those would look like a deadlock.
    if (state == previous || (state == cycle->mark && !op->slots[SPIN_HAS_BARRIER])) {
        *cycle = (Cycle){state, state, .period = state == previous ? 1 : cycle->since_mark};
        NEXT;
    }
    if (cycle->since_mark < cycle->period) {
        end_quiet(team);
        return team_go_to(team, op + op->target);
    }
    if (cycle->since_mark > cycle->patience)
        *cycle = (Cycle){state, state, .patience = cycle->since_mark + cycle->patience};
    note_work(team);
    NEXT;
}

HANDLER(wait_end_turn)
{
    end_quiet(team);
    uint32_t spins = ++team->spins[op->slots[SPIN_COUNTER]];
    team->idle_turns += team->idle_turns < IDLE_TURNS_BEFORE_YIELD;
    // Warps that draw on one queue share it out, as they do when all run at once.
    bool gives_turn = op->slots[SPIN_TAKES_TURNS] && team->idle_turns <= 0 &&
                      team->mask.count == team->alive.count;
    if (!gives_turn && team->idle_turns < IDLE_TURNS_BEFORE_YIELD &&
        (spins < SPINS_BEFORE_YIELD || spins % SPINS_BETWEEN_YIELDS))
        return team_go_to(team, op + op->target);
    Stall *stall = &team->block->stall;
    if (!stall->op) {
        stall->op = op;
        stall->warp = team->warps[0];
        stall->lane = first_lane(team->mask.of[0]);
    }
    stall->may_time_out |= op->slots[SPIN_MAY_TIME_OUT];
    stall->gives_turns |= gives_turn;
    team->block->stalls++;
    return team_yield(team, op + op->target);
}

HANDLER(wait_until_due)
{
    if (!team->block->ahead.is_on)
        NEXT;
    team->block->suspension.op = op + 1;
    return NULL;
}

// A fence or a wait is a round trip to memory. Warps make theirs at the same time, so a block is
// held up by as many as its busiest warp makes. Returns whether this one adds to those.
static bool delays_block(Team *team)
{
    if (team->quiet.is_on || ++team->round_trips <= team->block->round_trips)
        return false;
    team->block->round_trips++;
    return true;
}

HANDLER(wait_count_fence)
{
    team->tallies[op->tally].fences += delays_block(team);
    NEXT;
}

HANDLER(wait_count_wait)
{
    team->tallies[op->tally].waits += delays_block(team);
    NEXT;
}
