// Works out each register as a polynomial of indices and inputs, in one pass over the kernel as it
// is written. A register that a loop updates gets a counter added, to stand for the later turns.
// A later write replaces an earlier one, so this is not a job for the worklist.
#include "check/walk.h"

#include "ptx/values.h"
#include "support/bits.h"

#include <math.h>

typedef struct RegisterState {
    Symbolic *value;
    bool is_carried;
} RegisterState;

typedef struct KernelWalk {
    Arena *arena, scratch;
    Usage *usage;
    const PtxFlow *flow;
    RegisterState *registers;
    uint32_t index;         // of the instruction
    uint32_t guarded_until; // the furthest target of a branch on the thread's own index
} KernelWalk;

static Symbolic value_of(double scale, unsigned factor)
{
    return (Symbolic){polynomial_of(scale, factor), factor ? factor_set(factor, 1) : 0};
}

_Static_assert(PTX_SPECIAL_TID_X == 0 && PTX_SPECIAL_NCTAID_X == FACTOR_GRID_SIZE - FACTOR_THREAD,
               "the special registers of a thread's position are in the order of their factors");

static Symbolic read_special(const Usage *usage, PtxSpecial special)
{
    if (special > PTX_SPECIAL_NCTAID_Z) {
        Symbolic value =
            value_of(1, special == PTX_SPECIAL_LANEID ? FACTOR_THREAD : FACTOR_UNKNOWN);
        value.is_wrapped = special == PTX_SPECIAL_LANEID;
        return value;
    }
    unsigned axis = (special - PTX_SPECIAL_TID_X) % 3,
             first = FACTOR_THREAD + special - PTX_SPECIAL_TID_X - axis;
    const UsageAxis *along = &usage->axes[axis];
    bool is_read = first < FACTOR_BLOCK ? along->reads_thread : along->reads_block;
    if (usage->is_flat && axis && !is_read)
        return value_of(first == FACTOR_BLOCK_SIZE || first == FACTOR_GRID_SIZE, 0);
    return value_of(1, first + axis);
}

static Symbolic read_operand(const KernelWalk *walk, const PtxInstruction *instruction,
                             unsigned index)
{
    Symbolic value = value_of(1, FACTOR_UNKNOWN);
    if (index >= instruction->operand_count)
        return value;
    const PtxOperand *operand = &instruction->operands[index];
    if (operand->kind == PTX_LITERAL)
        return value_of((double)(int64_t)operand->value, 0);
    if (operand->kind == PTX_SPECIAL)
        return read_special(walk->usage, operand->special);
    if (operand->kind == PTX_VARIABLE)
        value = (Symbolic){.variable = operand->variable};
    else if (operand->kind == PTX_REGISTER && walk->registers[operand->index].value)
        value = *walk->registers[operand->index].value;
    Polynomial offset = polynomial_of((double)(int64_t)operand->value, 0);
    value.polynomial = polynomial_sum(&value.polynomial, 1, &offset);
    return value;
}

static bool is_constant(const Symbolic *value, double *constant)
{
    *constant = polynomial_scale(&value->polynomial, 0);
    return !polynomial_factors(&value->polynomial);
}

static Polynomial scaled(const Symbolic *value, double times)
{
    return polynomial_sum(&(Polynomial){0}, times, &value->polynomial);
}

// What `(n + 31) / 32` adds in order to round up is dropped: made-up sizes divide evenly.
static Polynomial divided(const Symbolic *value, double times)
{
    Polynomial quotient = scaled(value, times);
    double constant = polynomial_scale(&quotient, 0);
    Polynomial fraction = polynomial_of(constant - trunc(constant), 0);
    return polynomial_sum(&quotient, -1, &fraction);
}

// Of two values that may be chosen, the one that says more about the usual case.
static const Symbolic *likelier(const Symbolic *a, const Symbolic *b)
{
    const FactorSet indices = THREAD_FACTORS | BLOCK_FACTORS;
    FactorSet in_a = polynomial_factors(&a->polynomial), in_b = polynomial_factors(&b->polynomial);
    if ((in_a | in_b) & indices)
        return in_a & indices ? a : b;
    return in_a ? b : a;
}

