// The decoder's pass that lets readers of a copy read its source.
#include "exec/decode/copies.h"

#include "exec/decode/rewrite.h"
#include "exec/decode/select.h"
#include "exec/inputs.h"
#include "support/bits.h"

// The size of a mov that is its register's only writer, and changes no bit; or else 0.
static unsigned copy_bits(const Draft *draft, const PtxInstruction *instruction)
{
    if (instruction->opcode != PTX_OP_MOV || instruction->guard || instruction->vector != 1 ||
        instruction->result_count != 1 || instruction->operand_count != 2)
        return 0;
    const PtxOperand *result = &instruction->operands[0], *source = &instruction->operands[1];
    unsigned bits = ptx_types[instruction->types[0]].bits;
    bool is_whole = source->kind == PTX_REGISTER ? register_bits(draft, source) == bits
                    : source->kind == PTX_SPECIAL
                        ? bits == (special_is_wide(source->special) ? 64 : 32)
                        : source->kind == PTX_LITERAL;
    bool is_copy = result->kind == PTX_REGISTER && register_is_written_once(draft, result->index) &&
                   register_bits(draft, result) == bits && is_whole && !source->negated &&
                   !source->selector && (!source->value || source->kind == PTX_LITERAL);
    return is_copy && bits >= 16 && bits <= 64 ? bits : 0;
}

// Uses of a register that only ever copies %ctaid.x, or the like, read it directly.
static void forward_block_inputs(Decoder *decoder, Draft *draft)
{
    const PtxOperand **copied =
        ARENA_ARRAY(&decoder->scratch, const PtxOperand *, draft->body.registers.count);
    ARRAY_EACH (instruction, &draft->body.instructions) {
        const PtxOperand *operands = instruction->operands;
        if (copy_bits(draft, instruction) == 32 && operands[1].kind == PTX_SPECIAL &&
            special_is_per_block(operands[1].special))
            copied[operands[0].index] = &operands[1];
    }
    ARRAY_EACH (instruction, &draft->body.instructions)
        for (unsigned i = instruction->result_count; i < instruction->operand_count; i++) {
            PtxOperand *operand = &instruction->operands[i];
            if (operand->kind == PTX_REGISTER && copied[operand->index] &&
                ptx_is_pure(instruction)) {
                operand->special = copied[operand->index]->special;
                operand->kind = PTX_SPECIAL;
            }
        }
}

static void forward_in_block(void *context, const DraftWalk *walk, PtxInstruction *instruction)
{
    (void)context;
    for (unsigned i = instruction->result_count; i < instruction->operand_count; i++) {
        const PtxInstruction *copy = rewrite_producer(walk, &instruction->operands[i]);
        if (copy && copy_bits(walk->draft, copy) && copy->operands[1].kind == PTX_REGISTER)
            instruction->operands[i].index = copy->operands[1].index;
    }
}

void copies_forward(Decoder *decoder, Draft *draft)
{
    rewrite_each(NULL, draft, forward_in_block);
    forward_block_inputs(decoder, draft);
}

bool copies_share_slot(Decoder *decoder, Draft *draft, const PtxInstruction *instruction)
{
    unsigned bits = copy_bits(draft, instruction);
    if (!bits)
        return false;
    const PtxOperand *source = &instruction->operands[1];
    DraftRegister *result = &draft->registers[instruction->operands[0].index];
    if (source->kind == PTX_LITERAL) {
        result->slot = select_literal(decoder, bits == 64, source->value & low_mask(bits));
        result->is_uniform = true;
    } else if (source->kind == PTX_SPECIAL) {
        if (special_is_per_block(source->special) || special_is_clock(source->special))
            return false;
        result->slot = select_special(decoder, source->special);
        result->is_uniform = special_is_shape(source->special);
    } else {
        if (!draft->registers[source->index].is_invariant)
            return false;
        result->slot = draft->registers[source->index].slot;
        result->is_uniform = draft->registers[source->index].is_uniform;
    }
    return result->is_invariant = true;
}
