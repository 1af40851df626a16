// Builds the graph of values, spreads traits forward until nothing changes, then slices backward
// from stores, addresses and narrowing conversions.
#include "rules/code.h"

#include "support/map.h"
#include "support/text.h"

enum {
    DOUBLE_TRAITS = TRAIT_WIDENED | TRAIT_DOUBLE_LITERAL | TRAIT_DOUBLE_DATA,
    LONGEST_COPY_CHAIN = 8,
};

typedef struct Builder {
    Arena *arena;
    Code *code;
    Map parameters; // a variable's address to its value's number
} Builder;

bool code_has_type(const PtxInstruction *instruction, PtxType type)
{
    return instruction->types[0] == type || instruction->types[1] == type;
}

bool code_is_barrier(const PtxInstruction *instruction)
{
    return ptx_class(instruction) == PTX_CLASS_BARRIER && !ptx_has(instruction, PTX_MOD_WARP);
}

bool code_is_library_table(const Provenance *address)
{
    return address->variable && text_starts_with(address->variable->name, "__cudart");
}

uint32_t code_value(const Code *code, const Step *step, uint32_t operand)
{
    const PtxInstruction *instruction = step->instruction;
    if (operand >= instruction->operand_count ||
        instruction->operands[operand].kind != PTX_REGISTER)
        return CODE_NO_VALUE;
    uint32_t value = step->first_value + instruction->operands[operand].index;
    return value < code->values.count ? value : CODE_NO_VALUE;
}

const Step *code_source(const Code *code, uint32_t value)
{
    for (int copies = 0; copies < LONGEST_COPY_CHAIN && value != CODE_NO_VALUE; copies++) {
        const PtxIndices *writers = &code->values.items[value].writers;
        if (writers->count != 1)
            return NULL;
        const Step *step = &code->steps.items[writers->items[0]];
        if (!step->instruction)
            return NULL;
        if (step->instruction->opcode != PTX_OP_MOV || step->reads.count != 1)
            return step;
        value = step->reads.items[0];
    }
    return NULL;
}

bool code_literal(const Code *code, const Step *step, uint32_t operand, uint64_t *bits)
{
    const Step *source = code_source(code, code_value(code, step, operand));
    if (source && source->instruction->opcode == PTX_OP_MOV) {
        step = source;
        operand = 1;
    }
    if (operand >= step->instruction->operand_count)
        return false;
    *bits = step->instruction->operands[operand].value;
    return step->instruction->operands[operand].kind == PTX_LITERAL;
}

uint32_t code_loop(const Step *step)
{
    return step->flow->blocks.items[step->block].loop;
}

bool code_in_loop(const Step *step, const PtxFlow *flow, uint32_t header)
{
    return step->flow == flow && ptx_loop_holds(flow, header, step->block);
}

// Building the graph

static uint32_t parameter_value(Builder *builder, const PtxVariable *variable)
{
    void **slot = map_slot(builder->arena, &builder->parameters, &variable, sizeof variable);
    if (!*slot) {
        uint32_t value = builder->code->values.count;
        *slot = arena_copy(builder->arena, &value, sizeof value);
        ARRAY_PUSH(builder->arena, &builder->code->values, (Value){0});
    }
    return *(uint32_t *)*slot;
}

static uint32_t special_traits(PtxSpecial special)
{
    switch (special) {
    case PTX_SPECIAL_TID_X:
    case PTX_SPECIAL_LANEID: return TRAIT_THREAD_X;
    case PTX_SPECIAL_TID_Y:
    case PTX_SPECIAL_TID_Z: return TRAIT_THREAD_Y;
    case PTX_SPECIAL_CTAID_X: return TRAIT_BLOCK_X;
    case PTX_SPECIAL_CTAID_Y:
    case PTX_SPECIAL_CTAID_Z: return TRAIT_BLOCK_Y;
    case PTX_SPECIAL_NCTAID_X:
    case PTX_SPECIAL_NCTAID_Y:
    case PTX_SPECIAL_NCTAID_Z: return TRAIT_GRID_SIZE;
    default: return 0;
    }
}

