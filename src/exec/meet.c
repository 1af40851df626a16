// Holds lanes at a .sync instruction until the others that it names have come. Lanes in different
// branches meet if they wait at instructions of the same name: each gives its own operands, the
// Semantic runs once, and each gets its own results.
#include "exec/meet.h"

#include "exec/events.h"
#include "exec/parts.h"
#include "exec/rows.h"
#include "support/text.h"

static LaneMask awaited_lanes(Warp *warp, const Plain *plain, LaneMask mask)
{
    if (plain->semantic.waits == SEMANTIC_WHOLE_WARP)
        return warp_alive(warp);
    const SlotValue *members = &plain->values[plain->result_count + plain->semantic.members];
    LaneMask awaited = 0;
    EACH_ACTIVE_LANE (lane, mask)
        awaited |= (LaneMask)value_read(warp, members, lane);
    return awaited & warp_alive(warp);
}

bool meet_must_wait(Warp *warp, const Op *op)
{
    Team *team = warp->team;
    if (warp_running(warp) == warp_alive(warp) || op->plain->instruction->guard)
        return false;
    for (unsigned i = warp->waiter_count; i--;) {
        Waiter *waiter = &warp->waiters[i];
        if (waiter->op == op && waiter->depth == team->depth) {
            mask_add_lanes(&team->mask, warp->member, waiter->mask);
            parts_count_running(team);
            parts_remove_waiter(warp, waiter);
        }
    }
    if (!(awaited_lanes(warp, op->plain, warp_running(warp)) & ~warp_running(warp)))
        return false;
    parts_add_waiter(warp, op, NO_BARRIER);
    return true;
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
    rows_gather(warp, leader.op->plain, ALL_LANES);
    EACH_WAITER (waiter, warp)
        if (can_meet(&leader, waiter)) {
            rows_gather(warp, waiter->op->plain, waiter->mask);
            present |= waiter->mask;
        }
    if (warp->team->wanted & WANTS_WARP_SYNCS)
        events_warp_sync_in_rows(warp, leader.op, present);
    if (!rows_run(warp, leader.op, present))
        return false;
    EACH_WAITER (waiter, warp)
        if (can_meet(&leader, waiter)) {
            rows_scatter(warp, waiter->op->plain, waiter->mask);
            parts_wake(warp, waiter);
        }
    return true;
}

// Runs one meeting, if any is complete. Where members can never come, CUDA leaves the result
// undefined, and the lanes present go ahead.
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

bool meet_waiters(Team *team)
{
    bool met = false, some_spin = team->part_count > 0;
    EACH_MEMBER (member, team->waiting)
        met |= !team->worker->failed && meet_in_warp(team->warps[member], some_spin);
    return met && !team->worker->failed;
}
