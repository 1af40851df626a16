// Finds the origins of values: each instruction starts with those that it names itself, and they
// spread forwards until nothing changes.
#include "ptx/origins.h"

#include "ptx/worklist.h"
#include "support/text.h"

bool ptx_is_library_table(const PtxOrigin *address)
{
    return address->variable && text_starts_with(address->variable->name, "__cudart");
}

static uint32_t special_traits(PtxSpecial special)
{
    switch (special) {
    case PTX_SPECIAL_TID_X:
    case PTX_SPECIAL_LANEID: return PTX_FROM_THREAD_X;
    case PTX_SPECIAL_TID_Y:
    case PTX_SPECIAL_TID_Z: return PTX_FROM_THREAD_Y;
    case PTX_SPECIAL_CTAID_X: return PTX_FROM_BLOCK_X;
    case PTX_SPECIAL_CTAID_Y:
    case PTX_SPECIAL_CTAID_Z: return PTX_FROM_BLOCK_Y;
    case PTX_SPECIAL_NCTAID_X:
    case PTX_SPECIAL_NCTAID_Y:
    case PTX_SPECIAL_NCTAID_Z: return PTX_FROM_GRID_SIZE;
    default: return 0;
    }
}

// A double that is set before a loop and again inside it was declared double on purpose.
static bool is_double_accumulator(const PtxValues *values, uint32_t value)
{
    const PtxBlock *first = NULL;
    PTX_EACH (writer, ptx_writers(values, value)) {
        const PtxInstruction *instruction = ptx_step_instruction(values, *writer);
        if (!instruction || instruction->types[0] != PTX_F64 || !ptx_is_pure(instruction) ||
            ptx_class(instruction) == PTX_CLASS_COMPARE)
            continue;
        const PtxBlock *block = ptx_step_block(values, *writer);
        if (first && first->loop != block->loop)
            return true;
        first = first ? first : block;
    }
    return false;
}

// A zero that is chosen in place of a value widens it, as in `ok ? x : 0.0`. One that starts a sum
// does not.
static bool chooses_zero(const PtxValues *values, uint32_t step)
{
    PtxOpcode opcode = ptx_step_instruction(values, step)->opcode;
    PtxSpan results = ptx_writes(values, step);
    return opcode == PTX_OP_SELP || opcode == PTX_OP_MIN || opcode == PTX_OP_MAX ||
           (opcode == PTX_OP_MOV && results.count &&
            ptx_writers(values, results.items[0]).count > 1 &&
            !is_double_accumulator(values, results.items[0]));
}

// The origins of the operands that are not values.
static void seed(const PtxValues *values, uint32_t step, PtxOrigin *inputs, PtxOrigin *address)
{
    const PtxFunction *kernel = values->listing->kernel;
    const PtxInstruction *instruction = ptx_step_instruction(values, step);
    uint32_t if_double = instruction->types[0] == PTX_F64 ? PTX_FROM_DOUBLE_LITERAL : 0;
    if (ptx_class(instruction) == PTX_CLASS_MATH)
        inputs->traits |= if_double;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        if (operand->kind == PTX_SPECIAL)
            inputs->traits |= special_traits(operand->special);
        uint64_t bits;
        if (operand->kind == PTX_LITERAL ? operand->value || chooses_zero(values, step)
                                         : if_double && i && chooses_zero(values, step) &&
                                               ptx_literal(values, step, i, &bits))
            inputs->traits |= if_double;
        if (operand->kind != PTX_VARIABLE || instruction->opcode == PTX_OP_CALL)
            continue;
        int parameter = ptx_parameter_number(kernel, operand->variable);
        if (operand->variable->space != PTX_PARAM) {
            (operand->is_address ? address : inputs)->variable = operand->variable;
        } else if (parameter >= 0) {
            inputs->parameters |= parameter < 64 ? UINT64_C(1) << parameter : 0;
            inputs->traits |= if_double;
        }
    }
}

