// Live registers, found one register at a time by walking back from its uses to its definitions.
// The work is in proportion to the answer, however many registers and blocks there are.
#include "ptx/flow.h"

typedef struct RegisterFacts {
    PtxIndices read_in;    // blocks that read it before they write it
    PtxIndices written_in; // blocks that always write it
} RegisterFacts;

static bool ends_with(const PtxIndices *blocks, uint32_t block)
{
    return blocks->count && blocks->items[blocks->count - 1] == block;
}

static void note_read(Arena *scratch, RegisterFacts *facts, uint32_t block)
{
    if (!ends_with(&facts->written_in, block) && !ends_with(&facts->read_in, block))
        ARRAY_PUSH(scratch, &facts->read_in, block);
}

static RegisterFacts *gather_facts(Arena *scratch, const PtxFlow *flow)
{
    const PtxFunction *function = flow->function;
    RegisterFacts *facts = ARENA_ARRAY(scratch, RegisterFacts, function->registers.count);
    for (size_t i = 0; i < function->instructions.count; i++) {
        const PtxInstruction *instruction = &function->instructions.items[i];
        const PtxOperand *operands = instruction->operands;
        uint32_t block = flow->block_of[i];
        if (instruction->guard)
            note_read(scratch, &facts[instruction->guard->index], block);
        for (unsigned j = instruction->result_count; j < instruction->operand_count; j++)
            if (operands[j].kind == PTX_REGISTER)
                note_read(scratch, &facts[operands[j].index], block);
        for (unsigned j = 0; j < instruction->result_count && !instruction->guard; j++)
            if (operands[j].kind == PTX_REGISTER &&
                !ends_with(&facts[operands[j].index].written_in, block))
                ARRAY_PUSH(scratch, &facts[operands[j].index].written_in, block);
    }
    return facts;
}

const PtxIndices *ptx_live_registers(Arena *arena, const PtxFlow *flow)
{
    Arena scratch = {0};
    PtxIndices *live = ARENA_ARRAY(arena, PtxIndices, flow->blocks.count);
    RegisterFacts *facts = gather_facts(&scratch, flow);
    uint32_t *writes = ARENA_ARRAY(&scratch, uint32_t, flow->blocks.count); // a register plus one
    for (uint32_t index = 0; index < flow->function->registers.count; index++) {
        ARRAY_EACH (block, &facts[index].written_in)
            writes[*block] = index + 1;
        PtxIndices *pending = &facts[index].read_in;
        while (pending->count) {
            uint32_t block = pending->items[--pending->count];
            if (ends_with(&live[block], index))
                continue;
            ARRAY_PUSH(arena, &live[block], index);
            ARRAY_EACH (from, &flow->blocks.items[block].predecessors)
                if (writes[*from] != index + 1)
                    ARRAY_PUSH(&scratch, pending, *from);
        }
    }
    arena_free(&scratch);
    return live;
}
