// Slices the graph of values backwards: from the addresses and the exits of loops, and then from
// all branches.
#include "ptx/steering.h"

#include "ptx/worklist.h"

bool ptx_leaves_loop(const PtxValues *values, uint32_t step)
{
    return ptx_step_instruction(values, step)->opcode == PTX_OP_BRA &&
           ptx_block_leaves_loop(ptx_step_part(values, step)->flow, ptx_step_block(values, step));
}

static bool is_on_chip(const PtxInstruction *access)
{
    return access->spaces[0] == PTX_SHARED || access->spaces[0] == PTX_LOCAL;
}

static bool is_access(const void *values, uint32_t step)
{
    const PtxInstruction *instruction = ptx_step_instruction(values, step);
    return instruction && ptx_uses_memory(instruction);
}

static void want_reads(Arena *arena, const PtxValues *values, uint32_t step, PtxIndices *wanted)
{
    PTX_EACH (value, ptx_reads(values, step))
        ARRAY_PUSH(arena, wanted, *value);
}

// A slice that reaches shared or local memory goes on from all that is stored in that space.
static const bool *slice_through_chip(Arena *arena, const PtxValues *values, PtxIndices *wanted)
{
    const PtxListing *listing = values->listing;
    for (uint32_t followed = 0;;) {
        const bool *slice = ptx_slice(arena, values, wanted, is_access, values);
        uint32_t reached = 0; // a bit for each space
        for (uint32_t step = 0; step < listing->instructions.count; step++)
            if (slice[step] && is_access(values, step) &&
                is_on_chip(listing->instructions.items[step]))
                reached |= 1U << listing->instructions.items[step]->spaces[0];
        if (!(reached & ~followed))
            return slice;
        followed |= reached;
        for (uint32_t step = 0; step < listing->instructions.count; step++)
            if (is_access(values, step) &&
                reached >> listing->instructions.items[step]->spaces[0] & 1)
                want_reads(arena, values, step, wanted);
    }
}

static void want_sink(Arena *arena, const PtxValues *values, uint32_t step, PtxSteering level,
                      PtxIndices *wanted)
{
    const PtxInstruction *instruction = ptx_step_instruction(values, step);
    bool decides =
        level == PTX_STEERS_BRANCHES
            ? instruction->opcode == PTX_OP_BRA || instruction->opcode == PTX_OP_BRX
            : ptx_leaves_loop(values, step) || ptx_class(instruction) == PTX_CLASS_TEXTURE;
    if (decides)
        want_reads(arena, values, step, wanted);
    if (!ptx_uses_memory(instruction))
        return;
    if (level == PTX_STEERS_BRANCHES && instruction->guard)
        ARRAY_PUSH(arena, wanted, ptx_reads(values, step).items[ptx_reads(values, step).count - 1]);
    // A local array is seldom indexed by data, but for the math library's huge angles.
    if (level == PTX_STEERS_ADDRESSES && instruction->spaces[0] != PTX_LOCAL &&
        ptx_base(values, step) != PTX_NO_VALUE)
        ARRAY_PUSH(arena, wanted, ptx_base(values, step));
}

const PtxSteering *ptx_steering(Arena *arena, const PtxValues *values)
{
    uint32_t count = (uint32_t)values->listing->instructions.count;
    PtxSteering *steering = ARENA_ARRAY(arena, PtxSteering, count);
    for (PtxSteering level = PTX_STEERS_BRANCHES; level <= PTX_STEERS_ADDRESSES; level++) {
        Arena scratch = {0};
        PtxIndices wanted = {0};
        for (uint32_t step = 0; step < count; step++)
            want_sink(&scratch, values, step, level, &wanted);
        const bool *slice = slice_through_chip(&scratch, values, &wanted);
        for (uint32_t step = 0; step < count; step++)
            steering[step] = slice[step] ? level : steering[step];
        arena_free(&scratch);
    }
    return steering;
}
