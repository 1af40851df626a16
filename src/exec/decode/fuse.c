// The decoder's pass that hoists what is the same in every block, fuses neighbouring instructions,
// and drops unused ones.
#include "exec/decode/fuse.h"

#include "exec/decode/copies.h"
#include "exec/decode/layout.h"
#include "exec/decode/rewrite.h"
#include "exec/decode/slots.h"
#include "exec/inputs.h"
#include "ptx/worklist.h"

// Hoisting more would push a block's registers out of the cache, and cost more than it saves.
enum { MOST_HOISTED_BYTES = 12 << 10 };

void fuse_drop(PtxInstruction *instruction)
{
    *instruction = (PtxInstruction){PTX_OP_PMEVENT}; // a hint, which emits nothing
}

static bool is(const PtxInstruction *instruction, const char *mnemonic, unsigned sources)
{
    return instruction && text_equal(instruction->mnemonic, mnemonic) &&
           instruction->result_count == 1 && instruction->operand_count == 1 + sources;
}

// How a value varies within one launch. VARIES_BY_THREAD is still the same in every block.
typedef enum Variation { VARIES_NEVER, VARIES_BY_THREAD, VARIES_FREELY } Variation;

static Variation variation_of(Decoder *decoder, const Draft *draft, const PtxOperand *operand)
{
    VariableAddress address;
    Error ignored;
    switch (operand->kind) {
    case PTX_REGISTER:
        return draft->registers[operand->index].is_uniform     ? VARIES_NEVER
               : draft->registers[operand->index].is_invariant ? VARIES_BY_THREAD
                                                               : VARIES_FREELY;
    case PTX_SPECIAL:
        if (special_is_per_block(operand->special) || special_is_clock(operand->special))
            return VARIES_FREELY;
        return special_is_shape(operand->special) ? VARIES_NEVER : VARIES_BY_THREAD;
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
    if (layout_parameter_read(decoder, instruction) >= 0)
        return VARIES_NEVER;
    Variation most = ptx_is_pure(instruction) ? VARIES_NEVER : VARIES_FREELY;
    for (unsigned i = instruction->result_count;
         i < instruction->operand_count && most != VARIES_FREELY; i++) {
        Variation variation = variation_of(decoder, draft, &instruction->operands[i]);
        most = variation > most ? variation : most;
    }
    // An unsupported instruction is not hoisted, since it must fail only if it is reached.
    Semantic semantic;
    Error ignored;
    if (most != VARIES_FREELY &&
        !semantic_choose(&decoder->scratch, instruction, &semantic, &ignored))
        return VARIES_FREELY;
    return most;
}

static bool results_are_written_once(const Draft *draft, const PtxInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->result_count; i++)
        if (instruction->operands[i].kind == PTX_REGISTER &&
            !register_is_written_once(draft, instruction->operands[i].index))
            return false;
    return true;
}

// Gives an integer that is written again, such as a loop's counter, its first value by a copy from
// a new register. Returns the instruction as it was, but writing that register.
static PtxInstruction leave_copy(Decoder *decoder, Draft *draft, PtxInstruction *instruction)
{
    PtxInstruction moved = *instruction;
    PtxOperand *result = instruction->operands;
    PtxOperand source = {PTX_REGISTER, .index = (uint32_t)draft->body.registers.count++};
    draft->body.registers.items[source.index] = draft->body.registers.items[result->index];
    rewrite_as_copy(decoder, instruction, source, register_is_wide(draft, source.index));
    result->index = source.index;
    return moved;
}

static bool may_leave_copy(const Draft *draft, const PtxInstruction *instruction)
{
    const PtxOperand *result = instruction->operands;
    if (instruction->result_count != 1 || ptx_is_float(instruction->types[0]) ||
        (instruction->opcode == PTX_OP_MOV &&
         (result[1].kind == PTX_REGISTER || result[1].kind == PTX_LITERAL)))
        return false;
    unsigned bits = register_bits(draft, result);
    return bits == 32 || bits == 64;
}

