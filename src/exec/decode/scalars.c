// The decoder's pass that rewrites each address, and what a branch compares, as a vector that
// seldom changes plus scalars. It also lists the steps that compute those scalars.
#include "exec/decode/scalars.h"

#include "exec/decode/affine.h"
#include "exec/decode/fuse.h"
#include "exec/decode/rewrite.h"
#include "exec/decode/select.h"
#include "exec/decode/slots.h"
#include "support/bits.h"

enum { LARGEST_SCALE = UINT16_MAX };

typedef struct Splitter {
    Decoder *decoder;
    Draft *draft;
    Affine affine;
    const PtxInstruction *original; // the instructions before any was changed
    Slot *cells;                    // by register; 0 until its scalar is asked for
    uint32_t *new_roots;            // by instruction: the register of its vector part, or 0
    PtxIndices pending;             // registers whose definitions must compute their cells
    Map memos;
} Splitter;

static Slot literal_cell(Splitter *splitter, uint64_t value)
{
    return select_scalar(splitter->decoder, false, value);
}

static Slot cell_of(Splitter *splitter, const PtxOperand *operand)
{
    if (operand->kind != PTX_REGISTER)
        return operand->kind == PTX_SPECIAL
                   ? select_scalar(splitter->decoder, true, operand->special)
                   : literal_cell(splitter, operand->value);
    const DraftRegister *described = &splitter->draft->registers[operand->index];
    if (!splitter->affine.splits[operand->index].is_split)
        return described->is_uniform ? described->slot : literal_cell(splitter, 0);
    Slot *cell = &splitter->cells[operand->index];
    if (!*cell) {
        *cell = slots_add_cells(splitter->decoder, 1);
        ARRAY_PUSH(&splitter->decoder->scratch, &splitter->pending, operand->index);
    }
    return *cell;
}

static Slot add_step(Splitter *splitter, uint32_t index, ScalarStep step)
{
    step.result = step.result ? step.result : slots_add_cells(splitter->decoder, 1);
    ARRAY_PUSH(&splitter->decoder->scratch, &splitter->draft->steps[index], step);
    return step.result;
}

static Slot add_sum(Splitter *splitter, uint32_t index, Slot a, Slot b)
{
    return add_step(splitter, index, (ScalarStep){0, a, literal_cell(splitter, 1), b, UINT64_MAX});
}

// The operand's scalar as it is at an instruction, whatever becomes of it later.
static Slot cell_at(Splitter *splitter, uint32_t index, const PtxOperand *operand)
{
    Slot cell = cell_of(splitter, operand);
    bool may_change = operand->kind == PTX_REGISTER &&
                      splitter->affine.splits[operand->index].is_split &&
                      !register_is_written_once(splitter->draft, operand->index);
    return may_change ? add_sum(splitter, index, cell, literal_cell(splitter, 0)) : cell;
}

static void compute_cell(Splitter *splitter, uint32_t index, uint32_t result)
{
    Slot cell = splitter->cells[result];
    Slot zero = literal_cell(splitter, 0), one = literal_cell(splitter, 1);
    Linear linear;
    if (affine_is_own_root(&splitter->affine, result) &&
        affine_definition(&splitter->affine, result) == index) {
        add_step(splitter, index, (ScalarStep){cell, zero, one, zero, UINT64_MAX});
        return;
    }
    if (!affine_linear(splitter->draft, &splitter->original[index], &linear))
        return;
    ScalarStep step = {cell,
                       cell_of(splitter, linear.a),
                       linear.b ? cell_of(splitter, linear.b)
                                : literal_cell(splitter, linear.factor),
                       linear.c ? cell_of(splitter, linear.c) : zero,
                       linear.widens ? UINT32_MAX : UINT64_MAX,
                       linear.widens == PTX_KIND_SIGNED ? 1U << 31 : 0};
    if (linear.widens && linear.b && (linear.b->kind != PTX_LITERAL || linear.b->value > INT32_MAX))
        step.b =
            add_step(splitter, index, (ScalarStep){0, step.b, one, zero, step.keep, step.sign});
    add_step(splitter, index, step);
}

