// The decoder's last pass: writes a function's operations in order, with its branches, its guards
// and the operations that count its blocks and its waits.
#include "exec/decode/emit.h"

#include "exec/barrier.h"
#include "exec/call.h"
#include "exec/decode/select.h"
#include "exec/decode/slots.h"
#include "exec/general.h"
#include "exec/inputs.h"
#include "exec/wait.h"

enum { LONGEST_CHAIN = 96 }; // handlers that may call one another before a general_breathe

typedef struct PendingJump {
    uint32_t op, label;
} PendingJump;

// Block b has the label 2b, and the latch of the loop that it heads has 2b + 1.
typedef struct Emitter {
    Decoder *decoder;
    const Draft *draft;
    bool *has_latch;
    uint32_t *labels;
    uint32_t *turns; // by header: where the latch leads
    ARRAY(PendingJump) jumps;
    uint32_t block, chain;
} Emitter;

void emit_in_prologue(Decoder *decoder, Op op)
{
    ExecKernel *kernel = decoder->kernel;
    ARRAY_PUSH(decoder->arena, &kernel->prologue, op);
    if (kernel->prologue.count % LONGEST_CHAIN == 0)
        ARRAY_PUSH(decoder->arena, &kernel->prologue, (Op){general_breathe});
}

static uint32_t here(const Emitter *emitter)
{
    return (uint32_t)emitter->decoder->kernel->code.count;
}

static void put(Emitter *emitter, Op op)
{
    ARRAY_PUSH(emitter->decoder->arena, &emitter->decoder->kernel->code, op);
    emitter->chain++;
}

static void put_jump(Emitter *emitter, Op op, uint32_t label)
{
    ARRAY_PUSH(&emitter->decoder->scratch, &emitter->jumps, (PendingJump){here(emitter), label});
    put(emitter, op);
}

static uint32_t label_of(const Emitter *emitter, uint32_t block)
{
    return 2 * block + (emitter->has_latch[block] &&
                        ptx_loop_holds(emitter->draft->flow, block, emitter->block));
}

static void put_goto(Emitter *emitter, uint32_t listed, uint32_t block)
{
    put_jump(emitter, (Op){emitter->decoder->set->jump, .listed = listed},
             label_of(emitter, block));
}

static uint32_t add_tally(Emitter *emitter, TallyScope tally)
{
    ExecKernel *kernel = emitter->decoder->kernel;
    ARRAY_PUSH(emitter->decoder->arena, &kernel->tallies, tally);
    return (uint32_t)kernel->tallies.count - 1;
}

// A branch or a guard takes the lanes whose predicate, xor `spare`, is set.
static Op test_guard(const Emitter *emitter, Op op, Handler *const handlers[2],
                     const PtxOperand *guard, bool inverted)
{
    Decoder *decoder = emitter->decoder;
    DraftRegister *predicate = &emitter->draft->registers[guard->index];
    if (predicate->is_invariant && !predicate->packed) {
        predicate->packed =
            slots_add_cells(decoder, TEAM_SIZE * sizeof(LaneMask) / sizeof(uint64_t));
        emit_in_prologue(decoder, (Op){decoder->set->pack_predicate,
                                       .slots = {predicate->packed, predicate->slot}});
    }
    op.run = handlers[predicate->is_invariant];
    op.slots[0] = predicate->is_invariant ? predicate->packed : predicate->slot;
    op.spare = guard->negated != inverted ? ALL_LANES : 0;
    return op;
}

static void put_round_trip(Emitter *emitter, Handler *count, uint32_t listed)
{
    put(emitter, (Op){count, .tally = add_tally(emitter, (TallyScope){TALLY_ROUND_TRIP, listed}),
                      .listed = listed});
}