static void add_variable(Builder *builder, Step *step, const PtxOperand *operand)
{
    const PtxVariable *variable = operand->variable;
    const PtxFunction *kernel = builder->code->listing->kernel;
    if (variable->space != PTX_PARAM) {
        (operand->is_address ? &step->address : &step->inputs)->variable = variable;
        return;
    }
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        if (kernel->parameters.items[i] != variable)
            continue;
        step->inputs.parameters |= i < 64 ? UINT64_C(1) << i : 0;
        step->inputs.traits |= step->instruction->types[0] == PTX_F64 ? TRAIT_DOUBLE_LITERAL : 0;
        return;
    }
    uint32_t value = parameter_value(builder, variable);
    ARRAY_PUSH(builder->arena,
               step->instruction->opcode == PTX_OP_ST ? &step->writes : &step->reads, value);
}

static void add_operands(Builder *builder, Step *step)
{
    const PtxInstruction *instruction = step->instruction;
    bool is_double = instruction->types[0] == PTX_F64;
    if (is_double && ptx_class(instruction) == PTX_CLASS_MATH)
        step->inputs.traits |= TRAIT_DOUBLE_LITERAL;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        uint32_t value = code_value(builder->code, step, i);
        if (value != CODE_NO_VALUE && operand->is_address && step->base == CODE_NO_VALUE)
            step->base = value;
        else if (value != CODE_NO_VALUE)
            ARRAY_PUSH(builder->arena, i < instruction->result_count ? &step->writes : &step->reads,
                       value);
        else if (operand->kind == PTX_SPECIAL)
            step->inputs.traits |= special_traits(operand->special);
        else if (operand->kind == PTX_LITERAL && is_double && operand->value)
            step->inputs.traits |= TRAIT_DOUBLE_LITERAL;
        else if (operand->kind == PTX_VARIABLE && instruction->opcode != PTX_OP_CALL)
            add_variable(builder, step, operand);
    }
    if (instruction->guard && instruction->guard->kind == PTX_REGISTER)
        ARRAY_PUSH(builder->arena, &step->reads, step->first_value + instruction->guard->index);
}

static void add_passing(Builder *builder, const PtxVariable *from, const PtxVariable *to)
{
    Step step = {.base = CODE_NO_VALUE};
    ARRAY_PUSH(builder->arena, &step.reads, parameter_value(builder, from));
    ARRAY_PUSH(builder->arena, &step.writes, parameter_value(builder, to));
    ARRAY_PUSH(builder->arena, &builder->code->steps, step);
}

static void add_call(Builder *builder, const PtxInstruction *call)
{
    const PtxFunction *callee = ptx_callee(call);
    size_t argument = 0;
    for (uint32_t i = 0; callee && i < call->operand_count; i++) {
        const PtxOperand *operand = &call->operands[i];
        if (operand->kind != PTX_VARIABLE)
            continue;
        if (i < call->result_count && i < callee->results.count)
            add_passing(builder, callee->results.items[i], operand->variable);
        else if (i >= call->result_count && argument < callee->parameters.count)
            add_passing(builder, operand->variable, callee->parameters.items[argument++]);
    }
}

static void build(Builder *builder)
{
    Arena *arena = builder->arena;
    Code *code = builder->code;
    ARRAY_EACH (each, &code->listing->functions) {
        const PtxFunction *function = *each;
        Step step = {.base = CODE_NO_VALUE,
                     .flow = ptx_flow(arena, function),
                     .start = code->steps.count,
                     .first_value = code->values.count};
        ARRAY_RESERVE(arena, &code->values, function->registers.count);
        code->values.count += function->registers.count;
        for (size_t i = 0; i < function->instructions.count; i++) {
            step.instruction = &function->instructions.items[i];
            step.block = step.flow->block_of[i];
            add_operands(builder, ARRAY_PUSH(arena, &code->steps, step));
        }
    }
    ARRAY_EACH (instruction, &code->listing->instructions)
        add_call(builder, *instruction);
    for (uint32_t i = 0; i < code->steps.count; i++)
        ARRAY_EACH (value, &code->steps.items[i].writes)
            ARRAY_PUSH(arena, &code->values.items[*value].writers, i);
}

