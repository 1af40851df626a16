// Rewrites that only make a kernel quicker to run; counts come from the listing, so they are not
// affected. What is the same in every block moves to a prologue, address arithmetic folds into
// fewer operations, and what is then unused is dropped.
#include "exec/decode/decoder.h"

// More would push a block's registers out of the cache, and cost more than it saves.
enum { MOST_HOISTED_BYTES = 12 << 10 };

static void drop(PtxInstruction *instruction)
{
    *instruction = (PtxInstruction){PTX_OP_PMEVENT}; // a hint, which emits nothing
}

static bool is(const PtxInstruction *instruction, const char *mnemonic, unsigned sources)
{
    return instruction && text_equal(instruction->mnemonic, mnemonic) &&
           instruction->result_count == 1 && instruction->operand_count == 1 + sources;
}

static bool is_copy(const Draft *draft, const PtxInstruction *instruction)
{
    return instruction->opcode == PTX_OP_MOV && !instruction->guard &&
           instruction->operand_count == 2 && instruction->operands[0].kind == PTX_REGISTER &&
           draft->registers[instruction->operands[0].index].definitions == 1;
}

// Uses of a register that only ever copies %ctaid.x, or the like, read it directly.
static void forward_block_inputs(Decoder *decoder, Draft *draft)
{
    const PtxOperand **copied =
        ARENA_ARRAY(&decoder->scratch, const PtxOperand *, draft->body.registers.count);
    ARRAY_EACH (instruction, &draft->body.instructions) {
        const PtxOperand *operands = instruction->operands;
        if (is_copy(draft, instruction) && operands[1].kind == PTX_SPECIAL &&
            special_is_per_block(operands[1].special) && !operands[1].value &&
            ptx_types[instruction->types[0]].bits == 32 &&
            ptx_types[draft->body.registers.items[operands[0].index]].bits == 32)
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

typedef enum Variation { VARIES_NEVER, VARIES_BY_THREAD, VARIES_FREELY } Variation;

static Variation variation_of(Decoder *decoder, const Draft *draft, const PtxOperand *operand)
{
    Address address;
    Error ignored;
    switch (operand->kind) {
    case PTX_REGISTER:
        return draft->registers[operand->index].is_uniform     ? VARIES_NEVER
               : draft->registers[operand->index].is_invariant ? VARIES_BY_THREAD
                                                               : VARIES_FREELY;
    case PTX_SPECIAL:
        if (special_is_per_block(operand->special) || special_is_clock(operand->special))
            return VARIES_FREELY;
        return operand->special >= PTX_SPECIAL_NTID_X && operand->special <= PTX_SPECIAL_NCTAID_Z
                   ? VARIES_NEVER
                   : VARIES_BY_THREAD;
    case PTX_VARIABLE:
        return layout_address(decoder, operand->variable, &address, &ignored) &&
                       !address.is_in_frame
                   ? VARIES_NEVER
                   : VARIES_FREELY;
    case PTX_LITERAL: return VARIES_NEVER;
    default: return VARIES_FREELY;
    }
}

static Variation result_variation(Decoder *decoder, const Draft *draft,
                                  const PtxInstruction *instruction)
{
    if (instruction->guard || !instruction->result_count)
        return VARIES_FREELY;
    for (unsigned i = 0; i < instruction->result_count; i++)
        if (instruction->operands[i].kind == PTX_REGISTER &&
            draft->registers[instruction->operands[i].index].definitions != 1)
            return VARIES_FREELY;
    if (layout_parameter_read(decoder, instruction) >= 0)
        return VARIES_NEVER;
    Variation most = ptx_is_pure(instruction) ? VARIES_NEVER : VARIES_FREELY;
    for (unsigned i = instruction->result_count;
         i < instruction->operand_count && most != VARIES_FREELY; i++) {
        Variation variation = variation_of(decoder, draft, &instruction->operands[i]);
        most = variation > most ? variation : most;
    }
    // One that is not supported must fail only if it is reached.
    Semantic semantic;
    Error ignored;
    if (most != VARIES_FREELY &&
        !semantic_choose(&decoder->scratch, instruction, &semantic, &ignored))
        return VARIES_FREELY;
    return most;
}

static void hoist(Decoder *decoder, Draft *draft, uint32_t index)
{
    PtxInstruction *instruction = &draft->body.instructions.items[index];
    if (decoder->hoisted_bytes >= MOST_HOISTED_BYTES)
        return;
    Variation variation = result_variation(decoder, draft, instruction);
    if (variation == VARIES_FREELY)
        return;
    for (unsigned i = 0; i < instruction->result_count; i++) {
        if (instruction->operands[i].kind != PTX_REGISTER)
            continue;
        uint32_t result = instruction->operands[i].index;
        draft->registers[result].is_invariant = true;
        draft->registers[result].is_uniform = variation == VARIES_NEVER;
        decoder->hoisted_bytes += register_is_wide(draft, result) ? WIDE_SLOT : NARROW_SLOT;
    }
    ARRAY_PUSH(&decoder->scratch, &draft->hoisted, (Hoisted){*instruction, index});
    drop(instruction);
}

static bool is_small_literal(const PtxOperand *operand, uint64_t limit)
{
    return operand->kind == PTX_LITERAL && operand->value < limit;
}

static PtxInstruction wide_form(PtxOpcode opcode, bool is_signed)
{
    static const char *const names[2][2] = {{"mul.wide.u32", "mul.wide.s32"},
                                            {"mad.wide.u32", "mad.wide.s32"}};
    return (PtxInstruction){opcode,
                            {is_signed ? PTX_S32 : PTX_U32},
                            .modifier_count = 1,
                            .modifiers = {PTX_MOD_WIDE},
                            .mnemonic = names[opcode == PTX_OP_MAD][is_signed]};
}

// (int64)i << k is a widening multiply.
static void fuse_widening_shift(Decoder *decoder, const Walk *walk, PtxInstruction *shift)
{
    const PtxInstruction *widening = rewrite_producer(walk, &shift->operands[1]);
    bool is_signed = is(widening, "cvt.s64.s32", 1);
    if ((!is_signed && !is(widening, "cvt.u64.u32", 1)) ||
        !is_small_literal(&shift->operands[2], 31) || widening->operands[1].kind != PTX_REGISTER ||
        register_is_wide(walk->draft, widening->operands[1].index))
        return;
    PtxOperand sources[] = {widening->operands[1],
                            {PTX_LITERAL, .value = UINT64_C(1) << shift->operands[2].value}};
    PtxInstruction form = wide_form(PTX_OP_MUL, is_signed);
    rewrite_as(decoder, shift, &form, sources, 2);
}

static void fuse_wide_sum(Decoder *decoder, const Walk *walk, PtxInstruction *sum)
{
    for (unsigned side = 1; side <= 2; side++) {
        const PtxInstruction *product = rewrite_producer(walk, &sum->operands[side]);
        bool is_signed = is(product, "mul.wide.s32", 2);
        if (is_signed || is(product, "mul.wide.u32", 2)) {
            PtxOperand sources[] = {product->operands[1], product->operands[2],
                                    sum->operands[3 - side]};
            PtxInstruction form = wide_form(PTX_OP_MAD, is_signed);
            rewrite_as(decoder, sum, &form, sources, 3);
            return;
        }
    }
}

// An access of `array[i]` needs no 64-bit address for each lane.
static void fuse_indexed_access(Decoder *decoder, const Walk *walk, PtxInstruction *access)
{
    const PtxOperand *address = ptx_address(access);
    const PtxInstruction *sum = address ? rewrite_producer(walk, address) : NULL;
    if ((!is(sum, "mad.wide.s32", 3) && !is(sum, "mad.wide.u32", 3)) ||
        sum->operands[1].kind != PTX_REGISTER || sum->operands[2].kind != PTX_LITERAL ||
        sum->operands[2].value != ptx_access_width(access) ||
        sum->operands[3].kind != PTX_REGISTER ||
        register_is_wide(walk->draft, sum->operands[1].index) ||
        !register_is_wide(walk->draft, sum->operands[3].index) ||
        !walk->draft->registers[sum->operands[3].index].is_uniform ||
        !select_has_vector_access(decoder, walk->draft, access))
        return;
    PtxOperand *operands = ARENA_ARRAY(decoder->arena, PtxOperand, access->operand_count + 1);
    memcpy(operands, access->operands, access->operand_count * sizeof *operands);
    operands[address - access->operands].index = sum->operands[3].index;
    operands[access->operand_count++] = sum->operands[1];
    access->operands = operands;
    access->types[1] = sum->types[0];
    access->spaces[1] = PTX_GLOBAL;
}

static void fuse(Decoder *decoder, const Walk *walk, PtxInstruction *instruction)
{
    if (is(instruction, "shl.b64", 2))
        fuse_widening_shift(decoder, walk, instruction);
    else if (is(instruction, "add.s64", 2))
        fuse_wide_sum(decoder, walk, instruction);
    else if (instruction->opcode == PTX_OP_LD || instruction->opcode == PTX_OP_ST)
        fuse_indexed_access(decoder, walk, instruction);
}

static bool is_unused(Decoder *decoder, const Draft *draft, const PtxInstruction *instruction)
{
    bool unused = ptx_is_pure(instruction) && instruction->result_count;
    for (unsigned i = 0; i < instruction->result_count; i++)
        unused &= instruction->operands[i].kind != PTX_REGISTER ||
                  !draft->registers[instruction->operands[i].index].uses;
    Semantic semantic;
    Error ignored;
    return unused && semantic_choose(&decoder->scratch, instruction, &semantic, &ignored);
}

static void drop_unused(Decoder *decoder, Draft *draft)
{
    rewrite_count_uses(draft);
    for (size_t i = draft->body.instructions.count; i--;) {
        PtxInstruction *instruction = &draft->body.instructions.items[i];
        if (!is_unused(decoder, draft, instruction))
            continue;
        for (unsigned j = instruction->result_count; j < instruction->operand_count; j++)
            if (instruction->operands[j].kind == PTX_REGISTER)
                draft->registers[instruction->operands[j].index].uses--;
        drop(instruction);
    }
}

void fuse_function(Decoder *decoder, Draft *draft)
{
    rewrite_count_uses(draft);
    forward_block_inputs(decoder, draft);
    ARRAY_EACH (block, &draft->flow->order)
        for (uint32_t i = draft->flow->blocks.items[*block].first;
             i < draft->flow->blocks.items[*block].end; i++)
            hoist(decoder, draft, i);
    rewrite_each(decoder, draft, fuse);
    drop_unused(decoder, draft);
}
