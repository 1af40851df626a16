// The tables that ops.h describes, and questions about a single instruction.
#include "ptx/ptx.h"

#include <string.h>

#define OPCODE_ROW(name, spelling, class, meaning) {spelling, PTX_CLASS_##class, meaning},
#define TYPE_ROW(name, spelling, bits, kind) {spelling, bits, PTX_KIND_##kind},
#define SPELLING(name, spelling) spelling,

const PtxOpcodeInfo ptx_opcodes[] = {PTX_OPCODES(OPCODE_ROW)};
const PtxTypeInfo ptx_types[] = {PTX_TYPES(TYPE_ROW)};
const char *const ptx_modifier_names[] = {PTX_MODIFIERS(SPELLING)};
const char *const ptx_special_names[] = {PTX_SPECIALS(SPELLING)};
const char *const ptx_space_names[] = {"generic", "global", "shared", "local", "const", "param"};

bool ptx_has(const PtxInstruction *instruction, PtxModifier modifier)
{
    for (unsigned i = 0; i < instruction->modifier_count; i++)
        if (instruction->modifiers[i] == modifier)
            return true;
    return false;
}

const PtxOperand *ptx_address(const PtxInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].is_address)
            return &instruction->operands[i];
    return NULL;
}

PtxFunction *ptx_callee(const PtxInstruction *instruction)
{
    if (instruction->opcode != PTX_OP_CALL)
        return NULL;
    const PtxOperand *target = &instruction->operands[instruction->result_count];
    return target->kind == PTX_FUNCTION ? target->function : NULL;
}

unsigned ptx_access_width(const PtxInstruction *instruction)
{
    return instruction->vector * ptx_types[instruction->types[0]].bits / 8;
}

bool ptx_is_coherent(const PtxInstruction *instruction)
{
    static const PtxModifier coherent[] = {PTX_MOD_VOLATILE, PTX_MOD_RELAXED, PTX_MOD_ACQUIRE,
                                           PTX_MOD_MMIO,     PTX_MOD_CV,      PTX_MOD_CG};
    for (size_t i = 0; i < sizeof coherent / sizeof *coherent; i++)
        if (ptx_has(instruction, coherent[i]))
            return true;
    return false;
}

bool ptx_is_pure(const PtxInstruction *instruction)
{
    return ptx_class(instruction) <= PTX_CLASS_VIDEO && !ptx_has(instruction, PTX_MOD_CC);
}

bool ptx_uses_memory(const PtxInstruction *instruction)
{
    PtxClass class = ptx_class(instruction);
    return instruction->spaces[0] != PTX_PARAM &&
           (class == PTX_CLASS_MEMORY || class == PTX_CLASS_TEXTURE ||
            instruction->opcode == PTX_OP_WMMA);
}

bool ptx_is_block_barrier(const PtxInstruction *instruction)
{
    return ptx_class(instruction) == PTX_CLASS_BARRIER && !ptx_has(instruction, PTX_MOD_WARP);
}

static bool is_narrow_float(PtxType type)
{
    return ptx_is_float(type) && type != PTX_F64;
}

bool ptx_widens_to_double(const PtxInstruction *instruction)
{
    return instruction->opcode == PTX_OP_CVT && instruction->types[0] == PTX_F64 &&
           is_narrow_float(instruction->types[1]);
}

bool ptx_narrows_double(const PtxInstruction *instruction)
{
    return instruction->opcode == PTX_OP_CVT && is_narrow_float(instruction->types[0]) &&
           instruction->types[1] == PTX_F64;
}

bool ptx_uses_heap(const PtxInstruction *instruction)
{
    const PtxFunction *callee = ptx_callee(instruction);
    return callee && !callee->is_defined &&
           (strstr(callee->name, "malloc") || strcmp(callee->name, "free") == 0);
}

bool ptx_is_linear(const PtxInstruction *instruction)
{
    switch (instruction->opcode) {
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MUL:
    case PTX_OP_MAD:
    case PTX_OP_SHL:
    case PTX_OP_CVT:
    case PTX_OP_CVTA:
    case PTX_OP_MOV:
        return !ptx_is_float(instruction->types[0]) && !ptx_is_float(instruction->types[1]) &&
               !ptx_has(instruction, PTX_MOD_HI); // which is how a constant divides
    default: return false;
    }
}