// Forward: traits

// A double that is set before a loop and again inside it was declared double on purpose.
static void mark_accumulators(Code *code)
{
    ARRAY_EACH (value, &code->values) {
        const Step *first = NULL;
        ARRAY_EACH (writer, &value->writers) {
            const Step *step = &code->steps.items[*writer];
            if (!step->instruction || step->instruction->types[0] != PTX_F64 ||
                !ptx_is_pure(step->instruction) ||
                ptx_class(step->instruction) == PTX_CLASS_COMPARE)
                continue;
            if (first && code_loop(first) != code_loop(step))
                value->from.traits |= TRAIT_DOUBLE_DATA;
            first = first ? first : step;
        }
    }
}

static bool merge(Provenance *into, const Provenance *from)
{
    bool grows = (from->traits & ~into->traits) || (from->parameters & ~into->parameters) ||
                 (from->variable && !into->variable);
    into->traits |= from->traits;
    into->parameters |= from->parameters;
    into->variable = into->variable ? into->variable : from->variable;
    return grows;
}

static bool uses_memory(const Step *step)
{
    const PtxInstruction *instruction = step->instruction;
    return instruction && instruction->spaces[0] != PTX_PARAM &&
           (ptx_class(instruction) == PTX_CLASS_MEMORY ||
            ptx_class(instruction) == PTX_CLASS_TEXTURE || instruction->opcode == PTX_OP_WMMA);
}

static bool converts(const Step *step, PtxTypeKind to, PtxTypeKind from)
{
    const PtxInstruction *instruction = step->instruction;
    return instruction && instruction->opcode == PTX_OP_CVT &&
           ptx_types[instruction->types[0]].kind == to &&
           ptx_types[instruction->types[1]].kind == from;
}

static bool widens(const Step *step)
{
    return converts(step, PTX_KIND_FLOAT, PTX_KIND_FLOAT) &&
           step->instruction->types[0] == PTX_F64 && step->instruction->types[1] != PTX_F64;
}

static bool narrows(const Step *step)
{
    return converts(step, PTX_KIND_FLOAT, PTX_KIND_FLOAT) &&
           step->instruction->types[0] != PTX_F64 && step->instruction->types[1] == PTX_F64;
}

static Provenance loaded(const Step *step)
{
    uint32_t address = step->address.traits | step->inputs.traits;
    if (code_is_library_table(&step->address))
        return (Provenance){address};
    Provenance result = {TRAIT_LOADED | (address & TRAIT_POSITION)};
    if (step->instruction->spaces[0] == PTX_LOCAL)
        result.traits |= TRAIT_THREAD_X | (address & DOUBLE_TRAITS);
    else if (ptx_types[step->instruction->types[0]].bits == 64)
        result.traits |= TRAIT_DOUBLE_DATA;
    if (result.traits & TRAIT_THREAD)
        result.traits |= TRAIT_GATHERED;
    return result;
}

static Provenance result_of(const Step *step)
{
    if (uses_memory(step))
        return loaded(step);
    Provenance result = step->inputs;
    if (widens(step))
        result.traits = (result.traits & ~DOUBLE_TRAITS) | TRAIT_WIDENED;
    else if (narrows(step))
        result.traits &= ~DOUBLE_TRAITS;
    else if (converts(step, PTX_KIND_SIGNED, PTX_KIND_FLOAT) ||
             converts(step, PTX_KIND_UNSIGNED, PTX_KIND_FLOAT))
        result.traits |= TRAIT_COORDINATE;
    return result;
}

// For each value, the steps that read it or have it in their address.
static PtxIndices *find_readers(Arena *arena, const Code *code)
{
    PtxIndices *readers = ARENA_ARRAY(arena, PtxIndices, code->values.count);
    for (uint32_t i = 0; i < code->steps.count; i++) {
        const Step *step = &code->steps.items[i];
        ARRAY_EACH (value, &step->reads)
            ARRAY_PUSH(arena, &readers[*value], i);
        if (step->base != CODE_NO_VALUE)
            ARRAY_PUSH(arena, &readers[step->base], i);
    }
    return readers;
}