// What is left after an `and`: a mask that clears high bits leaves only the thread's own index.
static Polynomial masked(const Symbolic *value, double mask)
{
    Polynomial kept = {0};
    EACH_TERM (term, &value->polynomial)
        if (mask < 0 || mask > UINT16_MAX || !(term_factors(term) & ~THREAD_FACTORS))
            kept.terms[kept.count++] = *term;
    return kept;
}

// The low bits of a value that has been shifted right.
static Polynomial bit_field(const Symbolic *value, double first, double length)
{
    Symbolic shifted = {scaled(value, exp2(-fmin(first, 64)))};
    return masked(&shifted, exp2(fmin(length, 64)) - 1);
}

// LLVM joins a shift and a mask into one instruction, and Triton numbers its lanes with many such.
static Polynomial move_bits(const PtxInstruction *instruction, const Symbolic *sources)
{
    const Symbolic *a = &sources[0], *b = &sources[1];
    double second, third, fourth;
    bool has_second = is_constant(b, &second), has_third = is_constant(&sources[2], &third);
    PtxOpcode opcode = instruction->opcode;
    if (opcode == PTX_OP_BFE && has_second && has_third) {
        bool is_sign = third == 1 && ptx_types[instruction->types[0]].kind == PTX_KIND_SIGNED;
        return is_sign ? (Polynomial){0} : bit_field(a, second, third);
    }
    if (opcode == PTX_OP_BFI && has_third && is_constant(&sources[3], &fourth)) {
        Polynomial field = bit_field(a, 0, fourth);
        return polynomial_sum(&b->polynomial, exp2(fmin(third, 64)), &field);
    }
    if (opcode == PTX_OP_SZEXT && has_second)
        return bit_field(a, 0, second);
    if (opcode == PTX_OP_SHF && has_third)
        return ptx_has(instruction, PTX_MOD_L) ? scaled(b, exp2(fmin(third, 32)))
                                               : scaled(a, exp2(-fmin(third, 32)));
    return polynomial_of(1, FACTOR_UNKNOWN);
}

// Whether a value is some bits of the thread's index, or a small number.
static bool is_within_block(const Symbolic *value)
{
    double constant = polynomial_scale(&value->polynomial, 0);
    return !(polynomial_factors(&value->polynomial) & ~THREAD_FACTORS) && constant >= 0 &&
           constant <= UINT16_MAX;
}

static Polynomial calculate(const PtxInstruction *instruction, const Symbolic *sources)
{
    const Symbolic *a = &sources[0], *b = &sources[1], *c = &sources[2];
    const Polynomial unknown = polynomial_of(1, FACTOR_UNKNOWN);
    double constant;
    bool by_constant = is_constant(b, &constant);
    switch (instruction->opcode) {
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_CVTA: return instruction->operand_count == 2 ? a->polynomial : unknown;
    case PTX_OP_ABS: return a->polynomial;
    case PTX_OP_SHFL: // one lane's value, to tell the compiler that all have the same
        return ptx_has(instruction, PTX_MOD_IDX) && by_constant ? a->polynomial : unknown;
    case PTX_OP_XOR:
        return is_within_block(a) || is_within_block(b)
                   ? polynomial_sum(&a->polynomial, 1, &b->polynomial)
                   : unknown;
    case PTX_OP_OR:
    case PTX_OP_ADD: return polynomial_sum(&a->polynomial, 1, &b->polynomial);
    case PTX_OP_SUB: return polynomial_sum(&a->polynomial, -1, &b->polynomial);
    case PTX_OP_NOT:
    case PTX_OP_NEG: return scaled(a, -1);
    case PTX_OP_MUL:
    case PTX_OP_MUL24:
    case PTX_OP_MAD:
    case PTX_OP_MAD24: {
        Polynomial product = polynomial_product(&a->polynomial, &b->polynomial);
        return ptx_has(instruction, PTX_MOD_HI)
                   ? unknown
                   : polynomial_sum(&product, instruction->operand_count == 4, &c->polynomial);
    }
    case PTX_OP_SHL: return by_constant ? scaled(a, exp2(fmin(constant, 64))) : unknown;
    case PTX_OP_SHR:
        if (by_constant && constant + 1 == ptx_types[instruction->types[0]].bits)
            return (Polynomial){0}; // the sign of an index
        return by_constant ? divided(a, exp2(-fmin(constant, 64))) : unknown;
    case PTX_OP_DIV: return by_constant && constant != 0 ? divided(a, 1 / constant) : unknown;
    case PTX_OP_AND:
    case PTX_OP_REM: return by_constant ? masked(a, constant) : unknown;
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_SELP: return likelier(a, b)->polynomial;
    default: return move_bits(instruction, sources);
    }
}

