// The handlers of `bar` and `barrier`, and the counting of the warps that have arrived at each
// barrier.
#include "exec/barrier.h"

#include "exec/events.h"
#include "exec/team.h"

typedef struct BarrierOperands {
    const SlotValue *id, *threads, *vote;
} BarrierOperands;

// bar[.red] [result,] id[, threads][, vote]
bool barrier_names_count(const PtxInstruction *instruction)
{
    return instruction->operand_count > 1 + 2U * instruction->result_count;
}

static BarrierOperands operands_of(const Plain *plain)
{
    const SlotValue *id = plain->values + plain->result_count;
    return (BarrierOperands){id, barrier_names_count(plain->instruction) ? id + 1 : NULL,
                             plain->result_count ? plain->values + plain->value_count - 1 : NULL};
}

static uint64_t reduced(const Barrier *barrier, const PtxInstruction *instruction)
{
    if (ptx_has(instruction, PTX_MOD_POPC))
        return barrier->ayes;
    return ptx_has(instruction, PTX_MOD_AND) ? barrier->ayes == barrier->voters : barrier->ayes > 0;
}

static void deliver_votes(const Block *block, const Barrier *barrier)
{
    uint32_t team_size = block->teams[0]->worker->run->team_size;
    EACH_ACTIVE_LANE (index, barrier->waiting) {
        Warp *warp = block->teams[index / team_size]->warps[index % team_size];
        EACH_WAITER (waiter, warp) {
            const Plain *plain = waiter->op->plain;
            EACH_ACTIVE_LANE (lane, plain->result_count ? waiter->mask : 0)
                value_write(warp, &plain->values[0], lane, reduced(barrier, plain->instruction));
        }
    }
}

static void release_if_complete(Block *block, unsigned id)
{
    Barrier *barrier = &block->barriers[id];
    if (barrier->arrived <
        MIN(barrier->expected ? barrier->expected : UINT32_MAX, block->live_warps))
        return;
    if (barrier->reported)
        events_barrier_release(block, id);
    if (barrier->voters)
        deliver_votes(block, barrier);
    if (barrier->waiting)
        barrier->tally->idle += stint_idle(barrier->stint, lane_count(barrier->waiting));
    block->held &= ~barrier->waiting;
    block->busy_barriers &= ~(1U << id);
    *barrier = (Barrier){0};
}

static void arrive(Block *block, unsigned id, unsigned warps)
{
    block->busy_barriers |= 1U << id;
    block->barriers[id].arrived += warps;
    release_if_complete(block, id);
}

static void arrive_and_wait(Team *team, uint32_t members, Stint stint, const Op *op, unsigned id)
{
    Block *block = team->block;
    Barrier *barrier = &block->barriers[id];
    barrier->stint.total += stint.total;
    barrier->stint.longest = MAX(barrier->stint.longest, stint.longest);
    barrier->tally = &team->tallies[op->tally];
    barrier->waiting |= members << team->identity.first;
    block->held |= members << team->identity.first;
    if (team->wanted & WANTS_BARRIERS)
        EACH_MEMBER (member, members)
            events_barrier_arrive(team->warps[member], op, id, team->alive.of[member]);
    arrive(block, id, member_count(members));
}

void barrier_release_finished(Block *block)
{
    EACH_ACTIVE_LANE (id, block->busy_barriers)
        release_if_complete(block, id);
}

void barrier_count_arrivals(Team *team)
{
    EACH_MEMBER (member, team->waiting & ~team->arrived) {
        Warp *warp = team->warps[member];
        const Waiter *first = warp->waiters;
        LaneMask present = 0;
        EACH_WAITER (waiter, warp)
            present |= waiter->barrier == first->barrier ? waiter->mask : 0;
        if (first->barrier == NO_BARRIER || present != warp_alive(warp))
            continue;
        team->arrived |= 1U << member;
        arrive_and_wait(team, 1U << member, barrier_end_stint(team, 1U << member), first->op,
                        first->barrier);
    }
}

void barrier_wake_released(Team *team)
{
    uint32_t held = team->block->held >> team->identity.first;
    EACH_MEMBER (member, team->arrived & ~held) {
        Warp *warp = team->warps[member];
        EACH_WAITER (waiter, warp)
            parts_wake(warp, waiter);
    }
    team->arrived &= held;
}

// Takes the lanes' count of threads and their votes. Returns the number of the barrier they name.
static unsigned enter(Warp *warp, const BarrierOperands *operands, LaneMask mask)
{
    unsigned id = value_read(warp, operands->id, first_lane(mask)) % BARRIERS;
    Barrier *barrier = &warp->team->block->barriers[id];
    if (operands->threads)
        barrier->expected = (uint32_t)divide_up(
            (uint32_t)value_read(warp, operands->threads, first_lane(mask)), WARP_SIZE);
    if (operands->vote)
        EACH_ACTIVE_LANE (lane, mask) {
            barrier->voters++;
            barrier->ayes += value_read(warp, operands->vote, lane) & 1;
        }
    return id;
}

HANDLER(barrier_wait)
{
    count_block(team, op);
    BarrierOperands operands = operands_of(op->plain);
    EACH_MEMBER (member, team->mask.members) {
        Warp *warp = team->warps[member];
        parts_add_waiter(warp, op, (uint8_t)enter(warp, &operands, warp_running(warp)));
    }
    return team_resume(team);
}

const Op *barrier_wait_as_one(Team *team, const Op *op, Stint stint)
{
    arrive_and_wait(team, team->mask.members, stint, op, op->slots[0]);
    if (team->block->live_warps == team->running_warps) {
        team->block->turns++;
        return op + 1;
    }
    parts_park(team, op + 1, &team->mask, false);
    return NULL;
}

static bool run_arrive(SemanticCall *call)
{
    Warp *warp = call->warp;
    const Op *op = warp->worker->op;
    BarrierOperands operands = operands_of(op->plain);
    unsigned id = enter(warp, &operands, call->mask);
    if (warp->team->wanted & WANTS_BARRIERS)
        events_barrier_arrive(warp, op, id, call->mask);
    arrive(warp->team->block, id, 1);
    return true;
}

static bool run_warp_sync(SemanticCall *call)
{
    (void)call; // waiting for the members is all it does
    return true;
}

bool barrier_choose(const PtxInstruction *instruction, Semantic *semantic)
{
    if (ptx_has(instruction, PTX_MOD_WARP))
        *semantic = (Semantic){run_warp_sync, .waits = SEMANTIC_MEMBERS};
    else if (ptx_has(instruction, PTX_MOD_ARRIVE))
        *semantic = (Semantic){run_arrive, .waits = SEMANTIC_WHOLE_WARP};
    return semantic->run != NULL;
}