static void update(Code *code, Step *step, const PtxIndices *readers, char *stale)
{
    ARRAY_EACH (value, &step->reads)
        merge(&step->inputs, &code->values.items[*value].from);
    if (step->base != CODE_NO_VALUE)
        merge(&step->address, &code->values.items[step->base].from);
    Provenance result = result_of(step);
    ARRAY_EACH (value, &step->writes)
        if (merge(&code->values.items[*value].from, &result))
            ARRAY_EACH (reader, &readers[*value])
                stale[*reader] = true;
}

// A chain of calls takes a round for each link, so a round visits only the steps with new inputs.
static void spread(Arena *arena, Code *code)
{
    const PtxIndices *readers = find_readers(arena, code);
    size_t count = code->steps.count;
    char *stale = memset(ARENA_ARRAY(arena, char, count + 1), true, count);
    for (char *at = memchr(stale, true, count); at;) {
        *at = false;
        update(code, &code->steps.items[at - stale], readers, stale);
        at = memchr(at + 1, true, stale + count - at - 1) ?: memchr(stale, true, count);
    }
}

// Backward: slices

typedef bool StepTest(const Step *step);

// The steps that go into some values, down to and including those that `ends` picks.
static const bool *slice(Arena *arena, const Code *code, PtxIndices *values, StepTest *ends)
{
    bool *marks = ARENA_ARRAY(arena, bool, code->steps.count + 1);
    while (values->count) {
        const Value *value = &code->values.items[values->items[--values->count]];
        ARRAY_EACH (writer, &value->writers) {
            const Step *step = &code->steps.items[*writer];
            if (marks[*writer])
                continue;
            marks[*writer] = true;
            if (ends(step))
                continue;
            ARRAY_EACH (read, &step->reads)
                ARRAY_PUSH(arena, values, *read);
            if (step->base != CODE_NO_VALUE)
                ARRAY_PUSH(arena, values, step->base);
        }
    }
    return marks;
}

static void add_reads(Arena *arena, PtxIndices *values, const Step *step)
{
    ARRAY_EACH (read, &step->reads)
        ARRAY_PUSH(arena, values, *read);
}

static bool starts_double(const Step *step)
{
    if (uses_memory(step))
        return !code_is_library_table(&step->address);
    return widens(step) ||
           (step->instruction && step->instruction->opcode == PTX_OP_CVT &&
            step->instruction->types[0] == PTX_F64 && !(step->inputs.traits & DOUBLE_TRAITS));
}

// Where a double that a literal brought about stops being one.
static bool ends_promotion(const Code *code, const Step *step, const bool *kept)
{
    const PtxInstruction *instruction = step->instruction;
    uint32_t traits = step->inputs.traits;
    if (!instruction || !(traits & TRAIT_DOUBLE_LITERAL) || (traits & TRAIT_DOUBLE_DATA))
        return false;
    ARRAY_EACH (read, &step->reads)
        ARRAY_EACH (writer, &code->values.items[*read].writers)
            if (kept[*writer])
                return false;
    bool decides = (instruction->opcode == PTX_OP_SETP && instruction->types[0] == PTX_F64) ||
                   (instruction->opcode == PTX_OP_CVT && instruction->types[1] == PTX_F64);
    return narrows(step) || (decides && (traits & TRAIT_WIDENED));
}

static void mark_promotions(Arena *arena, Code *code)
{
    PtxIndices values = {0};
    ARRAY_EACH (step, &code->steps)
        if ((uses_memory(step) && step->instruction->types[0] == PTX_F64 &&
             step->instruction->spaces[0] != PTX_LOCAL) ||
            (step->instruction && step->instruction->types[0] == PTX_F64 &&
             (step->inputs.traits & TRAIT_DOUBLE_DATA)))
            add_reads(arena, &values, step);
    const bool *kept = slice(arena, code, &values, starts_double);
    ARRAY_EACH (step, &code->steps)
        if ((step->promoted = ends_promotion(code, step, kept)))
            add_reads(arena, &values, step);
    const bool *promoted = slice(arena, code, &values, starts_double);
    for (size_t i = 0; i < code->steps.count; i++) {
        Step *step = &code->steps.items[i];
        step->promoted |= promoted[i] && !kept[i] &&
                          (!uses_memory(step) || code_is_library_table(&step->address));
    }
}