// Whether an instruction waits until the thread's writes can be seen from other blocks.
static bool fences_device(const PtxInstruction *instruction)
{
    bool releases =
        ptx_class(instruction) == PTX_CLASS_FENCE
            ? !ptx_has(instruction, PTX_MOD_PROXY) && !ptx_has(instruction, PTX_MOD_ACQUIRE)
            : ptx_has(instruction, PTX_MOD_RELEASE) || ptx_has(instruction, PTX_MOD_ACQ_REL);
    return releases && (ptx_has(instruction, PTX_MOD_GPU) || ptx_has(instruction, PTX_MOD_GL) ||
                        ptx_has(instruction, PTX_MOD_SYS));
}

// The innermost loop that spins and holds the block, or none.
static uint32_t spin_around(const Draft *draft, uint32_t block)
{
    uint32_t loop = draft->flow->blocks.items[block].loop;
    while (loop != PTX_NO_BLOCK && !draft->spins[loop].spins)
        loop = draft->flow->blocks.items[loop].outer_loop;
    return loop;
}

// Marks the way out of a spinning loop. To a loop that calls this function, that wait was work.
static void put_leaving(Emitter *emitter, uint32_t listed)
{
    put(emitter,
        (Op){emitter->draft->body.is_kernel ? wait_leave_loop : wait_note_work, .listed = listed});
}

// Whether another block, or the host, could tell when it ran.
static bool reaches_outside_block(const PtxInstruction *instruction)
{
    PtxSpace space = instruction->spaces[0];
    bool is_own = instruction_is_access(instruction) &&
                  (space == PTX_SHARED || space == PTX_LOCAL || space == PTX_CONST);
    return instruction->opcode == PTX_OP_CALL || (ptx_uses_memory(instruction) && !is_own);
}

static void put_straight(Emitter *emitter, const PtxInstruction *instruction, Op op)
{
    if (emitter->chain >= LONGEST_CHAIN) {
        put(emitter, (Op){general_breathe, .listed = op.listed});
        emitter->chain = 0;
    }
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        PtxSpecial special = instruction->operands[i].special;
        if (instruction->operands[i].kind == PTX_SPECIAL && special_is_clock(special))
            put(emitter, (Op){inputs_read_clock,
                              .slots = {select_special(emitter->decoder, special), special,
                                        special_is_wide(special)},
                              .listed = op.listed});
    }
    if (emitter->decoder->takes_turns && reaches_outside_block(instruction))
        put(emitter, (Op){wait_until_due, .listed = op.listed});
    if (fences_device(instruction))
        put_round_trip(emitter, wait_count_fence, op.listed);
    if (instruction->guard) {
        Op guard = {.listed = op.listed};
        guard.tally = add_tally(emitter, (TallyScope){TALLY_GUARD, op.listed});
        put(emitter,
            test_guard(emitter, guard, emitter->decoder->set->guard, instruction->guard, false));
    }
    put(emitter, op);
    if (instruction->guard)
        put(emitter, (Op){general_end_guard, .listed = op.listed});
}

static Handler *control_handler(const Emitter *emitter, const PtxInstruction *instruction)
{
    Handler *exit_lanes = emitter->decoder->set->exit_lanes;
    switch (instruction->opcode) {
    case PTX_OP_BRX: return general_jump_table;
    case PTX_OP_CALL: return call_enter;
    case PTX_OP_RET: return emitter->draft->body.is_kernel ? exit_lanes : call_return;
    case PTX_OP_EXIT: return exit_lanes;
    case PTX_OP_BAR:
    case PTX_OP_BARRIER: return barrier_wait;
    default: return general_trap;
    }
}

static Slot range_of(const Emitter *emitter, const PtxOperand *vector)
{
    Decoder *decoder = emitter->decoder;
    if (vector->kind != PTX_REGISTER)
        return select_scalar(decoder, false, 0);
    DraftRegister *described = &emitter->draft->registers[vector->index];
    if (!described->range) {
        described->range = slots_add_cells(decoder, 1);
        emit_in_prologue(decoder, (Op){decoder->set->measure_range,
                                       .slots = {described->range, described->slot}});
    }
    return described->range;
}

