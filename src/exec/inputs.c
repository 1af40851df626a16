// Fills the slots that hold literals and special registers, and loads the kernel's parameters.
#include "exec/inputs.h"

#include "exec/state.h"

#include <string.h>

enum {
    // Time inside a kernel only has to move forward, repeatably, at a plausible pace.
    CYCLES_PER_INSTRUCTION = 16,
    CYCLES_PER_NANOSECOND = 2,
    MOST_RESIDENT_WARPS = 64,
};

bool special_is_per_block(PtxSpecial special)
{
    return (special >= PTX_SPECIAL_CTAID_X && special <= PTX_SPECIAL_CTAID_Z) ||
           special == PTX_SPECIAL_SMID;
}

bool special_is_shape(PtxSpecial special)
{
    return (special >= PTX_SPECIAL_NTID_X && special <= PTX_SPECIAL_NTID_Z) ||
           (special >= PTX_SPECIAL_NCTAID_X && special <= PTX_SPECIAL_NCTAID_Z);
}

bool special_is_clock(PtxSpecial special)
{
    return special >= PTX_SPECIAL_CLOCK && special <= PTX_SPECIAL_GLOBALTIMER_HI;
}

static uint32_t axis_of(Dim3 shape, unsigned axis)
{
    return axis == 0 ? shape.x : axis == 1 ? shape.y : shape.z;
}

static uint32_t block_special(const Team *team, PtxSpecial special)
{
    return special == PTX_SPECIAL_SMID
               ? team->identity.block % MAX(team->worker->run->launch->multiprocessors, 1)
               : axis_of(team->block->position, special - PTX_SPECIAL_CTAID_X);
}

static uint64_t uniform_special(const Warp *warp, PtxSpecial special)
{
    const ExecRun *run = warp->worker->run;
    const ExecLaunch *launch = run->launch;
    const Team *team = warp->team;
    uint64_t cycles =
        (team->identity.work[warp->member] + team->uncounted_work) * CYCLES_PER_INSTRUCTION +
        team->clock_reads[warp->member];
    switch (special) {
    case PTX_SPECIAL_NTID_X ... PTX_SPECIAL_NTID_Z:
        return axis_of(launch->block, special - PTX_SPECIAL_NTID_X);
    case PTX_SPECIAL_NCTAID_X ... PTX_SPECIAL_NCTAID_Z:
        return axis_of(launch->grid, special - PTX_SPECIAL_NCTAID_X);
    case PTX_SPECIAL_WARPID: return warp_index(warp);
    case PTX_SPECIAL_NWARPID: return MOST_RESIDENT_WARPS;
    case PTX_SPECIAL_NSMID: return MAX(launch->multiprocessors, 1);
    case PTX_SPECIAL_GRIDID: return run->serial;
    case PTX_SPECIAL_CLOCK:
    case PTX_SPECIAL_CLOCK64: return cycles;
    case PTX_SPECIAL_CLOCK_HI: return cycles >> 32;
    case PTX_SPECIAL_GLOBALTIMER:
    case PTX_SPECIAL_GLOBALTIMER_LO: return cycles / CYCLES_PER_NANOSECOND;
    case PTX_SPECIAL_GLOBALTIMER_HI: return cycles / CYCLES_PER_NANOSECOND >> 32;
    case PTX_SPECIAL_ENVREG1: return run->grid_workspace >> 32;
    case PTX_SPECIAL_ENVREG2: return (uint32_t)run->grid_workspace;
    case PTX_SPECIAL_DYNAMIC_SMEM_SIZE: return launch->dynamic_shared;
    case PTX_SPECIAL_TOTAL_SMEM_SIZE: return run->shared_size - RESERVED_SHARED;
    case PTX_SPECIAL_RESERVED_SMEM_OFFSET_1: return RESERVED_SHARED / 4;
    default: return 0;
    }
}

static void fill_thread_index(Warp *warp, uint32_t *lanes, unsigned axis)
{
    Dim3 shape = warp->worker->run->launch->block;
    Dim3 thread = dim3_position(shape, warp_index(warp) * WARP_SIZE);
    if (thread.x + WARP_SIZE <= shape.x) { // the warp lies within one row
        uint32_t first = axis_of(thread, axis), step = axis == 0;
        EACH_LANE (lane)
            lanes[lane] = first + step * lane;
        return;
    }
    EACH_LANE (lane) {
        lanes[lane] = axis_of(thread, axis);
        if (++thread.x == shape.x && (thread.x = 0, ++thread.y == shape.y))
            thread = (Dim3){0, 0, thread.z + 1};
    }
}