// nvcc inlines the math library, and gives its code the place of the statement that calls it.
// Unlike most users' code, it takes numbers apart into bits and refines approximations.
static bool betrays_library(const Code *code, const Step *step)
{
    const PtxInstruction *instruction = step->instruction;
    if (ptx_has(instruction, PTX_MOD_APPROX))
        return true;
    if (instruction->opcode != PTX_OP_MOV || step->reads.count != 1 ||
        ptx_types[instruction->types[0]].kind != PTX_KIND_BITS)
        return false;
    const Step *source = code_source(code, step->reads.items[0]);
    return source && ptx_is_pure(source->instruction) &&
           ptx_types[source->instruction->types[0]].kind == PTX_KIND_FLOAT &&
           ptx_types[source->instruction->types[0]].bits >= 32 &&
           (instruction->result_count == 2 || source->instruction->types[0] == PTX_F32);
}

static void **statement_slot(Arena *arena, Map *statements, const Step *step)
{
    const PtxLocation *location = step->instruction->location;
    uint64_t key[] = {(uintptr_t)step->flow, location ? location->line : 0,
                      location ? location->column : 0};
    return map_slot(arena, statements, key, sizeof key);
}

// A promoted call's tests and special cases are promoted with it.
static void mark_library_calls(Arena *arena, Code *code)
{
    Map calls = {0}, promoted = {0};
    Step *end = code->steps.items + code->listing->instructions.count;
    for (Step *step = code->steps.items; step < end; step++) {
        const PtxInstruction *instruction = step->instruction;
        bool is_internal = text_starts_with(instruction->function->name, "__internal");
        if (is_internal || (instruction->location && betrays_library(code, step)))
            *statement_slot(arena, &calls, step) = step;
        if (step->promoted && instruction->types[0] == PTX_F64)
            *statement_slot(arena, &promoted, step) = step;
    }
    for (Step *step = code->steps.items; step < end; step++) {
        step->in_library = *statement_slot(arena, &calls, step);
        step->promoted |= step->in_library && *statement_slot(arena, &promoted, step) &&
                          step->inputs.traits & DOUBLE_TRAITS &&
                          !(step->inputs.traits & TRAIT_DOUBLE_DATA) && !uses_memory(step);
    }
}

static void mark_purposes(Arena *arena, Code *code)
{
    PtxIndices stored = {0}, addresses = {0};
    ARRAY_EACH (step, &code->steps) {
        const PtxInstruction *instruction = step->instruction;
        bool decides = instruction && ptx_class(instruction) == PTX_CLASS_CONTROL &&
                       (step->inputs.traits & TRAIT_GATHERED);
        if (decides || uses_memory(step))
            add_reads(arena, &stored, step);
        if (instruction && step->base != CODE_NO_VALUE && instruction->spaces[0] <= PTX_GLOBAL)
            ARRAY_PUSH(arena, &addresses, step->base);
    }
    const bool *makes_data = slice(arena, code, &stored, uses_memory);
    const bool *makes_address = slice(arena, code, &addresses, uses_memory);
    for (size_t i = 0; i < code->steps.count; i++) {
        Step *step = &code->steps.items[i];
        step->makes_data = makes_data[i] && !uses_memory(step);
        step->makes_address = makes_address[i] && !uses_memory(step);
    }
}

const Code *code_analyse(Arena *arena, const PtxListing *listing)
{
    Builder builder = {arena, ARENA_NEW(arena, Code)};
    builder.code->listing = listing;
    build(&builder);
    mark_accumulators(builder.code);
    spread(arena, builder.code);
    mark_purposes(arena, builder.code);
    mark_promotions(arena, builder.code);
    mark_library_calls(arena, builder.code);
    return builder.code;
}
