// Finds an instruction's meaning in the families' tables, and decodes its types and modifiers once
// (semantic_choose).
#include "exec/semantics/meaning.h"

static const Meaning *const families[] = {
    semantic_integers,     semantic_floats,   semantic_bitwise,   semantic_comparisons,
    semantic_conversions,  semantic_video,    semantic_warp,      semantic_atomics,
    semantic_asynchronous, semantic_textures, semantic_fragments, semantic_matrices,
};

// Modifiers that turn a supported opcode into a feature that is not.
static const struct {
    PtxModifier modifier;
    const char *feature;
} refusals[] = {
    {PTX_MOD_TENSOR, "tensor copies"},
    {PTX_MOD_OOB, "tensor copies"},
    {PTX_MOD_REDUCE, "bulk reductions"},
    {PTX_MOD_SP, "sparse matrix products"},
};

static void decode_modifier(MeaningForm *form, PtxModifier modifier)
{
    form->has[modifier] = true;
    switch (modifier) {
    case PTX_MOD_RZ:
    case PTX_MOD_RZI: form->rounding = ROUND_ZERO; break;
    case PTX_MOD_RM:
    case PTX_MOD_RMI: form->rounding = ROUND_DOWN; break;
    case PTX_MOD_RP:
    case PTX_MOD_RPI: form->rounding = ROUND_UP; break;
    case PTX_MOD_RNA: form->rounding = ROUND_AWAY; break;
    case PTX_MOD_LO: form->comparison = PTX_MOD_LT; break;
    case PTX_MOD_HI: form->comparison = PTX_MOD_GT; break;
    default:
        if (modifier >= PTX_MOD_EQ && modifier <= PTX_MOD_SUBNORMAL)
            form->comparison = modifier;
        if (modifier >= PTX_MOD_AND && modifier <= PTX_MOD_CAS)
            form->operation = modifier;
    }
}

static MeaningForm *decode_form(Arena *arena, const PtxInstruction *instruction)
{
    MeaningForm *form = ARENA_NEW(arena, MeaningForm);
    form->opcode = instruction->opcode;
    for (size_t i = 0; i < COUNT_OF(form->types); i++)
        form->types[i] = semantic_element(instruction->types[i]);
    form->has[PTX_MOD_NONE] = true;
    for (unsigned i = 0; i < instruction->modifier_count; i++)
        decode_modifier(form, instruction->modifiers[i]);
    form->result_count = instruction->result_count;
    form->source_count = instruction->operand_count - instruction->result_count;
    form->source_count -= form->source_count && form->has[PTX_MOD_CACHE_HINT];
    return form;
}

static bool fits(const Meaning *meaning, const MeaningForm *form)
{
    TypeSet second_types = meaning->second_types ? meaning->second_types : TYPE(NONE);
    return meaning->opcode == form->opcode && form->has[meaning->needs] &&
           (meaning->types >> form->types[0].type & 1) &&
           (second_types >> form->types[1].type & 1) &&
           (meaning->results >> MIN(form->result_count, 31) & 1) &&
           (meaning->sources >> MIN(form->source_count, 31) & 1);
}

static Semantic describe(const Meaning *meaning, const MeaningForm *form)
{
    Semantic semantic = {meaning->run, form, SEMANTIC_ALONE};
    if (form->has[PTX_MOD_ALIGNED] || ptx_opcodes[form->opcode].class == PTX_CLASS_MATRIX) {
        semantic.waits = SEMANTIC_WHOLE_WARP;
    } else if (form->has[PTX_MOD_SYNC] && ptx_opcodes[form->opcode].class == PTX_CLASS_WARP &&
               form->source_count) {
        semantic.waits = SEMANTIC_MEMBERS;
        semantic.members = form->source_count - 1;
    }
    return semantic;
}

bool semantic_choose(Arena *arena, const PtxInstruction *instruction, Semantic *semantic,
                     Error *error)
{
    if (instruction->opcode == PTX_OP_UNKNOWN)
        return error_set(error, "it has %s", ptx_opcodes[PTX_OP_UNKNOWN].meaning);
    if (ptx_class(instruction) == PTX_CLASS_REFUSED)
        return error_set(error, "there is no support for %s",
                         ptx_opcodes[instruction->opcode].meaning);
    MeaningForm *form = decode_form(arena, instruction);
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (form->has[refusals[i].modifier])
            return error_set(error, "there is no support for %s", refusals[i].feature);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const Meaning *meaning = families[i]; meaning->run; meaning++) {
            if (fits(meaning, form) &&
                (!meaning->prepare || meaning->prepare(arena, instruction, form))) {
                *semantic = describe(meaning, form);
                return true;
            }
        }
    }
    return error_set(error, "no supported form of `%s` has these types, modifiers and operands",
                     ptx_opcodes[instruction->opcode].name);
}
