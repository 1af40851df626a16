// Builds the graph of values. One pass lists the values that each step names, and a counting sort
// turns that round into the steps that name each value.
#include "ptx/values.h"

#include "support/map.h"

#include <assert.h>

enum { LONGEST_COPY_CHAIN = 8 };

_Static_assert(PTX_MOST_OPERANDS < UINT8_MAX, "a step counts its operands and guard in a byte");

typedef struct GraphBuilder {
    Arena scratch;
    PtxValues *values;
    ARRAY(PtxStep) steps;
    PtxIndices named;
    Map carriers; // from a .param variable to its value, plus one
} GraphBuilder;

static uint32_t carrier_value(GraphBuilder *builder, const PtxVariable *variable)
{
    void **slot = map_slot(&builder->scratch, &builder->carriers, &variable, sizeof variable);
    if (!*slot)
        *slot = (void *)(uintptr_t)++builder->values->value_count;
    return (uint32_t)((uintptr_t)*slot - 1);
}

// The kernel's own parameters are inputs, which nothing writes, and so are not values.
static bool is_carrier(const GraphBuilder *builder, const PtxOperand *operand)
{
    return operand->kind == PTX_VARIABLE && operand->variable->space == PTX_PARAM &&
           ptx_parameter_number(builder->values->listing->kernel, operand->variable) < 0;
}

static void add_step(GraphBuilder *builder, uint32_t part, PtxSpan writes, PtxSpan reads,
                     uint32_t base)
{
    Arena *scratch = &builder->scratch;
    ARRAY_PUSH(scratch, &builder->steps,
               (PtxStep){part, (uint32_t)builder->named.count, (uint8_t)writes.count,
                         (uint8_t)reads.count, base != PTX_NO_VALUE});
    PTX_EACH (value, writes)
        ARRAY_PUSH(scratch, &builder->named, *value);
    PTX_EACH (value, reads)
        ARRAY_PUSH(scratch, &builder->named, *value);
    if (base != PTX_NO_VALUE)
        ARRAY_PUSH(scratch, &builder->named, base);
}

static void add_instruction(GraphBuilder *builder, uint32_t part, const PtxInstruction *instruction)
{
    uint32_t writes[PTX_MOST_OPERANDS], reads[PTX_MOST_OPERANDS + 1], base = PTX_NO_VALUE;
    size_t write_count = 0, read_count = 0;
    uint32_t first_value = builder->values->parts[part].first_value;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        bool is_register = operand->kind == PTX_REGISTER;
        if (!is_register && (instruction->opcode == PTX_OP_CALL || !is_carrier(builder, operand)))
            continue;
        uint32_t value =
            is_register ? first_value + operand->index : carrier_value(builder, operand->variable);
        if (is_register && operand->is_address && base == PTX_NO_VALUE)
            base = value;
        else if (is_register ? i < instruction->result_count : instruction->opcode == PTX_OP_ST)
            writes[write_count++] = value;
        else
            reads[read_count++] = value;
    }
    if (instruction->guard)
        reads[read_count++] = first_value + instruction->guard->index;
    add_step(builder, part, (PtxSpan){writes, write_count}, (PtxSpan){reads, read_count}, base);
}

static void add_passing(GraphBuilder *builder, uint32_t part, const PtxVariable *from,
                        const PtxVariable *to)
{
    uint32_t read = carrier_value(builder, from), written = carrier_value(builder, to);
    add_step(builder, part, (PtxSpan){&written, 1}, (PtxSpan){&read, 1}, PTX_NO_VALUE);
}

static void add_passings(GraphBuilder *builder, uint32_t part, const PtxInstruction *call)
{
    const PtxFunction *callee = ptx_callee(call);
    size_t argument = 0;
    for (uint32_t i = 0; callee && i < call->operand_count; i++) {
        const PtxOperand *operand = &call->operands[i];
        if (operand->kind != PTX_VARIABLE)
            continue;
        if (i < call->result_count && i < callee->results.count)
            add_passing(builder, part, callee->results.items[i], operand->variable);
        else if (i >= call->result_count && argument < callee->parameters.count)
            add_passing(builder, part, operand->variable, callee->parameters.items[argument++]);
    }
}

static void add_steps(Arena *arena, GraphBuilder *builder)
{
    PtxValues *values = builder->values;
    const PtxListing *listing = values->listing;
    PtxPart *parts = ARENA_ARRAY(arena, PtxPart, listing->functions.count);
    values->parts = parts;
    for (uint32_t i = 0; i < listing->functions.count; i++) {
        const PtxFunction *function = listing->functions.items[i];
        parts[i] =
            (PtxPart){ptx_flow(arena, function), listing->starts.items[i], values->value_count};
        assert(parts[i].start == builder->steps.count);
        values->value_count += function->registers.count;
        ARRAY_EACH (instruction, &function->instructions)
            add_instruction(builder, i, instruction);
    }
    for (uint32_t i = 0; i < listing->functions.count; i++)
        ARRAY_EACH (instruction, &listing->functions.items[i]->instructions)
            if (instruction->opcode == PTX_OP_CALL)
                add_passings(builder, i, instruction);
}

