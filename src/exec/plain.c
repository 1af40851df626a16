// Runs any instruction through its Semantic: gather the operands, call it, write the results back.
// Also where lanes wait for each other, even in different branches, as *.sync requires.
#include "exec/machine.h"

#include <string.h>

static void gather(Warp *warp, const Plain *plain, LaneMask mask)
{
    for (unsigned i = plain->result_count; i < plain->value_count; i++) {
        Value value = plain->values[i];
        uint64_t *restrict row = warp->worker->rows[i];
        if (mask != ALL_LANES)
            EACH_ACTIVE_LANE (lane, mask)
                row[lane] = value_read(warp, &value, lane);
        else if (value.is_wide)
            EACH_LANE (lane)
                row[lane] =
                    ((wide(warp, value.slot)[lane] ^ value.flip) + value.offset) & value.keep;
        else
            EACH_LANE (lane)
                row[lane] =
                    ((narrow(warp, value.slot)[lane] ^ value.flip) + value.offset) & value.keep;
    }
}

static void scatter(Warp *warp, const Plain *plain, LaneMask mask)
{
    for (unsigned i = 0; i < plain->result_count; i++) {
        Value value = plain->values[i];
        const uint64_t *row = warp->worker->rows[i];
        EACH_ACTIVE_LANE (lane, mask)
            value_write(warp, &value, lane, row[lane]);
    }
}

static bool call_semantic(Warp *warp, const Op *op, LaneMask mask)
{
    const Plain *plain = op->plain;
    LaneRow *rows = warp->worker->rows;
    SemanticCall call = {plain->instruction,
                         plain->semantic.form,
                         mask,
                         (const LaneRow *)rows + plain->result_count,
                         rows,
                         &warp->carry,
                         warp};
    warp->worker->op = op;
    return plain->semantic.run(&call);
}

static LaneMask awaited_lanes(Warp *warp, const Plain *plain, LaneMask mask)
{
    if (plain->semantic.waits == SEMANTIC_WHOLE_WARP)
        return warp_alive(warp);
    const Value *members = &plain->values[plain->result_count + plain->semantic.members];
    LaneMask awaited = 0;
    EACH_ACTIVE_LANE (lane, mask)
        awaited |= (LaneMask)value_read(warp, members, lane);
    return awaited & warp_alive(warp);
}

// Lanes that already wait here join the running ones. If any are still missing, all wait.
static bool must_wait(Warp *warp, const Op *op)
{
    Team *team = warp->team;
    if (warp_running(warp) == warp_alive(warp) || op->plain->instruction->guard)
        return false;
    for (unsigned i = warp->waiter_count; i--;) {
        Waiter *waiter = &warp->waiters[i];
        if (waiter->op == op && waiter->depth == team->depth) {
            mask_add_lanes(&team->mask, warp->member, waiter->mask);
            team_count_running(team);
            team_remove_waiter(warp, waiter);
        }
    }
    if (!(awaited_lanes(warp, op->plain, warp_running(warp)) & ~warp_running(warp)))
        return false;
    team_add_waiter(warp, op, NO_BARRIER);
    return true;
}

const Op *plain_run_members(Team *team, const Op *op, uint32_t members)
{
    const Plain *plain = op->plain;
    EACH_MEMBER (member, members) {
        Warp *warp = team->warps[member];
        if (plain->semantic.waits != SEMANTIC_ALONE && must_wait(warp, op))
            continue;
        gather(warp, plain, ALL_LANES);
        if (!call_semantic(warp, op, warp_running(warp)))
            return NULL;
        scatter(warp, plain, warp_running(warp));
    }
    if (!team->mask.members)
        return team_resume(team);
    NEXT;
}

HANDLER(plain_run)
{
    return plain_run_members(team, op, team->mask.members);
}

static bool can_meet(const Waiter *a, const Waiter *b)
{
    const Plain *first = a->op->plain, *second = b->op->plain;
    return b->barrier == NO_BARRIER && first->value_count == second->value_count &&
           first->result_count == second->result_count &&
           text_equal(first->instruction->mnemonic, second->instruction->mnemonic);
}

static bool has_all_members(Warp *warp, const Waiter *leader)
{
    LaneMask present = 0, awaited = 0;
    EACH_WAITER (waiter, warp)
        if (can_meet(leader, waiter)) {
            present |= waiter->mask;
            awaited |= awaited_lanes(warp, waiter->op->plain, waiter->mask);
        }
    return !(awaited & ~present);
}

static bool run_together(Warp *warp, Waiter leader)
{
    LaneMask present = 0;
    gather(warp, leader.op->plain, ALL_LANES);
    EACH_WAITER (waiter, warp)
        if (can_meet(&leader, waiter)) {
            gather(warp, waiter->op->plain, waiter->mask);
            present |= waiter->mask;
        }
    if (!call_semantic(warp, leader.op, present))
        return false;
    EACH_WAITER (waiter, warp)
        if (can_meet(&leader, waiter)) {
            scatter(warp, waiter->op->plain, waiter->mask);
            team_park_lanes(warp, waiter->op + 1, waiter->mask, waiter->depth);
            team_remove_waiter(warp, waiter);
        }
    return true;
}

// If members are missing and can never come, the result is undefined in CUDA; the lanes present go
// ahead.
static bool meet_in_warp(Warp *warp, bool more_may_come)
{
    const Waiter *stranded = NULL;
    for (const Waiter *waiter = warp->waiters; waiter < warp->waiters + warp->waiter_count;
         waiter++) {
        if (waiter->barrier != NO_BARRIER)
            continue;
        if (has_all_members(warp, waiter))
            return run_together(warp, *waiter);
        stranded = waiter;
    }
    return stranded && !more_may_come && run_together(warp, *stranded);
}

// With no part ready, lets the lanes of a warp that wait at like instructions run them as one.
bool plain_meet(Team *team)
{
    bool met = false, some_spin = team->part_count > 0;
    EACH_MEMBER (member, team->waiting)
        met |= !team->worker->failed && meet_in_warp(team->warps[member], some_spin);
    return met && !team->worker->failed;
}

void semantic_print(SemanticCall *call, const char *text, size_t size)
{
    enum { MOST_HELD = 1 << 18 }; // past that, order gives way to bounded memory
    const Team *team = call->warp->team;
    Run *run = team->worker->run;
    if (!run->launch->output)
        return;
    pthread_mutex_lock(&run->lock);
    ARRAY_PUSH(&run->arena, &run->printed,
               (Printed){{team->identity.block, team->block->turns, call->warp->member,
                          run->printed.count},
                         arena_copy(&run->arena, text, size),
                         size});
    if (run->printed.count == MOST_HELD)
        run_flush_printed(run);
    pthread_mutex_unlock(&run->lock);
}

Memory *semantic_memory(const SemanticCall *call)
{
    return call->warp->worker->run->kernel->memory;
}
