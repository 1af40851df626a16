// Divergence and reconvergence. A warp's lanes split into parts, and the part that is deepest in
// calls and then earliest in the code runs first. Blocks are laid out so that this makes parts
// meet where their paths join. A part that waits or spins steps aside for the others.
#include "exec/machine.h"

#include "support/bits.h"

#include <string.h>

enum {
    // A compare-and-swap loop may take a turn for each lane; past that, the loop is waiting.
    SPINS_BEFORE_YIELD = 2 * WARP_SIZE,
    SPINS_BETWEEN_YIELDS = 4,
};

void warp_park(Warp *warp, const Op *op, LaneMask mask, PartState state)
{
    Part *part = warp->parts, *end = part + warp->part_count;
    for (; part < end && state != PART_AT_BARRIER; part++)
        if (part->op == op && part->depth == warp->depth && part->state == state) {
            part->mask |= mask;
            return;
        }
    *end = (Part){op, mask, warp->depth, (uint8_t)state};
    warp->part_count++;
}

static const Part *best_ready_part(const Warp *warp)
{
    const Part *best = NULL;
    for (const Part *part = warp->parts; part < warp->parts + warp->part_count; part++)
        if (part->state == PART_READY && (!best || part->depth > best->depth ||
                                          (part->depth == best->depth && part->op < best->op)))
            best = part;
    return best;
}

const Op *warp_resume(Warp *warp)
{
    const Part *best;
    while (!(best = best_ready_part(warp)))
        if (!warp->part_count || !plain_meet(warp))
            return NULL;
    const Op *op = best->op;
    warp->depth = best->depth;
    warp->mask = 0;
    warp->horizon = NO_HORIZON;
    for (unsigned i = warp->part_count; i--;) {
        Part *part = &warp->parts[i];
        if (part->state != PART_READY || part->depth != warp->depth)
            continue;
        if (part->op == op) {
            warp->mask |= part->mask;
            *part = warp->parts[--warp->part_count];
        } else if (part->op < warp->horizon) {
            warp->horizon = part->op;
        }
    }
    return op;
}

const Op *warp_give_way(Warp *warp, const Op *next)
{
    warp_park(warp, next, warp->mask, PART_READY);
    if (warp->identity.work < warp->pause_at)
        return warp_resume(warp);
    uint64_t limit = warp->worker->run->launch->warp_work_limit;
    if (limit && warp->identity.work >= limit)
        return warp_fail(warp, next, first_lane(warp->mask), EXEC_STOPPED,
                         "a warp was still running after %llu instructions",
                         (unsigned long long)limit);
    warp->pause_at = warp->identity.work + WORK_BETWEEN_PAUSES;
    if (limit)
        warp->pause_at = MIN(warp->pause_at, limit);
    return NULL;
}

const Op *warp_diverge(Warp *warp, const Op *op, LaneMask taken)
{
    bool taken_first = op->target <= 0;
    const Op *later = op + (taken_first ? 1 : op->target);
    LaneMask waiting = taken_first ? warp->mask & ~taken : taken;
    warp_park(warp, later, waiting, PART_READY);
    warp->mask &= ~waiting;
    warp->horizon = MIN(warp->horizon, later);
    return warp_go_to(warp, op + (taken_first ? op->target : 1));
}

const Op *warp_fail(Warp *warp, const Op *op, unsigned lane, ExecStatus status, const char *format,
                    ...)
{
    Run *run = warp->worker->run;
    char cause[sizeof run->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    Dim3 block = warp->block->position;
    Dim3 thread = dim3_position(run->launch->block, warp->identity.index * WARP_SIZE + lane);
    warp->worker->failed = true;
    pthread_mutex_lock(&run->lock);
    // The lowest block's failure is the one told, whichever worker came first.
    if (warp->identity.block < run->failed_block) {
        run->failed_block = warp->identity.block;
        *run->result = (ExecResult){status, op->listed, block, thread, run->result->blocks_done};
        if (status == EXEC_UNSUPPORTED)
            error_set(run->error, "%s", cause);
        else
            error_set_program(run->error, "%s, in thread (%u, %u, %u) of block (%u, %u, %u)", cause,
                              thread.x, thread.y, thread.z, block.x, block.y, block.z);
    }
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

HANDLER(warp_exit)
{
    count_block(warp, op, mask);
    warp->alive &= ~mask;
    return warp->alive ? warp_resume(warp) : NULL;
}

// A jump to each of the table's labels follows it.
HANDLER(warp_jump_table)
{
    count_block(warp, op, mask);
    const Plain *plain = op->plain;
    uint8_t parts_before = warp->part_count;
    EACH_ACTIVE_LANE (lane, mask) {
        uint64_t choice = (uint32_t)value_read(warp, &plain->values[0], lane);
        if (choice >= plain->instruction->operand_count - 1)
            return warp_fail(warp, op, lane, EXEC_TRAP, "a jump past the end of its table");
        warp_park(warp, op + 1 + choice, 1U << lane, PART_READY);
    }
    warp->tallies[op->tally].divergent += warp->part_count > parts_before + 1;
    return warp_resume(warp);
}

HANDLER(warp_enter_spin)
{
    warp->spins[op->slots[0]] = 0;
    NEXT;
}

HANDLER(warp_spin)
{
    uint32_t spins = ++warp->spins[op->slots[0]];
    if (spins < SPINS_BEFORE_YIELD || spins % SPINS_BETWEEN_YIELDS)
        return warp_go_to(warp, op + op->target);
    warp->block->stalls++;
    warp_park(warp, op + op->target, mask, PART_YIELDED);
    return warp_resume(warp);
}

HANDLER(warp_trap)
{
    return warp_fail(warp, op, first_lane(mask), EXEC_TRAP, "the kernel trapped");
}

HANDLER(warp_refuse)
{
    return warp_fail(warp, op, first_lane(mask), EXEC_UNSUPPORTED, "%s", op->plain->refusal);
}

// Unwinds the chain of handlers, which grows the stack unless the compiler makes tail calls.
HANDLER(warp_breathe)
{
    (void)warp, (void)mask;
    return op + 1;
}

HANDLER(warp_run_scalars)
{
    for (const ScalarStep *step = op->steps, *end = step + op->length; step < end; step++) {
        uint64_t a, b, c;
        // A uniform register's first lanes serve as a cell, so these are not all 64-bit objects.
        memcpy(&a, cell(warp, step->a), sizeof a);
        memcpy(&b, cell(warp, step->b), sizeof b);
        memcpy(&c, cell(warp, step->c), sizeof c);
        *cell(warp, step->result) = (((a & step->keep) ^ step->sign) - step->sign) * b + c;
    }
    NEXT;
}

HANDLER(warp_end_guard)
{
    mask = warp->mask;
    NEXT;
}

HANDLER(warp_fence)
{
    atomic_thread_fence(memory_order_seq_cst);
    NEXT;
}

HANDLER(warp_end_prologue)
{
    (void)warp, (void)op, (void)mask;
    return NULL;
}