// Every comparison is equality or less-than, with its operands swapped or its outcome negated.
static Op compare_and_branch(const Emitter *emitter, const PtxInstruction *branch, Op op)
{
    PtxModifier test = branch->modifiers[0];
    bool swaps = test == PTX_MOD_GT || test == PTX_MOD_LE;
    bool negates = test == PTX_MOD_NE || test == PTX_MOD_LE || test == PTX_MOD_GE;
    bool is_equality = test <= PTX_MOD_NE, is_signed = branch->types[0] == PTX_S32;
    Decoder *decoder = emitter->decoder;
    const Bounding *bounding = &emitter->draft->boundings[emitter->block];
    if (bounding->bound) {
        // Less than the bound is not at least that, and the bound is less than what is not at most
        // it.
        op.run = decoder->set->branch_on_bound[is_equality                         ? IF_EXACTLY
                                               : swaps == bounding->is_bound_first ? IF_AT_LEAST
                                                                                   : IF_AT_MOST];
        negates ^= !is_equality;
        op.slots[BOUND_VECTOR] = select_word(decoder, emitter->draft, &branch->operands[1]);
        op.slots[BOUND_ADDED] = bounding->added;
        op.slots[BOUND_SCALAR] = bounding->bound;
        op.slots[BOUND_RANGE] = range_of(emitter, &branch->operands[1]);
        op.slots[BOUND_BIAS] = is_signed ? 1U << 31 : 0;
    } else {
        op.run = decoder->set->branch_if[is_equality ? IF_EQUAL : is_signed ? IF_LESS : IF_BELOW];
        op.slots[swaps] = select_word(decoder, emitter->draft, &branch->operands[1]);
        op.slots[!swaps] = select_word(decoder, emitter->draft, &branch->operands[2]);
    }
    op.spare = negates != branch->operands[0].negated ? ALL_LANES : 0;
    return op;
}

// Emits the control instruction that ends a block. True if lanes can go on to the next operation.
static bool put_control(Emitter *emitter, const PtxInstruction *instruction, Op op)
{
    Decoder *decoder = emitter->decoder;
    const uint32_t *block_of = emitter->draft->flow->block_of;
    if (instruction->opcode == PTX_OP_BRA && instruction->operand_count > 1) {
        put_jump(emitter, compare_and_branch(emitter, instruction, op),
                 label_of(emitter, block_of[instruction->operands[0].index]));
        return true;
    }
    if (instruction->opcode == PTX_OP_BRA) {
        op.run = decoder->set->jump;
        put_jump(emitter,
                 instruction->guard
                     ? test_guard(emitter, op, decoder->set->branch, instruction->guard, false)
                     : op,
                 label_of(emitter, block_of[instruction->operands[0].index]));
        return instruction->guard;
    }
    if (instruction->guard) {
        decoder->kernel->tallies.items[op.tally].kind = TALLY_SKIPPING_BLOCK;
        put_jump(emitter, test_guard(emitter, op, decoder->set->branch, instruction->guard, true),
                 label_of(emitter, emitter->block + 1));
        op.tally = op.length = 0;
    }
    op.run = control_handler(emitter, instruction);
    if ((op.run == decoder->set->exit_lanes || op.run == call_return) &&
        spin_around(emitter->draft, emitter->block) != PTX_NO_BLOCK)
        put_leaving(emitter, op.listed);
    op.slots[0] = (Slot)(emitter->draft->function - decoder->kernel->functions);
    bool goes_on = op.run == call_enter || op.run == barrier_wait;
    if (op.run == barrier_wait && instruction->operand_count == 1 &&
        instruction->operands[0].kind == PTX_LITERAL) {
        op.run = decoder->set->synchronise;
        op.slots[0] = instruction->operands[0].value % BARRIERS;
    }
    put(emitter, op);
    for (unsigned i = 1; op.run == general_jump_table && i < instruction->operand_count; i++)
        put_goto(emitter, op.listed, block_of[instruction->operands[i].index]);
    return goes_on;
}

