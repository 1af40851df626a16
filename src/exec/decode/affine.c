// Finds the registers that can be split into a root and a scalar. A team keeps one copy of each
// scalar part, so a register qualifies only if it is never defined while lanes that still need its
// old value are waiting: see divergence.h.
#include "exec/decode/affine.h"

#include "exec/decode/divergence.h"
#include "exec/decode/select.h"
#include "exec/inputs.h"
#include "support/bits.h"

#include <assert.h>

enum { MOST_PASSES = 18, PASSES_WITH_OWN_ROOTS = 6, MOST_NEW_ROOTS = 48, MOST_BLOCKS = 4096 };

typedef struct SplitSearch {
    Affine affine;
    Decoder *decoder;
    const PtxIndices *live;
    bool *is_whole;   // by register: it cannot be split
    bool *meets_wait; // live where lanes may wait for others
    bool *is_fixed;   // its scalar is the same wherever and whenever it is computed
    bool *is_seen;
    unsigned new_roots, pass;
} SplitSearch;

static bool has_bits(const Draft *draft, const PtxOperand *operand, unsigned bits)
{
    if (operand->negated || operand->selector)
        return false;
    return operand->kind != PTX_REGISTER ||
           (!operand->value && register_bits(draft, operand) == bits);
}

bool affine_linear(const Draft *draft, const PtxInstruction *instruction, Linear *linear)
{
    const PtxOperand *operands = instruction->operands;
    const PtxTypeInfo *type = &ptx_types[instruction->types[0]];
    unsigned sources = instruction->operand_count - 1, bits = type->bits;
    bool is_wide = ptx_has(instruction, PTX_MOD_WIDE),
         multiplies = is_wide || ptx_has(instruction, PTX_MOD_LO);
    PtxOpcode opcode = instruction->opcode;
    if (instruction->guard || instruction->result_count != 1 || operands[0].kind != PTX_REGISTER ||
        !sources || type->kind == PTX_KIND_FLOAT || (bits != 32 && bits != 64) ||
        strchr(type->name, 'x') || instruction->modifier_count != multiplies ||
        (is_wide && bits != 32))
        return false;
    *linear = (Linear){&operands[1], .factor = 1, .widens = is_wide ? type->kind : PTX_KIND_BITS};
    if (opcode == PTX_OP_CVT && sources == 1 && bits == 64 &&
        (instruction->types[1] == PTX_S32 || instruction->types[1] == PTX_U32))
        linear->widens = ptx_types[instruction->types[1]].kind;
    else if (opcode == PTX_OP_ADD && sources == 2)
        linear->c = &operands[2];
    else if (opcode == PTX_OP_SUB && sources == 2)
        *linear = (Linear){&operands[2], NULL, &operands[1], UINT64_MAX};
    else if (opcode == PTX_OP_SHL && sources == 2 && operands[2].kind == PTX_LITERAL &&
             operands[2].value < bits)
        linear->factor = UINT64_C(1) << operands[2].value;
    else if (multiplies && sources == (opcode == PTX_OP_MUL ? 2 : opcode == PTX_OP_MAD ? 3 : 0))
        *linear = (Linear){&operands[1], &operands[2], sources == 3 ? &operands[3] : NULL, 1,
                           linear->widens};
    else if (opcode != PTX_OP_MOV || sources != 1)
        return false;
    unsigned result_bits = linear->widens ? 64 : bits, factor_bits = linear->widens ? 32 : bits;
    return multiplies == (linear->b != NULL) && has_bits(draft, &operands[0], result_bits) &&
           has_bits(draft, linear->a, factor_bits) &&
           (!linear->b || has_bits(draft, linear->b, factor_bits)) &&
           (!linear->c || has_bits(draft, linear->c, result_bits));
}

bool affine_is_invariant(const Affine *affine, uint32_t root)
{
    return root >= affine->register_count || affine->draft->registers[root].is_invariant;
}

uint32_t affine_definition(const Affine *affine, uint32_t root)
{
    assert(affine->is_root[root]);
    return affine->definitions[root];
}

bool affine_is_own_root(const Affine *affine, uint32_t index)
{
    return index < affine->register_count && affine->splits[index].is_split &&
           affine->splits[index].root == index;
}

PtxOperand *affine_address(Decoder *decoder, const Draft *draft, const PtxInstruction *instruction)
{
    PtxOperand *address =
        instruction_is_access(instruction) ? (PtxOperand *)ptx_address(instruction) : NULL;
    return address && address->kind == PTX_REGISTER &&
                   select_has_vector_access(decoder, draft, instruction) &&
                   register_bits(draft, address) >= 32
               ? address
               : NULL;
}

