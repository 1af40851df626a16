// The handlers of `call` and `ret`, which make frames and copy arguments and results.
#include "exec/call.h"

#include "exec/failure.h"
#include "exec/team.h"

#include <string.h>

typedef struct FrameHeader {
    uint32_t call, stack_top; // the operation that made the frame, and the top before it
} FrameHeader;

_Static_assert(sizeof(FrameHeader) == FRAME_HEADER, "the layout leaves this much room");

// For each lane, the bytes of the frame that it is entering or leaving.
typedef char *LaneFrames[WARP_SIZE];

// The common sizes are constants, so that they need no call.
INLINE void exchange(void *own, void *in_frame, size_t size, bool is_inward)
{
    void *to = is_inward ? in_frame : own, *from = is_inward ? own : in_frame;
    if (size == sizeof(uint32_t))
        memmove(to, from, sizeof(uint32_t));
    else if (size == sizeof(uint64_t))
        memmove(to, from, sizeof(uint64_t));
    else
        memmove(to, from, size);
}

INLINE void exchange_slots(Warp *warp, const Function *function, LaneMask lanes,
                           const LaneFrames frames, bool saving)
{
    Slot narrow_start = function->narrow_start, wide_start = function->wide_start;
    Slot end = function->end;
    EACH_ACTIVE_LANE (lane, lanes) {
        char *saved = frames[lane] + function->saved_at;
        for (Slot slot = narrow_start; slot < wide_start; slot += NARROW_SLOT) {
            exchange(&narrow(warp, slot)[lane], saved, sizeof(uint32_t), saving);
            saved += sizeof(uint32_t);
        }
        for (Slot slot = wide_start; slot < end; slot += WIDE_SLOT) {
            exchange(&wide(warp, slot)[lane], saved, sizeof(uint64_t), saving);
            saved += sizeof(uint64_t);
        }
    }
}

// Copies between the call's operand, which is a parameter variable or a scalar, and the callee's,
// which has `size` bytes at `offset` in each frame.
INLINE void pass(Warp *warp, const Plain *call, unsigned place, LaneMask lanes,
                 const LaneFrames frames, size_t offset, size_t size, bool is_argument)
{
    const PtxOperand *operand = &call->instruction->operands[place];
    const SlotValue value = call->values[place];
    if (operand->kind != PTX_VARIABLE) {
        EACH_ACTIVE_LANE (lane, lanes) {
            uint64_t bits = value_read(warp, &value, lane);
            exchange(&bits, frames[lane] + offset, MIN(size, sizeof bits), is_argument);
            if (!is_argument)
                value_write(warp, &value, lane, bits);
        }
        return;
    }
    char *stacks = warp->local;
    size_t stack_size = warp->worker->run->kernel->stack_size;
    size = MIN(operand->variable->size, size);
    EACH_ACTIVE_LANE (lane, lanes) {
        uint64_t address = value_read(warp, &value, lane);
        if (address < PARAMETER_BASE && address + size <= stack_size)
            exchange(stacks + lane * stack_size + address, frames[lane] + offset, size,
                     is_argument);
    }
}

static const Function *function_at(const ExecKernel *kernel, uint64_t address)
{
    for (size_t i = 1; i < kernel->listing->functions.count; i++)
        if (FUNCTION_BASE + (uint64_t)kernel->functions[i].ptx->index == address)
            return &kernel->functions[i];
    return NULL;
}

static bool overflow(Warp *warp, const Op *op, unsigned lane)
{
    return failure_in_lane(warp, op, lane, EXEC_STACK_OVERFLOW, "the stack overflowed");
}

static bool push_frames(Warp *warp, const Op *op, const Function *callee, LaneMask lanes)
{
    const ExecKernel *kernel = warp->worker->run->kernel;
    uint64_t stack_size = kernel->stack_size, size = callee->frame_size;
    uint64_t top = 0, start = 0; // the last lane's, which the next one's nearly always equal
    uint32_t call_place = (uint32_t)(op - kernel->code.items), starts[WARP_SIZE];
    char *stacks = warp->local;
    LaneFrames frames;
    EACH_ACTIVE_LANE (lane, lanes) {
        if (warp->stack_top[lane] != top) {
            top = warp->stack_top[lane];
            start = round_up(top, callee->frame_alignment);
        }
        if (start + size > stack_size)
            return overflow(warp, op, lane);
        frames[lane] = stacks + lane * stack_size + start;
        memcpy(frames[lane], &(FrameHeader){call_place, (uint32_t)top}, sizeof(FrameHeader));
        starts[lane] = (uint32_t)start;
    }
    const Plain *call = op->plain;
    unsigned first = call->result_count + 1;
    for (unsigned i = 0; i < callee->ptx->parameters.count && first + i < call->value_count; i++) {
        const PtxVariable *formal = callee->ptx->parameters.items[i];
        pass(warp, call, first + i, lanes, frames, callee->parameters_at + formal->offset,
             formal->size, true);
    }
    if (callee->is_reentered)
        exchange_slots(warp, callee, lanes, frames, true);
    uint32_t *frame_starts = narrow(warp, callee->frame);
    EACH_ACTIVE_LANE (lane, lanes) {
        frame_starts[lane] = starts[lane];
        warp->stack_top[lane] = starts[lane] + (uint32_t)size;
    }
    return true;
}