static void write_result(KernelWalk *walk, const PtxOperand *result, Symbolic value)
{
    if (result->kind != PTX_REGISTER)
        return;
    RegisterState *target = &walk->registers[result->index];
    if (target->is_carried) {
        Polynomial counter = polynomial_of(1, FACTOR_COUNTER);
        if (polynomial_scale(&value.polynomial, FACTOR_COUNTER) == 0)
            value.polynomial = polynomial_sum(&value.polynomial, 1, &counter);
        if (target->value) {
            Polynomial step = polynomial_sum(&value.polynomial, -1, &target->value->polynomial);
            usage_note_step(walk->usage, target->value, &step);
        }
    }
    if (!target->value)
        target->value = ARENA_NEW(&walk->scratch, Symbolic);
    *target->value = value;
}

// A kernel's parameter, or a variable with no initial value.
static bool is_input(const PtxFunction *kernel, const PtxVariable *variable)
{
    if (ptx_parameter_number(kernel, variable) >= 0)
        return true;
    return variable && variable->space == PTX_CONST && !variable->initial.count &&
           !variable->initial_addresses.count && !variable->is_extern;
}

static void visit_access(KernelWalk *walk, const PtxInstruction *instruction,
                         const PtxOperand *operand)
{
    Symbolic address = read_operand(walk, instruction, operand - instruction->operands);
    unsigned size = MAX(ptx_types[instruction->types[0]].bits / 8, 1), pointer = 0;
    double offset;
    bool reads_input = instruction->opcode == PTX_OP_LD && is_constant(&address, &offset) &&
                       is_input(instruction->function, address.variable) && offset >= 0 &&
                       offset + size * instruction->result_count <= (double)address.variable->size;
    if (ptx_class(instruction) == PTX_CLASS_TEXTURE)
        usage_note_kind(walk->usage, &address, SLOT_TEXTURE, PTX_F32);
    else if (instruction->spaces[0] != PTX_PARAM && !reads_input)
        pointer = usage_note_address(walk->usage, instruction, &address,
                                     walk->index < walk->guarded_until || instruction->guard);
    for (unsigned i = 0; i < instruction->result_count; i++) {
        Symbolic value =
            value_of(1, reads_input ? usage_slot(walk->arena, walk->usage, address.variable,
                                                 (uint32_t)offset + i * size, instruction->types[0])
                                    : FACTOR_UNKNOWN);
        value.loaded_from = pointer;
        write_result(walk, &instruction->operands[i], value);
    }
}

// The type that an instruction takes its sources as, if they are floats.
static PtxType float_sources(const PtxInstruction *instruction)
{
    PtxType type = instruction->types[instruction->types[1] != PTX_NONE];
    return ptx_is_float(type) ? type : PTX_NONE;
}

static void note_operation(KernelWalk *walk, const PtxInstruction *instruction, const Symbolic *a,
                           const Symbolic *b)
{
    PtxOpcode opcode = instruction->opcode;
    bool orders = opcode == PTX_OP_SETP && !ptx_has(instruction, PTX_MOD_EQ) &&
                  !ptx_has(instruction, PTX_MOD_NE);
    if (orders || opcode == PTX_OP_MIN)
        usage_note_comparison(walk->arena, walk->usage, a, b);
    else if (opcode == PTX_OP_SETP)
        usage_note_equality(walk->usage, a, b);
    else if (opcode == PTX_OP_DIV || opcode == PTX_OP_REM)
        usage_note_division(walk->usage, a, b);
    else if (opcode == PTX_OP_MUL || opcode == PTX_OP_MAD || opcode == PTX_OP_SHR)
        usage_note_scaling(walk->usage, a, b, ptx_has(instruction, PTX_MOD_HI),
                           opcode == PTX_OP_SHR);
    else if (opcode == PTX_OP_CVTA && instruction->spaces[0] == PTX_GLOBAL)
        usage_note_kind(walk->usage, a, SLOT_POINTER, PTX_NONE);
}