bool affine_root(const Affine *affine, const PtxOperand *operand, uint32_t *root)
{
    *root = NO_ROOT;
    if (operand->kind != PTX_REGISTER)
        return operand->kind == PTX_LITERAL || (operand->kind == PTX_SPECIAL && !operand->value &&
                                                special_is_per_block(operand->special));
    const DraftRegister *described = &affine->draft->registers[operand->index];
    if (affine->splits[operand->index].is_split)
        *root = affine->splits[operand->index].root;
    else if (!described->is_uniform)
        *root = operand->index;
    return *root != operand->index || described->is_invariant || affine->is_root[operand->index];
}

static bool is_launch_constant(const Affine *affine, const PtxOperand *operand)
{
    return operand->kind == PTX_LITERAL ||
           (operand->kind == PTX_REGISTER && affine->draft->registers[operand->index].is_uniform);
}

// The root of an instruction's result. False if it has no scalar part worth keeping apart.
static bool root_of_result(SplitSearch *search, uint32_t index, uint32_t *root)
{
    const Affine *affine = &search->affine;
    Linear linear;
    uint32_t a, b = NO_ROOT, c = NO_ROOT;
    if (!affine_linear(affine->draft, &affine->draft->body.instructions.items[index], &linear) ||
        !affine_root(affine, linear.a, &a) || (linear.b && !affine_root(affine, linear.b, &b)) ||
        (linear.c && !affine_root(affine, linear.c, &c)))
        return false;
    if (a == NO_ROOT && b == NO_ROOT) {
        *root = c;
        return true;
    }
    // Widening does not distribute over a sum that may have wrapped.
    if (linear.widens ||
        (linear.b && !is_launch_constant(affine, a == NO_ROOT ? linear.a : linear.b)))
        return false;
    if (!linear.b && linear.factor == 1 && c == NO_ROOT) {
        *root = a;
        return true;
    }
    *root = affine->register_count + index;
    return affine_is_invariant(affine, a) && affine_is_invariant(affine, b) &&
           affine_is_invariant(affine, c) && search->new_roots++ < MOST_NEW_ROOTS;
}

static bool is_live_at(const SplitSearch *search, uint32_t index, uint32_t block)
{
    const PtxIndices *live = &search->live[block];
    return live->count &&
           bsearch(&index, live->items, live->count, sizeof index, ptx_index_compare);
}

static bool sources_are_fixed(const SplitSearch *search, const PtxInstruction *instruction)
{
    bool fixed = true;
    for (unsigned i = 1; i < instruction->operand_count; i++) {
        const PtxOperand *source = &instruction->operands[i];
        if (source->kind == PTX_REGISTER && search->affine.splits[source->index].is_split)
            fixed &= search->is_fixed[source->index];
    }
    return fixed;
}

// A register that is set once and then only stepped, as a pointer is in a loop, may keep its first
// value as its root.
static bool may_be_own_root(const SplitSearch *search, uint32_t index, uint32_t result)
{
    const Draft *draft = search->affine.draft;
    const PtxInstruction *instruction = &draft->body.instructions.items[index];
    return search->pass < PASSES_WITH_OWN_ROOTS && !register_is_written_once(draft, result) &&
           !instruction->guard && instruction->result_count == 1 && !search->meets_wait[result] &&
           !is_live_at(search, result, draft->flow->block_of[index]);
}

// Splits the result of one definition, if it can be. False if that overturns what an earlier
// definition of the register assumed, so that another pass is needed.
static bool define(SplitSearch *search, uint32_t index, uint32_t result)
{
    Affine *affine = &search->affine;
    const Draft *draft = affine->draft;
    const uint32_t *block_of = draft->flow->block_of;
    RegisterSplit *split = &affine->splits[result];
    uint32_t root;
    bool splits = root_of_result(search, index, &root) &&
                  (root != result || affine_is_own_root(affine, result));
    search->is_fixed[result] = splits && register_is_written_once(draft, result) &&
                               !draft->flow->blocks.items[block_of[index]].loop_depth &&
                               sources_are_fixed(search, &draft->body.instructions.items[index]);
    splits &= search->is_fixed[result] || !search->meets_wait[result];
    // The root must not change while the register lives.
    splits = splits && (affine_is_invariant(affine, root) ||
                        !is_live_at(search, result, block_of[affine_definition(affine, root)]));
    bool is_first = !search->is_seen[result];
    search->is_seen[result] = true;
    if (is_first && !splits && may_be_own_root(search, index, result)) {
        *split = (RegisterSplit){result, true};
        affine->is_root[result] = true;
        affine->definitions[result] = index;
    } else if (is_first) {
        *split = (RegisterSplit){splits ? root : NO_ROOT, splits};
    }
    if (!is_first && split->is_split && (!splits || root != split->root)) {
        search->is_whole[result] = true;
        return false;
    }
    return true;
}