static bool enter_functions(Warp *warp, const Op *op)
{
    const ExecKernel *kernel = warp->worker->run->kernel;
    const SlotValue *target = &op->plain->values[op->plain->result_count];
    uint16_t depth = warp->team->depth + 1;
    bool is_direct = op->plain->instruction->operands[op->plain->result_count].kind == PTX_FUNCTION;
    for (LaneMask mask = warp_running(warp); mask;) {
        uint64_t address = value_read(warp, target, first_lane(mask));
        const Function *callee = function_at(kernel, address);
        if (!callee)
            return failure_in_lane(warp, op, first_lane(mask), EXEC_OUT_OF_BOUNDS,
                                   "a call through 0x%llx, which is not a device function",
                                   (unsigned long long)address);
        LaneMask callers = is_direct ? mask : 0;
        EACH_ACTIVE_LANE (lane, is_direct ? 0 : mask)
            callers |= (LaneMask)(value_read(warp, target, lane) == address) << lane;
        if (!depth)
            return overflow(warp, op, first_lane(callers));
        if (!push_frames(warp, op, callee, callers))
            return false;
        parts_park_lanes(warp, kernel->code.items + callee->entry, callers, depth);
        mask &= ~callers;
    }
    return true;
}

// Lanes go back together if they came from the same call.
static bool leave_function(Warp *warp, const Op *op)
{
    const ExecKernel *kernel = warp->worker->run->kernel;
    const Function *function = &kernel->functions[op->slots[0]];
    const uint32_t *starts = narrow(warp, function->frame);
    uint64_t stack_size = kernel->stack_size, size = function->frame_size;
    uint32_t calls[WARP_SIZE];
    LaneFrames frames;
    EACH_ACTIVE_LANE (lane, warp_running(warp)) {
        FrameHeader header = {UINT32_MAX};
        if (starts[lane] + size <= stack_size) {
            frames[lane] = warp->local + lane * stack_size + starts[lane];
            memcpy(&header, frames[lane], sizeof header);
        }
        if (header.call >= kernel->code.count || kernel->code.items[header.call].run != call_enter)
            return failure_in_lane(warp, op, lane, EXEC_OUT_OF_BOUNDS,
                                   "a write past a local variable destroyed the return address");
        calls[lane] = header.call;
        warp->stack_top[lane] = header.stack_top;
    }
    if (function->is_reentered)
        exchange_slots(warp, function, warp_running(warp), frames, false);
    for (LaneMask mask = warp_running(warp); mask;) {
        uint32_t place = calls[first_lane(mask)];
        const Op *call = &kernel->code.items[place];
        LaneMask lanes = 0;
        EACH_ACTIVE_LANE (lane, mask)
            lanes |= (LaneMask)(calls[lane] == place) << lane;
        for (unsigned i = 0; i < MIN(function->ptx->results.count, call->plain->result_count);
             i++) {
            const PtxVariable *formal = function->ptx->results.items[i];
            pass(warp, call->plain, i, lanes, frames, function->results_at + formal->offset,
                 formal->size, false);
        }
        parts_park_lanes(warp, call + 1, lanes, warp->team->depth - 1);
        mask &= ~lanes;
    }
    return true;
}

// A builtin is a Semantic, so it takes its arguments as rows. A lane's frame is its column of them.
static bool run_builtin(Warp *warp, const Op *op)
{
    const Plain *call = op->plain;
    const PtxFunction *callee = ptx_callee(call->instruction);
    LaneRow *rows = warp->worker->rows;
    LaneMask mask = warp_running(warp);
    LaneFrames columns;
    EACH_LANE (lane)
        columns[lane] = (char *)rows + lane * sizeof(uint64_t);
    for (unsigned i = 0; i < callee->parameters.count; i++) {
        memset(rows[1 + i], 0, sizeof(LaneRow));
        pass(warp, call, call->result_count + 1 + i, mask, columns, (1 + i) * sizeof(LaneRow),
             MIN(callee->parameters.items[i]->size, sizeof(uint64_t)), true);
    }
    warp->worker->op = op;
    if (!call->semantic.run(&(SemanticCall){call->instruction, call->semantic.form, mask,
                                            (const LaneRow *)rows + 1, rows, &warp->carry, warp}))
        return false;
    if (call->result_count)
        pass(warp, call, 0, mask, columns, 0, sizeof(uint64_t), false);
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