// Returns whether `into` grew.
static bool merge(PtxOrigin *into, const PtxOrigin *from)
{
    bool grows = (from->traits & ~into->traits) || (from->parameters & ~into->parameters) ||
                 (from->variable && !into->variable);
    into->traits |= from->traits;
    into->parameters |= from->parameters;
    into->variable = into->variable ? into->variable : from->variable;
    return grows;
}

static PtxOrigin origin_of_loaded(const PtxInstruction *load, const PtxOrigin *inputs,
                                  const PtxOrigin *address)
{
    uint32_t place = address->traits | inputs->traits;
    if (ptx_is_library_table(address))
        return (PtxOrigin){place};
    PtxOrigin result = {PTX_FROM_LOAD | (place & PTX_FROM_POSITION)};
    if (load->spaces[0] == PTX_LOCAL)
        result.traits |= PTX_FROM_THREAD_X | (place & PTX_FROM_DOUBLE);
    else if (ptx_types[load->types[0]].bits == 64)
        result.traits |= PTX_FROM_DOUBLE_DATA;
    if (result.traits & PTX_FROM_THREAD)
        result.traits |= PTX_FROM_GATHER;
    return result;
}

static bool makes_integer_of_float(const PtxInstruction *instruction)
{
    PtxTypeKind to = ptx_types[instruction->types[0]].kind;
    return instruction->opcode == PTX_OP_CVT &&
           (to == PTX_KIND_SIGNED || to == PTX_KIND_UNSIGNED) &&
           ptx_is_float(instruction->types[1]);
}

static PtxOrigin origin_of_result(const PtxInstruction *instruction, const PtxOrigin *inputs,
                                  const PtxOrigin *address)
{
    PtxOrigin result = *inputs;
    if (!instruction)
        return result;
    if (ptx_uses_memory(instruction))
        return origin_of_loaded(instruction, inputs, address);
    if (ptx_widens_to_double(instruction))
        result.traits = (result.traits & ~PTX_FROM_DOUBLE) | PTX_FROM_WIDENING;
    else if (ptx_narrows_double(instruction))
        result.traits &= ~PTX_FROM_DOUBLE;
    else if (makes_integer_of_float(instruction))
        result.traits |= PTX_FROM_COORDINATE;
    return result;
}

static void spread(const PtxValues *values, PtxOrigin *of, PtxOrigin *inputs, PtxOrigin *addresses)
{
    Arena scratch = {0};
    PtxWorklist work = ptx_worklist(&scratch, 0, values->step_count);
    ptx_worklist_add_range(&work, 0, values->step_count);
    for (uint32_t step; ptx_worklist_take(&work, &step);) {
        PTX_EACH (value, ptx_reads(values, step))
            merge(&inputs[step], &of[*value]);
        if (ptx_base(values, step) != PTX_NO_VALUE)
            merge(&addresses[step], &of[ptx_base(values, step)]);
        PtxOrigin result =
            origin_of_result(ptx_step_instruction(values, step), &inputs[step], &addresses[step]);
        PTX_EACH (value, ptx_writes(values, step))
            if (merge(&of[*value], &result))
                ptx_worklist_add(&work, ptx_readers(values, *value));
    }
    arena_free(&scratch);
}

const PtxOrigins *ptx_origins(Arena *arena, const PtxValues *values)
{
    const PtxListing *listing = values->listing;
    PtxOrigin *of = ARENA_ARRAY(arena, PtxOrigin, values->value_count);
    PtxOrigin *inputs = ARENA_ARRAY(arena, PtxOrigin, values->step_count);
    PtxOrigin *addresses = ARENA_ARRAY(arena, PtxOrigin, values->step_count);
    for (uint32_t step = 0; step < listing->instructions.count; step++)
        seed(values, step, &inputs[step], &addresses[step]);
    for (uint32_t value = 0; value < values->value_count; value++)
        if (is_double_accumulator(values, value))
            of[value].traits = PTX_FROM_DOUBLE_DATA;
    spread(values, of, inputs, addresses);
    PtxOrigins *origins = ARENA_NEW(arena, PtxOrigins);
    *origins = (PtxOrigins){of, inputs, addresses};
    return origins;
}
