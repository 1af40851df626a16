// Finds the loops that may be waiting for another thread: locks, flags and look-backs. Only these
// yield, because yielding lets other lanes run past the point where they would have reconverged.
// Such a loop polls memory, and either leaves on what it read or has no counter to end it.
#include "exec/decode/decoder.h"

enum { FROM_POLL = 1, FROM_COUNTER = 2, MOST_PASSES = 8 };

bool spin_polls(const PtxInstruction *instruction)
{
    bool polls = instruction->opcode == PTX_OP_ATOM || instruction->opcode == PTX_OP_MBARRIER ||
                 (instruction->opcode == PTX_OP_LD && ptx_is_coherent(instruction));
    return polls && instruction->result_count;
}

static uint8_t origin_of_results(const PtxFlow *flow, uint32_t index, const uint8_t *origins)
{
    const PtxInstruction *instruction = &flow->function->instructions.items[index];
    if (spin_polls(instruction))
        return FROM_POLL;
    if (ptx_class(instruction) == PTX_CLASS_MEMORY)
        return 0;
    bool steps = (instruction->opcode == PTX_OP_ADD || instruction->opcode == PTX_OP_SUB ||
                  instruction->opcode == PTX_OP_SHL || instruction->opcode == PTX_OP_SHR) &&
                 flow->blocks.items[flow->block_of[index]].loop_depth;
    uint8_t origin = steps ? FROM_COUNTER : 0;
    for (unsigned i = instruction->result_count; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_REGISTER)
            origin |= origins[instruction->operands[i].index];
    return origin;
}

static const uint8_t *trace_origins(Arena *scratch, const PtxFlow *flow)
{
    const PtxFunction *function = flow->function;
    uint8_t *origins = ARENA_ARRAY(scratch, uint8_t, function->registers.count);
    bool changed = true;
    for (int pass = 0; changed && pass < MOST_PASSES; pass++) {
        changed = false;
        for (uint32_t i = 0; i < function->instructions.count; i++) {
            const PtxInstruction *instruction = &function->instructions.items[i];
            uint8_t origin = origin_of_results(flow, i, origins);
            for (unsigned j = 0; j < instruction->result_count; j++)
                if (instruction->operands[j].kind == PTX_REGISTER) {
                    changed |= (origin & ~origins[instruction->operands[j].index]) != 0;
                    origins[instruction->operands[j].index] |= origin;
                }
        }
    }
    return origins;
}

// A call may hide a poll. A sum whose result nothing reads is none.
static bool may_poll(const Draft *draft, const PtxInstruction *instruction)
{
    if (instruction->opcode == PTX_OP_ATOM && instruction->result_count == 1 &&
        instruction->operands[0].kind == PTX_REGISTER)
        return draft->registers[instruction->operands[0].index].uses;
    return spin_polls(instruction) || instruction->opcode == PTX_OP_CALL;
}

const bool *spin_find_loops(Decoder *decoder, Draft *draft)
{
    const PtxFlow *flow = draft->flow;
    const PtxInstruction *instructions = draft->body.instructions.items;
    bool *spins = ARENA_ARRAY(&decoder->scratch, bool, flow->blocks.count);
    if (!decoder->polls)
        return spins;
    rewrite_count_uses(draft);
    const uint8_t *origins = trace_origins(&decoder->scratch, flow);
    uint8_t *exits = ARENA_ARRAY(&decoder->scratch, uint8_t, flow->blocks.count);
    ARRAY_EACH (block, &flow->blocks) {
        bool polls = false;
        for (uint32_t i = block->first; i < block->end; i++)
            polls |= may_poll(draft, &instructions[i]);
        const PtxOperand *guard = instructions[block->end - 1].guard;
        for (uint32_t loop = block->loop; loop != PTX_NO_BLOCK;
             loop = flow->blocks.items[loop].outer_loop) {
            spins[loop] |= polls;
            // How often it goes round depends on who runs when, so no warp may hold up another.
            decoder->kernel->keeps_warps_apart |= polls;
            ARRAY_EACH (successor, &block->successors)
                if (guard && !ptx_loop_holds(flow, loop, *successor))
                    exits[loop] |= origins[guard->index];
        }
    }
    for (size_t loop = 0; loop < flow->blocks.count; loop++)
        decoder->kernel->may_spin |= spins[loop] &= exits[loop] != FROM_COUNTER;
    return spins;
}

static bool is_written_in(const Draft *draft, const PtxBlock *block, const PtxOperand *operand)
{
    for (uint32_t i = block->first; i < block->end && operand->kind == PTX_REGISTER; i++) {
        const PtxInstruction *instruction = &draft->body.instructions.items[i];
        for (unsigned j = 0; j < instruction->result_count; j++)
            if (instruction->operands[j].kind == PTX_REGISTER &&
                instruction->operands[j].index == operand->index)
                return true;
    }
    return false;
}

static bool only_looks(const Draft *draft, const PtxBlock *block, const PtxInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_SPECIAL &&
            special_is_clock(instruction->operands[i].special))
            return false;
    PtxClass class = ptx_class(instruction);
    if (instruction->opcode == PTX_OP_LD)
        return ptx_address(instruction) && !is_written_in(draft, block, ptx_address(instruction));
    return ptx_is_pure(instruction) || instruction->opcode == PTX_OP_BRA ||
           class == PTX_CLASS_WARP || class == PTX_CLASS_FENCE || class == PTX_CLASS_HINT;
}

bool spin_only_waits(const Draft *draft, uint32_t header)
{
    if (!draft->spins[header])
        return false;
    const PtxBlock *block = &draft->flow->blocks.items[header];
    ARRAY_EACH (other, &draft->flow->blocks)
        if (other != block && (other->loop == header || other->outer_loop == header))
            return false;
    for (uint32_t i = block->first; i < block->end; i++)
        if (!only_looks(draft, block, &draft->body.instructions.items[i]))
            return false;
    return true;
}
