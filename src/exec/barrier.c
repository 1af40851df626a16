// A block's barriers. As on the hardware they count warps: a warp arrives once all its lanes that
// have not exited are waiting, in whichever branch, and a warp that exits is no longer expected.
#include "exec/machine.h"

#include "support/bits.h"

typedef struct BarrierOperands {
    const Value *id, *threads, *vote;
} BarrierOperands;

// bar[.red] [result,] id[, threads][, vote]
static BarrierOperands operands_of(const Plain *plain)
{
    const Value *id = plain->values + plain->result_count;
    bool votes = plain->result_count > 0;
    unsigned sources = plain->value_count - plain->result_count;
    return (BarrierOperands){id, sources > 1U + votes ? id + 1 : NULL,
                             votes ? id + sources - 1 : NULL};
}

static uint64_t reduced(const Barrier *barrier, const PtxInstruction *instruction)
{
    if (ptx_has(instruction, PTX_MOD_POPC))
        return barrier->ayes;
    return ptx_has(instruction, PTX_MOD_AND) ? barrier->ayes == barrier->voters : barrier->ayes > 0;
}

static void deliver_votes(const Block *block, const Barrier *barrier)
{
    EACH_ACTIVE_LANE (index, barrier->waiting) {
        Warp *warp = block->warps[index];
        for (const Part *part = warp->parts; part < warp->parts + warp->part_count; part++) {
            const Plain *plain = part->op[-1].plain;
            if (plain->result_count)
                EACH_ACTIVE_LANE (lane, part->mask)
                    value_write(warp, &plain->values[0], lane,
                                reduced(barrier, plain->instruction));
        }
    }
}

static void release_if_complete(Block *block, unsigned id)
{
    Barrier *barrier = &block->barriers[id];
    if (barrier->arrived <
        MIN(barrier->expected ? barrier->expected : UINT32_MAX, block->live_warps))
        return;
    if (barrier->voters)
        deliver_votes(block, barrier);
    if (barrier->waiting)
        barrier->tally->idle += barrier->longest * lane_count(barrier->waiting) - barrier->work;
    block->runnable |= barrier->waiting;
    block->busy_barriers &= ~(1U << id);
    *barrier = (Barrier){0};
}

static inline void arrive(Block *block, unsigned id)
{
    Barrier *barrier = &block->barriers[id];
    block->busy_barriers |= 1U << id;
    if (++barrier->arrived >= block->live_warps || barrier->expected)
        release_if_complete(block, id);
}

// The warp's parts are already set to go on; it just gets no turn until the barrier is complete.
static inline void arrive_and_wait(Warp *warp, const Op *op, unsigned id)
{
    Block *block = warp->block;
    Barrier *barrier = &block->barriers[id];
    uint64_t work = warp->identity.work - warp->work_at_barrier;
    warp->work_at_barrier = warp->identity.work;
    barrier->longest = MAX(barrier->longest, work);
    barrier->work += work;
    barrier->tally = &warp->tallies[op->tally];
    barrier->waiting |= 1U << warp->identity.index;
    block->runnable &= ~(1U << warp->identity.index);
    arrive(block, id);
}

void barrier_release_finished(Block *block)
{
    EACH_ACTIVE_LANE (id, block->busy_barriers)
        release_if_complete(block, id);
}

void barrier_check_arrival(Warp *warp)
{
    for (unsigned i = 0; i < warp->part_count; i++)
        if (warp->parts[i].state != PART_AT_BARRIER ||
            warp->parts[i].barrier != warp->parts[0].barrier)
            return;
    for (Part *part = warp->parts; part < warp->parts + warp->part_count; part++) {
        part->op++;
        part->state = PART_READY;
    }
    arrive_and_wait(warp, warp->parts[0].op - 1, warp->parts[0].barrier);
}

static unsigned enter(Warp *warp, const BarrierOperands *operands, LaneMask mask)
{
    unsigned id = value_read(warp, operands->id, first_lane(mask)) % BARRIERS;
    Barrier *barrier = &warp->block->barriers[id];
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
    count_block(warp, op, mask);
    BarrierOperands operands = operands_of(op->plain);
    unsigned id = enter(warp, &operands, mask);
    warp->parts[warp->part_count++] = (Part){op, mask, warp->depth, PART_AT_BARRIER, (uint8_t)id};
    return warp->part_count > 1 ? warp_resume(warp) : NULL;
}

// __syncthreads, whose barrier is in its first slot.
HANDLER(barrier_wait_for_all)
{
    if (mask != warp->alive)
        return barrier_wait(warp, op, mask);
    count_block(warp, op, mask);
    warp->parts[0] = (Part){op + 1, mask, warp->depth, PART_READY, (uint8_t)op->slots[0]};
    warp->part_count = 1;
    arrive_and_wait(warp, op, op->slots[0]);
    return NULL;
}

static bool run_arrive(SemanticCall *call)
{
    Warp *warp = call->warp;
    BarrierOperands operands = operands_of(warp->worker->op->plain);
    arrive(warp->block, enter(warp, &operands, call->mask));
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