static void put_scalars(Emitter *emitter, const PtxBlock *block)
{
    ScalarSteps batch = {0};
    for (uint32_t i = block->first; i < block->end; i++)
        ARRAY_EACH (step, &emitter->draft->steps[i])
            ARRAY_PUSH(emitter->decoder->arena, &batch, *step);
    if (batch.count)
        put(emitter, (Op){general_run_scalars, .length = (uint32_t)batch.count,
                          .listed = emitter->draft->start + block->first, .steps = batch.items});
}

static void put_block(Emitter *emitter, bool next_follows)
{
    const Draft *draft = emitter->draft;
    const PtxBlock *block = &draft->flow->blocks.items[emitter->block];
    Op last = {.listed = draft->start + block->end - 1, .length = block->end - block->first};
    last.tally =
        add_tally(emitter, (TallyScope){TALLY_BLOCK, draft->start + block->first, last.listed + 1});
    emitter->chain = 0;
    // Selection can add to the block's scalars, which must come first.
    Op *selected = ARENA_ARRAY(&emitter->decoder->scratch, Op, block->end - block->first);
    for (uint32_t i = block->first; i < block->end; i++)
        if (ptx_class(&draft->body.instructions.items[i]) != PTX_CLASS_HINT)
            selected[i - block->first] =
                select_operation(emitter->decoder, draft, &draft->body.instructions.items[i], i);
    put_scalars(emitter, block);
    for (uint32_t place = block->first; place < block->end; place++) {
        uint32_t i = draft->order[place];
        const PtxInstruction *instruction = &draft->body.instructions.items[i];
        Op op = selected[i - block->first];
        if (!op.plain)
            continue;
        if (op.run) {
            put_straight(emitter, instruction, op);
            continue;
        }
        last.plain = op.plain;
        if (put_control(emitter, instruction, last) && !next_follows)
            put_goto(emitter, last.listed, emitter->block + 1);
        return;
    }
    // A refused instruction may have stood where the block would end.
    last.run = block->successors.count ? emitter->decoder->set->jump : general_trap;
    put_jump(emitter, last,
             label_of(emitter, emitter->block + (emitter->block + 1 < draft->flow->blocks.count)));
}

static bool ends_loop(const PtxFlow *flow, uint32_t loop, uint32_t next_block)
{
    return loop != PTX_NO_BLOCK &&
           (next_block == PTX_NO_BLOCK || !ptx_loop_holds(flow, loop, next_block));
}

static uint32_t block_after(const PtxFlow *flow, size_t place)
{
    return place + 1 < flow->order.count ? flow->order.items[place + 1] : PTX_NO_BLOCK;
}

static void find_latches(Emitter *emitter)
{
    const PtxFlow *flow = emitter->draft->flow;
    for (size_t place = 0; place < flow->order.count; place++) {
        uint32_t block = flow->order.items[place];
        ARRAY_EACH (header, &flow->blocks.items[block].successors)
            if (ptx_loop_holds(flow, *header, block))
                emitter->has_latch[*header] |= emitter->draft->spins[*header].spins ||
                                               !ends_loop(flow, *header, block_after(flow, place));
    }
}

static void put_watch(Emitter *emitter, uint32_t header)
{
    const Draft *draft = emitter->draft;
    const Spin *spin = &draft->spins[header];
    Arena *arena = emitter->decoder->arena;
    SlotValue *values = ARENA_ARRAY(arena, SlotValue, spin->watched.count);
    for (size_t i = 0; i < spin->watched.count; i++)
        values[i] = select_register(draft, spin->watched.items[i]);
    Plain *state = ARENA_NEW(arena, Plain);
    *state = (Plain){.values = values, .value_count = (uint32_t)spin->watched.count};
    put(emitter, (Op){wait_watch_state, .slots = {[SPIN_HAS_BARRIER] = spin->has_barrier},
                      .target = (int32_t)(emitter->turns[header] - here(emitter)),
                      .listed = draft->start + spin->poll, .plain = state});
}

