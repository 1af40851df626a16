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
        return warp->alive;
    const Value *members = &plain->values[plain->result_count + plain->semantic.members];
    LaneMask awaited = 0;
    EACH_ACTIVE_LANE (lane, mask)
        awaited |= (LaneMask)value_read(warp, members, lane);
    return awaited & warp->alive;
}

static LaneMask join_waiting_lanes(Warp *warp, const Op *op)
{
    for (unsigned i = warp->part_count; i--;) {
        Part *part = &warp->parts[i];
        if (part->state == PART_AT_SYNC && part->op == op && part->depth == warp->depth) {
            warp->mask |= part->mask;
            *part = warp->parts[--warp->part_count];
        }
    }
    return warp->mask;
}

HANDLER(plain_run)
{
    const Plain *plain = op->plain;
    if (plain->semantic.waits != SEMANTIC_ALONE && mask != warp->alive &&
        !plain->instruction->guard) {
        mask = join_waiting_lanes(warp, op);
        if (awaited_lanes(warp, plain, mask) & ~mask) {
            warp_park(warp, op, mask, PART_AT_SYNC);
            return warp_resume(warp);
        }
    }
    gather(warp, plain, ALL_LANES);
    if (!call_semantic(warp, op, mask))
        return NULL;
    scatter(warp, plain, mask);
    NEXT;
}

static bool can_meet(const Part *a, const Part *b)
{
    const Plain *first = a->op->plain, *second = b->op->plain;
    return b->state == PART_AT_SYNC && first->value_count == second->value_count &&
           first->result_count == second->result_count &&
           text_equal(first->instruction->mnemonic, second->instruction->mnemonic);
}

static bool has_all_members(Warp *warp, const Part *leader)
{
    LaneMask present = 0, awaited = 0;
    for (const Part *part = warp->parts; part < warp->parts + warp->part_count; part++)
        if (can_meet(leader, part)) {
            present |= part->mask;
            awaited |= awaited_lanes(warp, part->op->plain, part->mask);
        }
    return !(awaited & ~present);
}

static bool run_together(Warp *warp, Part leader)
{
    Part *end = warp->parts + warp->part_count;
    LaneMask present = 0;
    gather(warp, leader.op->plain, ALL_LANES);
    for (const Part *part = warp->parts; part < end; part++)
        if (can_meet(&leader, part)) {
            gather(warp, part->op->plain, part->mask);
            present |= part->mask;
        }
    if (!call_semantic(warp, leader.op, present))
        return false;
    for (Part *part = warp->parts; part < end; part++)
        if (can_meet(&leader, part)) {
            scatter(warp, part->op++->plain, part->mask);
            part->state = PART_READY;
        }
    return true;
}

// With no part ready, lets those that wait at like instructions run them as one. If members are
// missing and can never come, the result is undefined in CUDA; the lanes present go ahead.
bool plain_meet(Warp *warp)
{
    const Part *stranded = NULL;
    bool more_may_come = false;
    for (const Part *part = warp->parts; part < warp->parts + warp->part_count; part++) {
        more_may_come |= part->state == PART_YIELDED;
        if (part->state != PART_AT_SYNC)
            continue;
        if (has_all_members(warp, part))
            return run_together(warp, *part);
        stranded = part;
    }
    return stranded && !more_may_come && run_together(warp, *stranded);
}

bool semantic_fail(SemanticCall *call, unsigned lane, ExecStatus status, const char *format, ...)
{
    Error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    warp_fail(call->warp, call->warp->worker->op, lane, status, "%s", cause.message);
    return false;
}

void semantic_print(SemanticCall *call, const char *text, size_t size)
{
    enum { MOST_HELD = 1 << 18 }; // past that, order gives way to bounded memory
    Run *run = call->warp->worker->run;
    if (!run->launch->output)
        return;
    pthread_mutex_lock(&run->lock);
    ARRAY_PUSH(&run->arena, &run->printed,
               (Printed){call->warp->identity.block, run->printed.count,
                         arena_copy(&run->arena, text, size), size});
    if (run->printed.count == MOST_HELD)
        run_flush_printed(run);
    pthread_mutex_unlock(&run->lock);
}

Memory *semantic_memory(const SemanticCall *call)
{
    return call->warp->worker->run->kernel->memory;
}

Dim3 semantic_block(const SemanticCall *call)
{
    return call->warp->block->position;
}

Dim3 semantic_thread(const SemanticCall *call, unsigned lane)
{
    const Warp *warp = call->warp;
    return dim3_position(warp->worker->run->launch->block, warp->identity.index * WARP_SIZE + lane);
}
