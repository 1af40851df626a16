// Finds what each instruction is for, by slicing backwards from stores, from addresses, and from
// the places where a double becomes a float again.
#include "rules/kernel/shared/code.h"

#include "ptx/worklist.h"
#include "support/map.h"
#include "support/text.h"

bool code_has_type(const PtxInstruction *instruction, PtxType type)
{
    return instruction->types[0] == type || instruction->types[1] == type;
}

const CodeStep *code_source(const Code *code, uint32_t value)
{
    uint32_t step = ptx_definition(code->values, value);
    return step == PTX_NO_STEP ? NULL : &code->steps.items[step];
}

const CodeStep *code_operand_source(const Code *code, const CodeStep *step, uint32_t operand)
{
    return code_source(code, ptx_operand_value(code->values, step->index, operand));
}

bool code_uses_literal(const Code *code, const CodeStep *step, uint32_t wanted)
{
    const PtxInstruction *instruction = step->instruction;
    uint64_t bits;
    for (uint32_t operand = 1; operand < instruction->operand_count; operand++)
        if (ptx_literal(code->values, step->index, operand, &bits) && bits == wanted)
            return true;
    return false;
}

const PtxBlock *code_block(const CodeStep *step)
{
    return &step->flow->blocks.items[step->block];
}

uint32_t code_block_start(const CodeStep *step, uint32_t block)
{
    return step->start + step->flow->blocks.items[block].first;
}

uint32_t code_loop(const CodeStep *step)
{
    return code_block(step)->loop;
}

bool code_in_loop(const CodeStep *step, const PtxFlow *flow, uint32_t header)
{
    return step->flow == flow && ptx_loop_holds(flow, header, step->block);
}

void code_add_reads(Arena *arena, const Code *code, const CodeStep *step, PtxIndices *values)
{
    PTX_EACH (read, ptx_reads(code->values, step->index))
        ARRAY_PUSH(arena, values, *read);
}

void code_add_base(Arena *arena, const Code *code, const CodeStep *step, PtxIndices *values)
{
    uint32_t base = ptx_base(code->values, step->index);
    if (base != PTX_NO_VALUE)
        ARRAY_PUSH(arena, values, base);
}

static bool uses_memory(const void *context, uint32_t step)
{
    const Code *code = context;
    return step < code->steps.count && ptx_uses_memory(code->steps.items[step].instruction);
}

const bool *code_slice(Arena *arena, const Code *code, const PtxIndices *values)
{
    return ptx_slice(arena, code->values, values, uses_memory, code);
}

static void mark_purposes(Arena *scratch, Code *code)
{
    PtxIndices stored = {0}, addresses = {0};
    ARRAY_EACH (step, &code->steps) {
        bool decides = ptx_class(step->instruction) == PTX_CLASS_CONTROL &&
                       (step->inputs->traits & PTX_FROM_GATHER);
        if (decides || ptx_uses_memory(step->instruction))
            code_add_reads(scratch, code, step, &stored);
        if (step->instruction->spaces[0] <= PTX_GLOBAL)
            code_add_base(scratch, code, step, &addresses);
    }
    const bool *makes_data = code_slice(scratch, code, &stored);
    const bool *makes_address = code_slice(scratch, code, &addresses);
    ARRAY_EACH (step, &code->steps) {
        step->makes_data = makes_data[step->index] && !ptx_uses_memory(step->instruction);
        step->makes_address = makes_address[step->index] && !ptx_uses_memory(step->instruction);
    }
}

// Whether a step makes a double of something that was none, or loads one of the user's.
static bool starts_double(const void *context, uint32_t index)
{
    const Code *code = context;
    if (index >= code->steps.count)
        return false;
    const CodeStep *step = &code->steps.items[index];
    const PtxInstruction *instruction = step->instruction;
    if (ptx_uses_memory(instruction))
        return !ptx_is_library_table(step->address);
    return ptx_widens_to_double(instruction) ||
           (instruction->opcode == PTX_OP_CVT && instruction->types[0] == PTX_F64 &&
            !(step->inputs->traits & PTX_FROM_DOUBLE));
}

// Whether a double that only a literal brought about ends here, as a float or as a decision.
// `is_needed` has the steps that make doubles which the program means to have.
static bool ends_promotion(const Code *code, const CodeStep *step, const bool *is_needed)
{
    const PtxInstruction *instruction = step->instruction;
    uint32_t traits = step->inputs->traits;
    if (!(traits & PTX_FROM_DOUBLE_LITERAL) || (traits & PTX_FROM_DOUBLE_DATA))
        return false;
    PTX_EACH (read, ptx_reads(code->values, step->index))
        PTX_EACH (writer, ptx_writers(code->values, *read))
            if (is_needed[*writer])
                return false;
    bool decides = (instruction->opcode == PTX_OP_SETP && instruction->types[0] == PTX_F64) ||
                   (instruction->opcode == PTX_OP_CVT && instruction->types[1] == PTX_F64);
    return ptx_narrows_double(instruction) || (decides && (traits & PTX_FROM_WIDENING));
}

