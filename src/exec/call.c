// The handlers of `call` and `ret`, which make frames and copy arguments and results.
#include "exec/call.h"

#include "exec/failure.h"
#include "exec/team.h"

#include <string.h>

typedef struct FrameHeader {
    uint32_t call, stack_top; // the operation that made the frame, and the top before it
} FrameHeader;

_Static_assert(sizeof(FrameHeader) == FRAME_HEADER, "the layout leaves this much room");

static char *stack_of(Warp *warp, unsigned lane)
{
    return warp->local + (size_t)lane * warp->worker->run->kernel->stack_size;
}

static void exchange(void *slot, void *saved, size_t size, bool saving)
{
    memcpy(saving ? saved : slot, saving ? slot : saved, size);
}

static void exchange_slots(Warp *warp, const Function *function, unsigned lane, char *saved,
                           bool saving)
{
    for (Slot slot = function->narrow_start; slot < function->wide_start; slot += NARROW_SLOT) {
        exchange(&narrow(warp, slot)[lane], saved, sizeof(uint32_t), saving);
        saved += sizeof(uint32_t);
    }
    for (Slot slot = function->wide_start; slot < function->end; slot += WIDE_SLOT) {
        exchange(&wide(warp, slot)[lane], saved, sizeof(uint64_t), saving);
        saved += sizeof(uint64_t);
    }
}

// Copies between the call's operand, which is a parameter variable or a scalar, and the callee's.
static void pass(Warp *warp, const Plain *call, unsigned place, unsigned lane,
                 const PtxVariable *formal, char *formals)
{
    const PtxOperand *operand = &call->instruction->operands[place];
    const SlotValue *value = &call->values[place];
    bool is_argument = place >= call->result_count;
    uint64_t bits = value_read(warp, value, lane);
    if (operand->kind == PTX_VARIABLE) {
        size_t size = MIN(operand->variable->size, formal->size);
        if (bits < PARAMETER_BASE && bits + size <= warp->worker->run->kernel->stack_size)
            memmove(is_argument ? formals + formal->offset : stack_of(warp, lane) + bits,
                    is_argument ? stack_of(warp, lane) + bits : formals + formal->offset, size);
        return;
    }
    exchange(&bits, formals + formal->offset, MIN(formal->size, sizeof bits), is_argument);
    if (!is_argument)
        value_write(warp, value, lane, bits);
}

static const Function *function_at(const ExecKernel *kernel, uint64_t address)
{
    for (size_t i = 1; i < kernel->listing->functions.count; i++)
        if (FUNCTION_BASE + (uint64_t)kernel->functions[i].ptx->index == address)
            return &kernel->functions[i];
    return NULL;
}

static bool push_frame(Warp *warp, const Op *op, const Function *callee, unsigned lane)
{
    const ExecKernel *kernel = warp->worker->run->kernel;
    uint64_t start = round_up(warp->stack_top[lane], callee->frame_alignment);
    if (start + callee->frame_size > kernel->stack_size)
        return false;
    char *frame = stack_of(warp, lane) + start;
    FrameHeader header = {(uint32_t)(op - kernel->code.items), warp->stack_top[lane]};
    memcpy(frame, &header, sizeof header);
    const Plain *call = op->plain;
    unsigned first = call->result_count + 1;
    for (unsigned i = 0; i < callee->ptx->parameters.count && first + i < call->value_count; i++)
        pass(warp, call, first + i, lane, callee->ptx->parameters.items[i],
             frame + callee->parameters_at);
    if (callee->is_reentered)
        exchange_slots(warp, callee, lane, frame + callee->saved_at, true);
    narrow(warp, callee->frame)[lane] = (uint32_t)start;
    warp->stack_top[lane] = (uint32_t)start + callee->frame_size;
    return true;
}