static void put_latch(Emitter *emitter, uint32_t header)
{
    const Draft *draft = emitter->draft;
    const Spin *spin = &draft->spins[header];
    Op latch = {emitter->decoder->set->jump,
                .listed = draft->start + draft->flow->blocks.items[header].first};
    if (spin->spins)
        latch = (Op){wait_end_turn,
                     .slots = {[SPIN_COUNTER] = header % SPIN_COUNTERS,
                               [SPIN_MAY_TIME_OUT] = spin->may_time_out,
                               [SPIN_TAKES_TURNS] = spin->takes_turns},
                     .listed = draft->start + spin->poll};
    emitter->labels[2 * header + 1] = here(emitter);
    if (spin->watched.count)
        put_watch(emitter, header);
    latch.target = (int32_t)(emitter->turns[header] - here(emitter));
    put(emitter, latch);
}

static bool follows_spin(const Draft *draft, uint32_t block)
{
    ARRAY_EACH (before, &draft->flow->blocks.items[block].predecessors) {
        uint32_t loop = spin_around(draft, *before);
        if (loop != PTX_NO_BLOCK && !ptx_loop_holds(draft->flow, loop, block))
            return true;
    }
    return false;
}

// Before a block's own instructions, tells wait.c if it enters, leaves or works in a spinning loop.
static void put_entrance(Emitter *emitter)
{
    const Draft *draft = emitter->draft;
    uint32_t block = emitter->block, listed = draft->start + draft->flow->blocks.items[block].first;
    const Spin *spin = &draft->spins[block];
    emitter->labels[2 * block] = emitter->turns[block] = here(emitter);
    if (spin->spins) {
        put(emitter, (Op){wait_enter_loop, .slots = {[SPIN_COUNTER] = block % SPIN_COUNTERS},
                          .listed = listed});
        if (spin->is_remote && !draft->works[block] && spin->sequel == PTX_NO_BLOCK &&
            !spin->watched.count)
            put_round_trip(emitter, wait_count_wait, draft->start + spin->poll);
        emitter->turns[block] = here(emitter);
        put(emitter, (Op){wait_begin_turn, .listed = draft->start + spin->poll});
    } else if (follows_spin(draft, block)) {
        put_leaving(emitter, listed);
    }
    if (draft->works[block])
        put(emitter, (Op){wait_note_work, .listed = listed});
    uint32_t loop = spin_around(draft, block);
    if (loop != PTX_NO_BLOCK && draft->spins[loop].is_remote && draft->spins[loop].sequel == block)
        put_round_trip(emitter, wait_count_wait, draft->start + draft->spins[loop].poll);
}

const uint32_t *emit_function(Decoder *decoder, const Draft *draft)
{
    const PtxFlow *flow = draft->flow;
    const PtxBlock *blocks = flow->blocks.items;
    Emitter emitter = {decoder, draft, ARENA_ARRAY(&decoder->scratch, bool, flow->blocks.count),
                       ARENA_ARRAY(&decoder->scratch, uint32_t, 2 * flow->blocks.count),
                       ARENA_ARRAY(&decoder->scratch, uint32_t, flow->blocks.count)};
    find_latches(&emitter);
    draft->function->entry = here(&emitter);
    for (size_t place = 0; place < flow->order.count; place++) {
        uint32_t block = emitter.block = flow->order.items[place], next = block_after(flow, place);
        bool next_follows = next == block + 1;
        for (uint32_t loop = blocks[block].loop; ends_loop(flow, loop, next);
             loop = blocks[loop].outer_loop)
            next_follows &= !emitter.has_latch[loop];
        put_entrance(&emitter);
        put_block(&emitter, next_follows);
        for (uint32_t loop = blocks[block].loop; ends_loop(flow, loop, next);
             loop = blocks[loop].outer_loop)
            if (emitter.has_latch[loop])
                put_latch(&emitter, loop);
    }
    ARRAY_EACH (jump, &emitter.jumps)
        decoder->kernel->code.items[jump->op].target =
            (int32_t)(emitter.labels[jump->label] - jump->op);
    return emitter.labels;
}