// A new root is its instruction applied to the vector parts of the sources, in the prologue.
static PtxOperand root_operand(Splitter *splitter, uint32_t root)
{
    if (root == NO_ROOT)
        return (PtxOperand){PTX_LITERAL};
    if (root < splitter->affine.register_count)
        return (PtxOperand){PTX_REGISTER, .index = root};
    uint32_t index = root - splitter->affine.register_count;
    if (!splitter->new_roots[index]) {
        PtxInstruction part = splitter->original[index];
        part.operands = arena_copy(splitter->decoder->arena, part.operands,
                                   part.operand_count * sizeof(PtxOperand));
        uint32_t roots[4] = {0};
        for (unsigned i = 1; i < part.operand_count; i++)
            affine_root(&splitter->affine, &part.operands[i], &roots[i]);
        bool multiplies = part.opcode != PTX_OP_ADD && part.opcode != PTX_OP_SUB;
        for (unsigned i = 1; i < part.operand_count; i++) {
            bool is_factor = multiplies && i <= 2 && roots[i] == NO_ROOT && roots[3 - i] != NO_ROOT;
            part.operands[i] = is_factor ? part.operands[i] : root_operand(splitter, roots[i]);
        }
        part.operands[0].index = splitter->new_roots[index] =
            fuse_add_invariant(splitter->decoder, splitter->draft,
                               splitter->draft->body.registers.items[part.operands[0].index]);
        ARRAY_PUSH(&splitter->decoder->scratch, &splitter->draft->hoisted, (Hoisted){part, index});
    }
    return (PtxOperand){PTX_REGISTER, .index = splitter->new_roots[index]};
}

// If a 64-bit root is `base + index * scale`, the access can use the 32-bit index instead.
static bool use_index(Splitter *splitter, uint32_t access, uint32_t *root, Addressing *addressing)
{
    const Affine *affine = &splitter->affine;
    const PtxFlow *flow = splitter->draft->flow;
    if (affine_is_invariant(affine, *root) || !affine->is_root[*root])
        return false;
    uint32_t definition = affine_definition(affine, *root), index_root, base_root = NO_ROOT;
    uint32_t from = flow->block_of[definition], to = flow->block_of[access];
    Linear linear;
    if (!affine_linear(splitter->draft, &splitter->original[definition], &linear) ||
        !linear.widens || !linear.b || linear.b->kind != PTX_LITERAL ||
        linear.b->value - 1 >= LARGEST_SCALE || !affine_root(affine, linear.a, &index_root) ||
        (linear.c && !affine_root(affine, linear.c, &base_root)) || base_root != NO_ROOT)
        return false;
    // Across blocks in a loop, the root's scalars might have been computed anew for other lanes.
    if (from != to && (flow->blocks.items[from].loop_depth || flow->blocks.items[to].loop_depth))
        return false;
    Slot base = linear.c ? cell_at(splitter, definition, linear.c) : literal_cell(splitter, 0);
    addressing->kind =
        linear.widens == PTX_KIND_SIGNED ? ADDRESS_SIGNED_INDEX : ADDRESS_UNSIGNED_INDEX;
    addressing->scale = (uint16_t)linear.b->value;
    addressing->inner = cell_at(splitter, definition, linear.a);
    addressing->outer = addressing->outer == literal_cell(splitter, 0)
                            ? base
                            : add_sum(splitter, access, base, addressing->outer);
    *root = index_root;
    return true;
}

// Accesses through the same value of a root share an AddressMemo, which is wiped when that value
// may change. A memo that is never wiped serves one basic block, since the next may run other
// lanes.
static Slot find_memo(Splitter *splitter, const DraftWalk *walk, uint32_t root,
                      const PtxInstruction *access, const Addressing *addressing)
{
    const Affine *affine = &splitter->affine;
    const PtxFlow *flow = splitter->draft->flow;
    bool is_invariant = affine_is_invariant(affine, root);
    uint32_t block_start = flow->blocks.items[flow->block_of[walk->index]].first;
    uint32_t wiped_at =
        !is_invariant && affine->is_root[root] ? affine_definition(affine, root) : block_start;
    uint32_t key[] = {root,
                      wiped_at,
                      is_invariant || affine->is_root[root] ? 0 : walk->written_at[root],
                      ptx_access_width(access),
                      access->spaces[0],
                      addressing->scale};
    void **known = map_slot(&splitter->decoder->scratch, &splitter->memos, key, sizeof key);
    if (*known)
        return (Slot)(uintptr_t)*known;
    Slot memo = slots_add_cells(splitter->decoder, sizeof(AddressMemo) / sizeof(uint64_t));
    *known = (void *)(uintptr_t)memo;
    if (is_invariant) {
        ARRAY_PUSH(splitter->decoder->arena, &splitter->decoder->kernel->launch_inputs,
                   (Input){memo, .is_scalar = true});
    } else {
        Slot zero = literal_cell(splitter, 0);
        add_step(splitter, wiped_at, (ScalarStep){memo, zero, zero, zero});
    }
    return memo;
}