static bool wraps_thread(const PtxInstruction *instruction, const Symbolic *sources)
{
    enum { MOST_THREADS = 1024 };
    PtxOpcode opcode = instruction->opcode;
    double constant;
    return (sources[0].sources & THREAD_FACTORS) &&
           (opcode == PTX_OP_BFE ||
            ((opcode == PTX_OP_AND || opcode == PTX_OP_REM) &&
             is_constant(&sources[1], &constant) && constant >= 0 && constant < MOST_THREADS - 1));
}

static void visit_operation(KernelWalk *walk, const PtxInstruction *instruction)
{
    unsigned first = instruction->result_count;
    PtxType float_type = float_sources(instruction);
    Symbolic result = value_of(1, FACTOR_UNKNOWN), sources[4];
    for (unsigned i = 0; i < COUNT_OF(sources); i++) {
        Symbolic *source = &sources[i];
        *source = read_operand(walk, instruction, first + i);
        if (float_type)
            usage_note_kind(walk->usage, source, SLOT_FLOAT, float_type);
        result.sources |= source->sources;
        result.is_wrapped |= source->is_wrapped;
        result.variable = result.variable ? result.variable : source->variable;
        result.loaded_from = float_type ? 0 : MAX(result.loaded_from, source->loaded_from);
    }
    if (!float_type && !ptx_is_float(instruction->types[0])) {
        note_operation(walk, instruction, &sources[0], &sources[1]);
        result.polynomial = calculate(instruction, sources);
        result.is_wrapped |= wraps_thread(instruction, sources);
    }
    for (unsigned i = 0; i < first; i++)
        write_result(walk, &instruction->operands[i], result);
}

static void visit_branch(KernelWalk *walk, const PtxInstruction *branch, uint32_t index)
{
    const PtxFlow *flow = walk->flow;
    const PtxBlock *block = &flow->blocks.items[flow->block_of[index]];
    const Symbolic *condition = branch->guard ? walk->registers[branch->guard->index].value : NULL;
    if (condition && !(condition->sources & (THREAD_FACTORS | BLOCK_FACTORS)) &&
        ptx_block_leaves_loop(flow, block))
        usage_add_role(walk->usage, condition->sources, ROLE_TRIPS);
    if (condition && (condition->sources & THREAD_FACTORS) && !(condition->sources & BLOCK_FACTORS))
        walk->guarded_until = MAX(walk->guarded_until, branch->operands[0].index);
}

// Whether a register that was set earlier is set again in a loop.
static bool is_carried(const PtxValues *values, uint32_t value)
{
    PtxSpan writers = ptx_writers(values, value);
    for (size_t i = 1; i < writers.count; i++)
        if (ptx_step_block(values, writers.items[i])->loop != PTX_NO_BLOCK)
            return true;
    return false;
}

void walk_kernel(Arena *arena, Usage *usage, const PtxListing *listing)
{
    const PtxFunction *kernel = listing->kernel;
    const PtxValues *values = ptx_values(listing);
    KernelWalk walk = {arena, .usage = usage, .flow = values->parts[0].flow};
    walk.registers = ARENA_ARRAY(&walk.scratch, RegisterState, kernel->registers.count);
    for (uint32_t i = 0; i < kernel->registers.count; i++)
        walk.registers[i].is_carried = is_carried(values, i);
    for (uint32_t i = 0; i < kernel->instructions.count; i++) {
        const PtxInstruction *instruction = &kernel->instructions.items[i];
        const PtxOperand *address = ptx_address(instruction);
        walk.index = i;
        if (instruction->opcode == PTX_OP_BRA)
            visit_branch(&walk, instruction, i);
        else if (address)
            visit_access(&walk, instruction, address);
        else
            visit_operation(&walk, instruction);
        if (instruction->opcode == PTX_OP_CP && instruction->operand_count > 1)
            visit_access(&walk, instruction, &instruction->operands[1]);
    }
    arena_free(&walk.scratch);
}