static bool enter_functions(Warp *warp, const Op *op)
{
    const ExecKernel *kernel = warp->worker->run->kernel;
    const SlotValue *target = &op->plain->values[op->plain->result_count];
    uint16_t depth = warp->team->depth + 1;
    for (LaneMask mask = warp_running(warp); mask;) {
        uint64_t address = value_read(warp, target, first_lane(mask));
        const Function *callee = function_at(kernel, address);
        if (!callee)
            return failure_in_lane(warp, op, first_lane(mask), EXEC_OUT_OF_BOUNDS,
                                   "a call through 0x%llx, which is not a device function",
                                   (unsigned long long)address);
        LaneMask callers = 0;
        EACH_ACTIVE_LANE (lane, mask)
            callers |= (LaneMask)(value_read(warp, target, lane) == address) << lane;
        EACH_ACTIVE_LANE (lane, callers)
            if (!depth || !push_frame(warp, op, callee, lane))
                return failure_in_lane(warp, op, lane, EXEC_STACK_OVERFLOW, "the stack overflowed");
        parts_park_lanes(warp, kernel->code.items + callee->entry, callers, depth);
        mask &= ~callers;
    }
    return true;
}

static bool leave_function(Warp *warp, const Op *op)
{
    const ExecKernel *kernel = warp->worker->run->kernel;
    const Function *function = &kernel->functions[op->slots[0]];
    EACH_ACTIVE_LANE (lane, warp_running(warp)) {
        uint64_t start = narrow(warp, function->frame)[lane];
        char *frame = stack_of(warp, lane) + start;
        FrameHeader header = {UINT32_MAX};
        if (start + function->frame_size <= kernel->stack_size)
            memcpy(&header, frame, sizeof header);
        if (header.call >= kernel->code.count || kernel->code.items[header.call].run != call_enter)
            return failure_in_lane(warp, op, lane, EXEC_OUT_OF_BOUNDS,
                                   "a write past a local variable destroyed the return address");
        if (function->is_reentered)
            exchange_slots(warp, function, lane, frame + function->saved_at, false);
        const Op *call = &kernel->code.items[header.call];
        for (unsigned i = 0; i < MIN(function->ptx->results.count, call->plain->result_count); i++)
            pass(warp, call->plain, i, lane, function->ptx->results.items[i],
                 frame + function->results_at);
        warp->stack_top[lane] = header.stack_top;
        parts_park_lanes(warp, call + 1, 1U << lane, warp->team->depth - 1);
    }
    return true;
}

// A builtin is a Semantic, so it takes its arguments as rows.
static bool run_builtin(Warp *warp, const Op *op)
{
    const Plain *call = op->plain;
    const PtxFunction *callee = ptx_callee(call->instruction);
    LaneRow *rows = warp->worker->rows;
    LaneMask mask = warp_running(warp);
    for (unsigned i = 0; i < callee->parameters.count; i++) {
        PtxVariable formal = {.size = MIN(callee->parameters.items[i]->size, sizeof(uint64_t))};
        memset(rows[1 + i], 0, sizeof(LaneRow));
        EACH_ACTIVE_LANE (lane, mask)
            pass(warp, call, call->result_count + 1 + i, lane, &formal, (char *)&rows[1 + i][lane]);
    }
    warp->worker->op = op;
    if (!call->semantic.run(&(SemanticCall){call->instruction, call->semantic.form, mask,
                                            (const LaneRow *)rows + 1, rows, &warp->carry, warp}))
        return false;
    EACH_ACTIVE_LANE (lane, call->result_count ? mask : 0)
        pass(warp, call, 0, lane, &(PtxVariable){.size = sizeof(uint64_t)}, (char *)&rows[0][lane]);
    return true;
}

static bool in_each_warp(Team *team, const Op *op, bool (*step)(Warp *warp, const Op *op))
{
    EACH_MEMBER (member, team->mask.members)
        if (!step(team->warps[member], op))
            return false;
    return true;
}

HANDLER(call_enter)
{
    count_block(team, op);
    return in_each_warp(team, op, enter_functions) ? team_resume(team) : NULL;
}

HANDLER(call_return)
{
    count_block(team, op);
    return in_each_warp(team, op, leave_function) ? team_resume(team) : NULL;
}

HANDLER(call_builtin)
{
    if (!in_each_warp(team, op, run_builtin))
        return NULL;
    NEXT;
}
