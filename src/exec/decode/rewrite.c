// The decoder's pass that turns cvta into arithmetic, and a multiply and an add into one fma.
#include "exec/decode/rewrite.h"

#include "exec/inputs.h"

void rewrite_as(Decoder *decoder, PtxInstruction *instruction, const PtxInstruction *form,
                const PtxOperand *sources, unsigned source_count)
{
    PtxOperand *operands = ARENA_ARRAY(decoder->arena, PtxOperand, 1 + source_count);
    operands[0] = instruction->operands[0];
    for (unsigned i = 1; i <= source_count; i++) {
        operands[i] = sources[i - 1];
        operands[i].group = (uint8_t)i;
    }
    const PtxOperand *guard = instruction->guard;
    *instruction = *form;
    instruction->vector = instruction->result_count = 1;
    instruction->guard = guard;
    instruction->operands = operands;
    instruction->operand_count = 1 + source_count;
}

void rewrite_as_copy(Decoder *decoder, PtxInstruction *instruction, PtxOperand source, bool is_wide)
{
    PtxInstruction form = {
        PTX_OP_MOV, {is_wide ? PTX_B64 : PTX_B32}, .mnemonic = is_wide ? "mov.b64" : "mov.b32"};
    rewrite_as(decoder, instruction, &form, &source, 1);
}

void rewrite_each(void *context, Draft *draft, DraftVisitor *visit)
{
    Arena scratch = {0};
    DraftWalk walk = {draft, 0, ARENA_ARRAY(&scratch, uint32_t, draft->body.registers.count)};
    for (; walk.index < draft->body.instructions.count; walk.index++) {
        PtxInstruction *instruction = &draft->body.instructions.items[walk.index];
        visit(context, &walk, instruction);
        for (unsigned i = 0; i < instruction->result_count; i++)
            if (instruction->operands[i].kind == PTX_REGISTER)
                walk.written_at[instruction->operands[i].index] = walk.index + 1;
    }
    arena_free(&scratch);
}

const PtxInstruction *rewrite_producer(const DraftWalk *walk, const PtxOperand *operand)
{
    const uint32_t *block_of = walk->draft->flow->block_of;
    uint32_t after = operand->kind == PTX_REGISTER ? walk->written_at[operand->index] : 0;
    if (!after || block_of[after - 1] != block_of[walk->index] || operand->negated ||
        (operand->value && !operand->is_address))
        return NULL;
    const PtxInstruction *producer = &walk->draft->body.instructions.items[after - 1];
    if (producer->guard || producer->result_count != 1)
        return NULL;
    for (unsigned i = 1; i < producer->operand_count; i++) {
        const PtxOperand *source = &producer->operands[i];
        if ((source->kind == PTX_REGISTER && walk->written_at[source->index] >= after) ||
            (source->kind == PTX_SPECIAL && special_is_clock(source->special)))
            return NULL;
    }
    return producer;
}

static void lower_cvta(void *context, const DraftWalk *walk, PtxInstruction *instruction)
{
    Decoder *decoder = context;
    (void)walk;
    if (instruction->opcode != PTX_OP_CVTA || instruction->operand_count != 2 ||
        instruction->result_count != 1)
        return;
    PtxSpace space = instruction->spaces[0];
    bool is_wide = type_is_wide(instruction->types[0]);
    uint64_t window = space == PTX_SHARED ? SHARED_WINDOW : LOCAL_WINDOW;
    PtxOperand sources[] = {
        instruction->operands[1],
        {PTX_LITERAL, .value = ptx_has(instruction, PTX_MOD_TO) ? -window : window}};
    if (is_wide && space != PTX_GLOBAL && space != PTX_CONST)
        rewrite_as(decoder, instruction,
                   &(PtxInstruction){PTX_OP_ADD, {PTX_S64}, .mnemonic = "add.s64"}, sources, 2);
    else
        rewrite_as_copy(decoder, instruction, sources[0], is_wide);
}

static bool may_contract(const PtxInstruction *instruction)
{
    return ptx_types[instruction->types[0]].kind == PTX_KIND_FLOAT &&
           instruction->result_count == 1 && instruction->operand_count == 3 &&
           instruction->modifier_count == ptx_has(instruction, PTX_MOD_FTZ);
}

// The product in source `side` of a sum, if the two can be one instruction.
static const PtxInstruction *product_in(const DraftWalk *walk, const PtxInstruction *sum,
                                        unsigned side)
{
    if ((sum->opcode != PTX_OP_ADD && sum->opcode != PTX_OP_SUB) || !may_contract(sum))
        return NULL;
    const PtxInstruction *product = rewrite_producer(walk, &sum->operands[side]);
    return product && product->opcode == PTX_OP_MUL && may_contract(product) &&
                   product->types[0] == sum->types[0] &&
                   product->modifier_count == sum->modifier_count
               ? product
               : NULL;
}

static void count_contractible_reads(void *context, const DraftWalk *walk, PtxInstruction *sum)
{
    (void)context;
    for (unsigned side = 1; side <= 2; side++)
        if (product_in(walk, sum, side))
            walk->draft->registers[sum->operands[side].index].contracted_reads++;
}

static void contract(void *context, const DraftWalk *walk, PtxInstruction *sum)
{
    Decoder *decoder = context;
    for (unsigned side = 1; side <= 2; side++) {
        const PtxInstruction *product = product_in(walk, sum, side);
        if (!product)
            continue;
        // Any other read would keep the product alive.
        uint32_t result = sum->operands[side].index;
        if (walk->draft->registers[result].contracted_reads <
            register_read_count(walk->draft, result))
            continue;
        PtxOperand sources[] = {product->operands[1], product->operands[2],
                                sum->operands[3 - side]};
        const char *name = "fma";
        if (sum->opcode == PTX_OP_SUB) {
            sources[side == 1 ? 2 : 0].negated = true;
            name = side == 1 ? "fms" : "fnma";
        }
        PtxInstruction form = *sum;
        form.opcode = PTX_OP_FMA;
        form.modifiers[form.modifier_count++] = PTX_MOD_RN;
        form.mnemonic =
            arena_format(decoder->arena, "%s.rn%s.%s", name, sum->modifier_count ? ".ftz" : "",
                         ptx_types[sum->types[0]].name);
        rewrite_as(decoder, sum, &form, sources, 3);
        return;
    }
}

void rewrite_function(Decoder *decoder, Draft *draft)
{
    rewrite_each(decoder, draft, lower_cvta);
    if (draft->body.source->is_debug)
        return;
    rewrite_each(decoder, draft, count_contractible_reads);
    rewrite_each(decoder, draft, contract);
}