// Which run of `users` the i-th value that a step names puts it in.
static size_t run_of(const PtxValues *values, const PtxStep *step, unsigned i)
{
    return 2 * (size_t)values->named[step->first + i] + (i >= step->write_count);
}

static unsigned named_count(const PtxStep *step)
{
    return step->write_count + step->read_count + step->has_base;
}

// Finds where each run ends, then fills it backwards, which leaves where it starts.
static void find_users(Arena *arena, PtxValues *values)
{
    size_t runs = 2 * (size_t)values->value_count;
    uint32_t *first = ARENA_ARRAY(arena, uint32_t, runs + 1);
    for (const PtxStep *step = values->steps; step < values->steps + values->step_count; step++)
        for (unsigned i = 0; i < named_count(step); i++)
            first[run_of(values, step, i)]++;
    for (size_t run = 1; run <= runs; run++)
        first[run] += first[run - 1];
    uint32_t *users = ARENA_ARRAY(arena, uint32_t, first[runs]);
    for (uint32_t step = values->step_count; step--;)
        for (unsigned i = 0; i < named_count(&values->steps[step]); i++)
            users[--first[run_of(values, &values->steps[step], i)]] = step;
    values->users = users;
    values->first_user = first;
}

const PtxValues *ptx_values(const PtxListing *listing)
{
    if (*listing->values)
        return *listing->values;
    Arena *arena = listing->module->arena;
    PtxValues *values = ARENA_NEW(arena, PtxValues);
    values->listing = listing;
    GraphBuilder builder = {.values = values};
    ARRAY_RESERVE(&builder.scratch, &builder.steps, listing->instructions.count);
    add_steps(arena, &builder);
    values->step_count = (uint32_t)builder.steps.count;
    values->steps = arena_copy(arena, builder.steps.items, builder.steps.count * sizeof(PtxStep));
    values->named = arena_copy(arena, builder.named.items, builder.named.count * sizeof(uint32_t));
    arena_free(&builder.scratch);
    find_users(arena, values);
    return *listing->values = values;
}

PtxSpan ptx_steps_within(PtxSpan steps, uint32_t first, uint32_t end)
{
    assert(first <= end);
    size_t before = ARRAY_COUNT_LEADING(step, &steps, *step < first);
    size_t up_to_end = ARRAY_COUNT_LEADING(step, &steps, *step < end);
    return (PtxSpan){steps.items + before, up_to_end - before};
}

uint32_t ptx_operand_value(const PtxValues *values, uint32_t step, uint32_t operand)
{
    const PtxInstruction *instruction = ptx_step_instruction(values, step);
    assert(instruction);
    if (operand >= instruction->operand_count ||
        instruction->operands[operand].kind != PTX_REGISTER)
        return PTX_NO_VALUE;
    return ptx_step_part(values, step)->first_value + instruction->operands[operand].index;
}

bool ptx_result_is_read(const PtxValues *values, uint32_t step)
{
    PTX_EACH (value, ptx_writes(values, step))
        if (ptx_readers(values, *value).count)
            return true;
    return false;
}

uint32_t ptx_definition(const PtxValues *values, uint32_t value)
{
    for (int copies = 0; copies < LONGEST_COPY_CHAIN && value != PTX_NO_VALUE; copies++) {
        PtxSpan writers = ptx_writers(values, value);
        if (writers.count != 1 || !ptx_step_instruction(values, writers.items[0]))
            break;
        uint32_t step = writers.items[0];
        PtxSpan reads = ptx_reads(values, step);
        if (ptx_step_instruction(values, step)->opcode != PTX_OP_MOV || reads.count != 1)
            return step;
        value = reads.items[0];
    }
    return PTX_NO_STEP;
}

bool ptx_literal(const PtxValues *values, uint32_t step, uint32_t operand, uint64_t *bits)
{
    const PtxInstruction *instruction = ptx_step_instruction(values, step);
    uint32_t source = ptx_definition(values, ptx_operand_value(values, step, operand));
    if (source != PTX_NO_STEP && ptx_step_instruction(values, source)->opcode == PTX_OP_MOV) {
        instruction = ptx_step_instruction(values, source);
        operand = 1;
    }
    if (operand >= instruction->operand_count)
        return false;
    *bits = instruction->operands[operand].value;
    return instruction->operands[operand].kind == PTX_LITERAL;
}