// The slot of a register that is its own root is never stepped, so all that rests on it must end
// in addresses. Rules out any whose whole value this instruction needs, and returns false if so.
static bool check_own_roots(SplitSearch *search, uint32_t index)
{
    const Affine *affine = &search->affine;
    const PtxInstruction *instruction = &affine->draft->body.instructions.items[index];
    const PtxOperand *result = instruction->operands;
    if (instruction->result_count == 1 && result->kind == PTX_REGISTER &&
        affine->splits[result->index].is_split &&
        !(affine_is_own_root(affine, result->index) && affine->definitions[result->index] == index))
        return true;
    bool holds = true;
    for (unsigned i = instruction->result_count; i <= instruction->operand_count; i++) {
        const PtxOperand *source =
            i < instruction->operand_count ? &instruction->operands[i] : instruction->guard;
        if (!source || source->kind != PTX_REGISTER || !affine->splits[source->index].is_split)
            continue;
        uint32_t root = affine->splits[source->index].root;
        if (affine_is_own_root(affine, root) &&
            source != affine_address(search->decoder, affine->draft, instruction)) {
            search->is_whole[root] = true;
            holds = false;
        }
    }
    return holds;
}

static void forget_splits(Affine *affine)
{
    for (uint32_t index = 0; index < affine->register_count; index++) {
        affine->is_root[index] &= !affine_is_own_root(affine, index);
        affine->splits[index] = (RegisterSplit){0};
    }
}

// Each pass starts afresh, less the registers that have been ruled out. It takes them in flow
// order, because only the first MOST_NEW_ROOTS get a root of their own.
static bool run_pass(SplitSearch *search)
{
    Affine *affine = &search->affine;
    const PtxFlow *flow = affine->draft->flow;
    bool holds = true;
    forget_splits(affine);
    memset(search->is_seen, 0, affine->register_count);
    search->new_roots = 0;
    ARRAY_EACH (block, &flow->order)
        for (uint32_t i = flow->blocks.items[*block].first; i < flow->blocks.items[*block].end;
             i++) {
            const PtxInstruction *instruction = &affine->draft->body.instructions.items[i];
            for (unsigned j = 0; j < instruction->result_count; j++)
                if (instruction->operands[j].kind == PTX_REGISTER &&
                    !search->is_whole[instruction->operands[j].index])
                    holds &= define(search, i, instruction->operands[j].index);
        }
    for (uint32_t i = 0; i < affine->draft->body.instructions.count; i++)
        holds &= check_own_roots(search, i);
    return holds;
}

static void survey_block(SplitSearch *search, uint32_t number)
{
    const Draft *draft = search->affine.draft;
    const PtxBlock *block = &draft->flow->blocks.items[number];
    const PtxInstruction *instructions = draft->body.instructions.items;
    for (uint32_t i = block->first; i < block->end; i++)
        for (unsigned j = 0; j < instructions[i].result_count; j++) {
            if (instructions[i].operands[j].kind != PTX_REGISTER)
                continue;
            uint32_t result = instructions[i].operands[j].index;
            bool is_single = register_is_written_once(draft, result);
            search->affine.is_root[result] = is_single && !is_live_at(search, result, number);
            search->affine.definitions[result] = i;
            search->is_whole[result] |= is_live_at(search, result, 0);
        }
}

Affine affine_analyse(Decoder *decoder, Draft *draft)
{
    Arena scratch = {0};
    size_t count = draft->body.registers.count;
    Affine affine = {draft, (uint32_t)count, ARENA_ARRAY(&decoder->scratch, RegisterSplit, count),
                     ARENA_ARRAY(&decoder->scratch, bool, count),
                     ARENA_ARRAY(&decoder->scratch, uint32_t, count)};
    // Lanes can be in one function through different calls, and so at unrelated places.
    if (!draft->body.is_kernel || draft->flow->blocks.count > MOST_BLOCKS)
        return affine;
    const PtxIndices *live = ptx_live_registers(&scratch, draft->flow);
    Divergence divergence = divergence_analyse(&scratch, decoder, draft, live);
    SplitSearch search = {affine,
                          decoder,
                          live,
                          divergence.is_crossed,
                          divergence.meets_wait,
                          ARENA_ARRAY(&scratch, bool, count),
                          ARENA_ARRAY(&scratch, bool, count)};
    ARRAY_EACH (block, &draft->flow->order)
        survey_block(&search, *block);
    bool holds = false;
    for (; search.pass < MOST_PASSES && !holds; search.pass++)
        holds = run_pass(&search);
    if (!holds)
        forget_splits(&affine);
    arena_free(&scratch);
    return affine;
}