static void split_access(Splitter *splitter, const DraftWalk *walk, PtxInstruction *access)
{
    PtxOperand *address = affine_address(splitter->decoder, splitter->draft, access);
    if (!address)
        return;
    Addressing *addressing = &splitter->draft->addressings[walk->index];
    Slot zero = literal_cell(splitter, 0), scalar = cell_at(splitter, walk->index, address);
    bool is_wide = register_is_wide(splitter->draft, address->index);
    uint32_t root;
    affine_root(&splitter->affine, address, &root);
    *addressing = (Addressing){is_wide ? ADDRESS_WIDE : ADDRESS_NARROW, 1, is_wide ? zero : scalar,
                               is_wide ? scalar : zero};
    if (is_wide)
        use_index(splitter, walk->index, &root, addressing);
    addressing->memo = find_memo(splitter, walk, root, access, addressing);
    PtxOperand vector = root_operand(splitter, root);
    address->kind = vector.kind;
    address->index = vector.index;
}

// A branch that has taken over a comparison has the two sides as its operands 1 and 2.
static void split_comparison(Splitter *splitter, uint32_t index, PtxInstruction *branch)
{
    const Affine *affine = &splitter->affine;
    PtxOperand *sides = &branch->operands[1];
    uint32_t roots[2];
    if (!affine_root(affine, &sides[0], &roots[0]) || !affine_root(affine, &sides[1], &roots[1]))
        return;
    bool is_bound_first = roots[1] != NO_ROOT;
    uint32_t root = roots[is_bound_first];
    if (roots[!is_bound_first] != NO_ROOT || !affine_is_invariant(affine, root))
        return;
    splitter->draft->boundings[splitter->draft->flow->block_of[index]] =
        (Bounding){cell_of(splitter, &sides[is_bound_first]),
                   cell_of(splitter, &sides[!is_bound_first]), is_bound_first};
    sides[0] = root_operand(splitter, root);
    sides[1] = (PtxOperand){PTX_LITERAL};
}

// Where a split register is wanted whole, one addition makes it, whatever the steps before.
static void rebuild_from_parts(Splitter *splitter, uint32_t index)
{
    PtxInstruction *instruction = &splitter->draft->body.instructions.items[index];
    if (instruction->result_count != 1 || instruction->operands[0].kind != PTX_REGISTER)
        return;
    uint32_t result = instruction->operands[0].index;
    const RegisterSplit *split = &splitter->affine.splits[result];
    if (!split->is_split || !register_is_written_once(splitter->draft, result) ||
        register_is_wide(splitter->draft, result) ||
        !affine_is_invariant(&splitter->affine, split->root))
        return;
    splitter->draft->added_scalars[index] = cell_of(splitter, &instruction->operands[0]);
    rewrite_as_copy(splitter->decoder, instruction, root_operand(splitter, split->root), false);
}

static bool steps_own_root(const Affine *affine, const PtxInstruction *instruction, uint32_t index)
{
    const PtxOperand *result = instruction->operands;
    return instruction->result_count == 1 && result->kind == PTX_REGISTER &&
           affine_is_own_root(affine, result->index) &&
           affine_definition(affine, result->index) != index;
}

static void visit(void *context, const DraftWalk *walk, PtxInstruction *instruction)
{
    const Splitter *splitter = context;
    if (steps_own_root(&splitter->affine, instruction, walk->index))
        fuse_drop(instruction);
    else if (instruction_is_access(instruction))
        split_access(context, walk, instruction);
    else if (instruction->opcode == PTX_OP_BRA && instruction->operand_count > 1)
        split_comparison(context, walk->index, instruction);
}

static void before_keeping(void *context, uint32_t index)
{
    rebuild_from_parts(context, index);
}

void scalars_split(Decoder *decoder, Draft *draft)
{
    Arena *scratch = &decoder->scratch;
    size_t count = draft->body.instructions.count, registers = draft->body.registers.count;
    Splitter splitter = {
        decoder,
        draft,
        affine_analyse(decoder, draft),
        arena_copy(scratch, draft->body.instructions.items, count * sizeof(PtxInstruction)),
        ARENA_ARRAY(scratch, Slot, registers),
        ARENA_ARRAY(scratch, uint32_t, count)};
    rewrite_each(&splitter, draft, visit);
    fuse_drop_unused(decoder, draft, before_keeping, &splitter);
    while (splitter.pending.count) {
        uint32_t wanted = splitter.pending.items[--splitter.pending.count];
        PTX_EACH (writer, register_writers(draft, wanted))
            compute_cell(&splitter, *writer - draft->start, wanted);
    }
}