static void hoist(Decoder *decoder, Draft *draft, uint32_t index)
{
    PtxInstruction *instruction = &draft->body.instructions.items[index], moved = *instruction;
    if (copies_share_slot(decoder, draft, instruction)) {
        fuse_drop(instruction);
        return;
    }
    if (decoder->hoisted_bytes >= MOST_HOISTED_BYTES)
        return;
    Variation variation = result_variation(decoder, draft, instruction);
    if (variation == VARIES_FREELY)
        return;
    if (results_are_written_once(draft, instruction))
        fuse_drop(instruction);
    else if (may_leave_copy(draft, instruction))
        moved = leave_copy(decoder, draft, instruction);
    else
        return;
    for (unsigned i = 0; i < moved.result_count; i++) {
        if (moved.operands[i].kind != PTX_REGISTER)
            continue;
        uint32_t result = moved.operands[i].index;
        draft->registers[result].is_invariant = true;
        draft->registers[result].is_uniform = variation == VARIES_NEVER;
        draft->registers[result].slot = slots_add(decoder, register_is_wide(draft, result));
        decoder->hoisted_bytes += register_is_wide(draft, result) ? WIDE_SLOT : NARROW_SLOT;
    }
    ARRAY_PUSH(&decoder->scratch, &draft->hoisted, (Hoisted){moved, index});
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
static void fuse_widening_shift(Decoder *decoder, const DraftWalk *walk, PtxInstruction *shift)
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

static void fuse_wide_sum(Decoder *decoder, const DraftWalk *walk, PtxInstruction *sum)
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

// A branch on a comparison of 32-bit integers takes over the comparison's operands, type and test.
static void fuse_branch(Decoder *decoder, const DraftWalk *walk, PtxInstruction *branch)
{
    PtxOperand predicate = {PTX_REGISTER, .index = branch->guard->index};
    const PtxInstruction *test = rewrite_producer(walk, &predicate);
    if (!test || test->opcode != PTX_OP_SETP || test->operand_count != 3 ||
        test->modifier_count != 1 || test->modifiers[0] < PTX_MOD_EQ ||
        test->modifiers[0] > PTX_MOD_GE ||
        (test->types[0] != PTX_S32 && test->types[0] != PTX_U32 && test->types[0] != PTX_B32))
        return;
    PtxOperand operands[] = {branch->operands[0], test->operands[1], test->operands[2]};
    for (unsigned i = 1; i <= 2; i++)
        if (operands[i].kind != PTX_LITERAL &&
            (operands[i].kind != PTX_REGISTER || operands[i].value || operands[i].negated ||
             register_bits(walk->draft, &operands[i]) != 32))
            return;
    branch->operands = arena_copy(decoder->arena, operands, sizeof operands);
    branch->operand_count = 3;
    branch->types[0] = test->types[0];
    branch->modifiers[0] = test->modifiers[0];
    branch->modifier_count = 1;
    branch->operands[0].negated = branch->guard->negated;
    branch->guard = NULL;
}

static void fuse(void *context, const DraftWalk *walk, PtxInstruction *instruction)
{
    if (is(instruction, "shl.b64", 2))
        fuse_widening_shift(context, walk, instruction);
    else if (is(instruction, "add.s64", 2))
        fuse_wide_sum(context, walk, instruction);
    else if (instruction->opcode == PTX_OP_BRA && instruction->guard)
        fuse_branch(context, walk, instruction);
}

uint32_t fuse_add_invariant(Decoder *decoder, Draft *draft, PtxType type)
{
    draft->registers[draft->body.registers.count] =
        (DraftRegister){.is_invariant = true, .slot = slots_add(decoder, type_is_wide(type))};
    draft->body.registers.items[draft->body.registers.count] = type;
    return (uint32_t)draft->body.registers.count++;
}

// An unsupported instruction counts as an effect, so that it stays and fails if it is reached.
static bool has_effect(Decoder *decoder, const PtxInstruction *instruction)
{
    Semantic semantic;
    Error ignored;
    return !ptx_is_pure(instruction) ||
           !semantic_choose(&decoder->scratch, instruction, &semantic, &ignored);
}

void fuse_drop_unused(Decoder *decoder, Draft *draft,
                      void (*before_keeping)(void *context, uint32_t index), void *context)
{
    Arena scratch = {0};
    uint32_t count = (uint32_t)draft->body.instructions.count, start = draft->start;
    bool *is_kept = ARENA_ARRAY(&scratch, bool, count);
    // By register, with room for those that `before_keeping` adds.
    bool *is_needed = ARENA_ARRAY(&scratch, bool, draft->body.registers.count + count);
    PtxWorklist work = ptx_worklist(&scratch, start, start + count);
    for (uint32_t i = 0; i < count; i++)
        if (has_effect(decoder, &draft->body.instructions.items[i]))
            ptx_worklist_add_range(&work, start + i, start + i + 1);
    for (uint32_t step; ptx_worklist_take(&work, &step);) {
        uint32_t index = step - start;
        if (is_kept[index])
            continue;
        is_kept[index] = true;
        if (before_keeping)
            before_keeping(context, index);
        const PtxInstruction *instruction = &draft->body.instructions.items[index];
        for (unsigned i = instruction->result_count; i <= instruction->operand_count; i++) {
            const PtxOperand *source =
                i < instruction->operand_count ? &instruction->operands[i] : instruction->guard;
            if (!source || source->kind != PTX_REGISTER || is_needed[source->index])
                continue;
            is_needed[source->index] = true;
            ptx_worklist_add(&work, register_writers(draft, source->index));
        }
    }
    for (size_t i = 0; i < count; i++)
        if (!is_kept[i])
            fuse_drop(&draft->body.instructions.items[i]);
    arena_free(&scratch);
}

void fuse_function(Decoder *decoder, Draft *draft)
{
    copies_forward(decoder, draft);
    ARRAY_EACH (block, &draft->flow->order)
        for (uint32_t i = draft->flow->blocks.items[*block].first;
             i < draft->flow->blocks.items[*block].end; i++)
            hoist(decoder, draft, i);
    rewrite_each(decoder, draft, fuse);
    fuse_drop_unused(decoder, draft, NULL, NULL);
}