static uint32_t lane_special(PtxSpecial special, unsigned lane)
{
    LaneMask own = 1U << lane, lower = own - 1;
    switch (special) {
    case PTX_SPECIAL_LANEMASK_EQ: return own;
    case PTX_SPECIAL_LANEMASK_LE: return lower | own;
    case PTX_SPECIAL_LANEMASK_LT: return lower;
    case PTX_SPECIAL_LANEMASK_GE: return ~lower;
    case PTX_SPECIAL_LANEMASK_GT: return ~(lower | own);
    default: return lane;
    }
}

static void fill(Warp *warp, const Input *input)
{
    PtxSpecial special = input->is_special ? (PtxSpecial)input->value : PTX_SPECIAL_COUNT;
    uint32_t *lanes = narrow(warp, input->slot);
    if (special <= PTX_SPECIAL_TID_Z) {
        fill_thread_index(warp, lanes, special);
    } else if (special == PTX_SPECIAL_LANEID ||
               (special >= PTX_SPECIAL_LANEMASK_EQ && special <= PTX_SPECIAL_LANEMASK_GT)) {
        EACH_LANE (lane)
            lanes[lane] = lane_special(special, lane);
    } else {
        uint64_t value = input->is_special ? uniform_special(warp, special) : input->value;
        uint64_t *wide_lanes = wide(warp, input->slot);
        if (input->is_wide)
            EACH_LANE (lane)
                wide_lanes[lane] = value;
        else
            EACH_LANE (lane)
                lanes[lane] = (uint32_t)value;
    }
}

void inputs_fill_for_launch(Team *team)
{
    ARRAY_EACH (input, &team->worker->run->kernel->launch_inputs) {
        if (!input->is_scalar)
            EACH_MEMBER (member, team->all.members)
                fill(team->warps[member], input);
        else if (input->is_special)
            *cell(team, input->slot) = uniform_special(team->warps[0], (PtxSpecial)input->value);
        else
            *cell(team, input->slot) = input->value;
    }
}

void inputs_fill_for_block(Team *team)
{
    ARRAY_EACH (input, &team->worker->run->kernel->block_inputs) {
        uint32_t value = block_special(team, (PtxSpecial)input->value);
        Slot slot = input->slot;
        if (input->is_scalar)
            *cell(team, slot) = value;
        else
            EACH_MEMBER (member, team->all.members) {
                uint32_t *lanes = narrow(team->warps[member], slot);
                _Pragma("GCC unroll 32") EACH_LANE (lane) lanes[lane] = value;
            }
    }
}

HANDLER(inputs_read_clock)
{
    EACH_MEMBER (member, team->mask.members) {
        team->clock_reads[member]++;
        fill(team->warps[member], &(Input){op->slots[0], op->slots[2], true, false, op->slots[1]});
    }
    NEXT;
}

HANDLER(inputs_load_parameter)
{
    const Plain *plain = op->plain;
    const PtxTypeInfo *type = &ptx_types[plain->instruction->types[0]];
    unsigned size = MIN(type->bits, 64) / 8;
    const char *bytes = (const char *)team->worker->run->launch->parameters + op->offset;
    for (unsigned i = 0; i < plain->result_count; i++) {
        uint64_t bits = 0, sign = type->kind == PTX_KIND_SIGNED ? UINT64_C(1) << (8 * size - 1) : 0;
        memcpy(&bits, bytes + i * size, size);
        SlotValue result = plain->values[i];
        bits = (bits ^ sign) - sign;
        EACH_MEMBER (member, team->mask.members) {
            Warp *warp = team->warps[member];
            if (team->is_whole && !result.is_predicate)
                fill(warp, &(Input){result.slot, result.is_wide, .value = bits & result.keep});
            else
                EACH_ACTIVE_LANE (lane, warp_running(warp))
                    value_write(warp, &result, lane, bits);
        }
    }
    NEXT;
}