static void mark_promotions(Arena *scratch, Code *code)
{
    PtxIndices needed = {0}, ended = {0};
    ARRAY_EACH (step, &code->steps) {
        const PtxInstruction *instruction = step->instruction;
        if (instruction->types[0] == PTX_F64 &&
            ((ptx_uses_memory(instruction) && instruction->spaces[0] != PTX_LOCAL) ||
             (step->inputs->traits & PTX_FROM_DOUBLE_DATA)))
            code_add_reads(scratch, code, step, &needed);
    }
    const bool *is_needed = ptx_slice(scratch, code->values, &needed, starts_double, code);
    ARRAY_EACH (step, &code->steps)
        if ((step->promoted = ends_promotion(code, step, is_needed)))
            code_add_reads(scratch, code, step, &ended);
    const bool *is_promoted = ptx_slice(scratch, code->values, &ended, starts_double, code);
    ARRAY_EACH (step, &code->steps)
        step->promoted |=
            is_promoted[step->index] && !is_needed[step->index] &&
            (!ptx_uses_memory(step->instruction) || ptx_is_library_table(step->address));
}

// nvcc inlines the math library, and gives its code the place of the statement that calls it.
// Unlike most users' code, it takes numbers apart into bits and refines approximations.
static bool betrays_library(const Code *code, const CodeStep *step)
{
    const PtxInstruction *instruction = step->instruction;
    if (ptx_has(instruction, PTX_MOD_APPROX))
        return true;
    PtxSpan reads = ptx_reads(code->values, step->index);
    if (instruction->opcode != PTX_OP_MOV || reads.count != 1 ||
        ptx_types[instruction->types[0]].kind != PTX_KIND_BITS)
        return false;
    const CodeStep *source = code_source(code, reads.items[0]);
    return source && ptx_is_pure(source->instruction) &&
           ptx_types[source->instruction->types[0]].kind == PTX_KIND_FLOAT &&
           ptx_types[source->instruction->types[0]].bits >= 32 &&
           (instruction->result_count == 2 || source->instruction->types[0] == PTX_F32);
}

static void **statement_slot(Arena *arena, Map *statements, const CodeStep *step)
{
    const PtxLocation *location = step->instruction->location;
    uint64_t key[] = {(uintptr_t)step->flow, location ? location->line : 0,
                      location ? location->column : 0};
    return map_slot(arena, statements, key, sizeof key);
}

// The tests and special cases of a promoted call are promoted with it.
static void mark_library_calls(Arena *scratch, Code *code)
{
    Map calls = {0}, promoted = {0};
    ARRAY_EACH (step, &code->steps) {
        const PtxInstruction *instruction = step->instruction;
        bool is_internal = text_starts_with(instruction->function->name, "__internal");
        if (is_internal || (instruction->location && betrays_library(code, step)))
            *statement_slot(scratch, &calls, step) = step;
        if (step->promoted && instruction->types[0] == PTX_F64)
            *statement_slot(scratch, &promoted, step) = step;
    }
    ARRAY_EACH (step, &code->steps) {
        uint32_t traits = step->inputs->traits;
        step->in_library = *statement_slot(scratch, &calls, step);
        step->promoted |= step->in_library && *statement_slot(scratch, &promoted, step) &&
                          traits & PTX_FROM_DOUBLE && !(traits & PTX_FROM_DOUBLE_DATA) &&
                          !ptx_uses_memory(step->instruction);
    }
}

const Code *code_analyse(Arena *arena, const PtxListing *listing)
{
    Code *code = ARENA_NEW(arena, Code);
    const PtxValues *values = ptx_values(listing);
    *code = (Code){listing, values, ptx_origins(arena, values)};
    ARRAY_RESERVE(arena, &code->steps, listing->instructions.count);
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        const PtxPart *part = ptx_step_part(values, i);
        ARRAY_PUSH(arena, &code->steps,
                   (CodeStep){listing->instructions.items[i], i, &code->origins->inputs[i],
                              &code->origins->addresses[i], part->flow, part->start,
                              part->flow->block_of[i - part->start]});
    }
    Arena scratch = {0};
    mark_purposes(&scratch, code);
    mark_promotions(&scratch, code);
    mark_library_calls(&scratch, code);
    arena_free(&scratch);
    return code;
}
