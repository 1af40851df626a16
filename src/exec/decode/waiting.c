// Sorts the basic blocks of a polling loop into those that do work and those that only look. A turn
// of the loop that passes through none of the first kind leaves everything as it was, and so is
// only waiting.
//
// To look is to load, to compute from what was loaded, and to make an atomic that changes nothing
// more the second time. A little integer state may be carried round, to back off or to time out.
// Other state, such as the place to poll next, is watched as the loop runs: see wait.c.
#include "exec/decode/waiting.h"

#include "exec/barrier.h"
#include "exec/inputs.h"
#include "ptx/worklist.h"
#include "support/bits.h"

// What a register's value depends on, within the loop.
enum {
    STATE = 1,   // the turn before
    LOADED = 2,  // memory
    SHARED = 4,  // shared memory in particular
    TIME = 8,    // the clock, or a branch on state
    POLLED = 16, // it is the very result of a poll; this one does not spread
};

enum { MOST_BOOKKEEPING = 24 }; // instructions on state, beyond which it is a computation

// The blocks that are being examined. A block's *place* is its position among them.
typedef struct LoopBody {
    const Draft *draft;
    const uint32_t *blocks; // in flow order
    size_t count;
    bool is_loop; // or else a whole function, which may be called from one
    bool sleeps, has_barrier;
    bool is_watched;     // its state is compared as it runs, and so is not marked
    bool callees_tell;   // a function that it calls reports its own work
    uint32_t first, end; // its instructions all lie in this range, perhaps among others
    Arena *scratch;
    PtxMarks marks;
} LoopBody;

#define EACH_INSTRUCTION(instruction, body, place)                                              \
    for (const PtxInstruction *instruction = first_of(body, place), *end = end_of(body, place); \
         instruction < end; instruction++)

static const PtxBlock *block_at(const LoopBody *body, size_t place)
{
    return &body->draft->flow->blocks.items[body->blocks[place]];
}

static const PtxInstruction *first_of(const LoopBody *body, size_t place)
{
    return body->draft->body.instructions.items + block_at(body, place)->first;
}

static const PtxInstruction *end_of(const LoopBody *body, size_t place)
{
    return body->draft->body.instructions.items + block_at(body, place)->end;
}

// For a block outside the body, gives the body's count or more.
static size_t place_of(const LoopBody *body, uint32_t block)
{
    const PtxFlow *flow = body->draft->flow;
    return flow->blocks.items[block].place - (size_t)(body->blocks - flow->order.items);
}

static size_t place_of_instruction(const LoopBody *body, uint32_t index)
{
    return place_of(body, body->draft->flow->block_of[index]);
}

static PtxMarks no_marks(const LoopBody *body)
{
    return ptx_marks(body->scratch, body->draft->values, body->draft->part, body->first, body->end);
}

// The next instruction of the body that has to be looked at; null if there is none.
static const PtxInstruction *next_in_body(const LoopBody *body, PtxMarks *marks, size_t *place)
{
    for (uint32_t index; ptx_marks_next(marks, &index);)
        if ((*place = place_of_instruction(body, index)) < body->count)
            return &body->draft->body.instructions.items[index];
    return NULL;
}

// The marks on an instruction's guard, and on its registers from the operand `first` on.
static uint8_t marks_read(const PtxMarks *marks, const PtxInstruction *instruction, unsigned first)
{
    return (instruction->guard ? marks->of[instruction->guard->index] : 0) |
           ptx_marks_of_operands(marks, instruction, first);
}

static uint8_t marks_from(const LoopBody *body, const PtxInstruction *instruction, unsigned first)
{
    uint8_t marks = marks_read(&body->marks, instruction, first);
    for (unsigned i = first; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_SPECIAL &&
            special_is_clock(instruction->operands[i].special))
            marks |= TIME;
    return marks & ~POLLED;
}

static uint8_t marks_of_sources(const LoopBody *body, const PtxInstruction *instruction)
{
    return marks_from(body, instruction, instruction->result_count);
}

static uint8_t marks_of_results(const LoopBody *body, const PtxInstruction *instruction)
{
    uint8_t marks = marks_of_sources(body, instruction);
    PtxSpace space = instruction->spaces[0];
    if (ptx_class(instruction) == PTX_CLASS_MEMORY && space == PTX_PARAM)
        return marks | (body->is_loop ? LOADED : 0);
    if (ptx_class(instruction) == PTX_CLASS_MEMORY)
        return marks | LOADED | (space == PTX_GLOBAL ? 0 : SHARED) |
               (space <= PTX_GLOBAL && instruction_polls(instruction) ? POLLED : 0);
    return marks | (instruction->opcode == PTX_OP_CALL ? LOADED | SHARED : 0);
}

static void visit_block(LoopBody *body, size_t place)
{
    ptx_marks_visit(&body->marks, block_at(body, place)->first, block_at(body, place)->end);
}

// Spreads the marks, and returns whether state or the clock can end the loop. A branch on either
// casts a shadow over the blocks up to where its paths meet: all that they compute is marked TIME.
static bool spread_marks(LoopBody *body)
{
    // By place: where the shadows that earlier blocks cast end.
    size_t *shadow_ends = ARENA_ARRAY(body->scratch, size_t, body->count);
    size_t place;
    bool may_time_out = false;
    for (place = 0; place < body->count; place++)
        visit_block(body, place);
    for (const PtxInstruction *at; (at = next_in_body(body, &body->marks, &place));) {
        size_t shadow_end = shadow_ends[place];
        uint8_t shadow = place < shadow_end ? TIME : 0;
        ptx_mark_results(&body->marks, at, marks_of_results(body, at) | shadow);
        if (at + 1 != end_of(body, place) ||
            (!shadow && !(marks_of_sources(body, at) & (STATE | TIME))))
            continue;
        may_time_out |=
            at->opcode == PTX_OP_RET || at->opcode == PTX_OP_EXIT || at->opcode == PTX_OP_TRAP;
        ARRAY_EACH (successor, &block_at(body, place)->successors) {
            size_t next = place_of(body, *successor);
            may_time_out |= next >= body->count;
            shadow_end = MAX(shadow_end, next ? MIN(next, body->count) : body->count);
        }
        if (++place < shadow_end && shadow_end > shadow_ends[place]) {
            shadow_ends[place] = shadow_end;
            visit_block(body, place);
        }
    }
    return may_time_out;
}

// How the body writes a register: 0 if it does not, else LOADED, with STATE if it does so from
// state.
static uint8_t how_written(const LoopBody *body, uint32_t index)
{
    const Draft *draft = body->draft;
    PtxSpan writers = ptx_steps_within(register_writers(draft, index), draft->start + body->first,
                                       draft->start + body->end);
    uint8_t marks = 0;
    PTX_EACH (writer, writers)
        if (place_of_instruction(body, *writer - draft->start) < body->count)
            marks |= LOADED |
                     (marks_of_sources(body, ptx_step_instruction(draft->values, *writer)) & STATE);
    return marks;
}

// State is what one turn hands to the next, and the next builds on. What a turn merely loaded is
// not. So this first treats all that is handed on as state, and then keeps the registers that are
// computed from it.
static void mark_state(LoopBody *body, const PtxIndices *live)
{
    ARRAY_EACH (index, live)
        body->marks.of[*index] = how_written(body, *index) ? STATE : 0;
    spread_marks(body);
    PtxMarks kept = no_marks(body);
    ARRAY_EACH (index, live)
        kept.of[*index] = how_written(body, *index);
    body->marks = kept;
}

static bool is_bookkeeping(const LoopBody *body, const PtxInstruction *instruction)
{
    if (ptx_is_float(instruction->types[0]))
        return false;
    switch (instruction->opcode) {
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_SHL:
    case PTX_OP_SHR:
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_NOT:
    case PTX_OP_MOV:
    case PTX_OP_CVT: return true;
    default:
        return body->sleeps || instruction->types[0] == PTX_PRED || !ptx_is_pure(instruction) ||
               ptx_class(instruction) == PTX_CLASS_COMPARE;
    }
}

static bool atomic_only_looks(const LoopBody *body, const PtxInstruction *atomic)
{
    const PtxOperand *old = atomic->operands, *value = &atomic->operands[atomic->operand_count - 1];
    if (atomic->result_count != 1 || old->kind != PTX_REGISTER ||
        !register_read_count(body->draft, old->index) || marks_from(body, atomic, 2))
        return false;
    if (ptx_has(atomic, PTX_MOD_ADD) || ptx_has(atomic, PTX_MOD_XOR))
        return value->kind == PTX_LITERAL && !value->value;
    return !ptx_has(atomic, PTX_MOD_INC) && !ptx_has(atomic, PTX_MOD_DEC);
}

static bool keeps_a_poll(const LoopBody *body, const PtxInstruction *store)
{
    return store->spaces[0] == PTX_SHARED && store->operand_count == 2 &&
           store->operands[1].kind == PTX_REGISTER &&
           body->marks.of[store->operands[1].index] & POLLED;
}

static bool access_only_looks(const LoopBody *body, const PtxInstruction *access)
{
    uint8_t marks = marks_of_sources(body, access);
    if (marks & (STATE | TIME))
        return false;
    switch (access->opcode) {
    case PTX_OP_LD:
        return !body->is_watched || access->spaces[0] > PTX_GLOBAL || instruction_polls(access);
    case PTX_OP_ATOM: return atomic_only_looks(body, access);
    case PTX_OP_MBARRIER:
        return ptx_has(access, PTX_MOD_TEST_WAIT) || ptx_has(access, PTX_MOD_TRY_WAIT);
    // One thread may poll for its block, and pass on what it saw in a variable.
    case PTX_OP_ST:
        return access->spaces[0] == PTX_PARAM || (body->is_watched && keeps_a_poll(body, access)) ||
               (access->spaces[0] == PTX_SHARED && body->has_barrier && !(marks & SHARED) &&
                access->operand_count && access->operands[0].kind == PTX_VARIABLE);
    default: return false;
    }
}

static bool only_looks(const LoopBody *body, const PtxInstruction *instruction)
{
    uint8_t marks = marks_of_sources(body, instruction);
    const PtxFunction *callee = ptx_callee(instruction);
    switch (ptx_class(instruction)) {
    case PTX_CLASS_MEMORY: return access_only_looks(body, instruction);
    case PTX_CLASS_BARRIER: return body->is_loop && !barrier_names_count(instruction);
    case PTX_CLASS_CONTROL:
        if (instruction->opcode == PTX_OP_CALL)
            return body->callees_tell && callee && callee->is_defined && !body->has_barrier &&
                   !(marks & STATE);
        return body->is_loop || instruction->opcode != PTX_OP_EXIT;
    case PTX_CLASS_WARP:
    case PTX_CLASS_FENCE:
    case PTX_CLASS_HINT: return true;
    default:
        if (!ptx_is_pure(instruction) || (marks & TIME && !body->is_loop))
            return false;
        if (body->is_watched)
            return !ptx_is_float(instruction->types[0]) ||
                   ptx_class(instruction) == PTX_CLASS_COMPARE || instruction->opcode == PTX_OP_MOV;
        return !(marks & STATE) || is_bookkeeping(body, instruction);
    }
}

// Marks the blocks that work, and returns how many do.
static size_t find_work(const LoopBody *body, bool *works)
{
    size_t working = 0, bookkeeping = 0;
    for (size_t place = 0; place < body->count; place++) {
        EACH_INSTRUCTION (instruction, body, place) {
            works[place] |= !only_looks(body, instruction);
            bookkeeping += (marks_of_sources(body, instruction) & STATE) != 0;
        }
        working += works[place];
    }
    // Where a block's warps go round together, one's work is that of all.
    bool is_all_work =
        bookkeeping > MOST_BOOKKEEPING || (working && body->has_barrier && !body->is_watched);
    works[0] |= is_all_work;
    return working + is_all_work;
}

// Marks as work each block that can only lead to work.
static void find_preludes(const LoopBody *body, bool *works)
{
    for (size_t place = body->count; place--;) {
        bool leads_to_work = false, may_idle = false;
        ARRAY_EACH (successor, &block_at(body, place)->successors) {
            size_t next = place_of(body, *successor);
            if (next < body->count && (!next || next > place))
                *(next && works[next] ? &leads_to_work : &may_idle) = true;
        }
        works[place] |= leads_to_work && !may_idle;
    }
}

// The `count` blocks of the flow order from `first_block` on, with no marks yet.
static LoopBody body_of(Arena *scratch, const Draft *draft, uint32_t first_block, size_t count)
{
    const PtxFlow *flow = draft->flow;
    LoopBody body = {draft, flow->order.items + flow->blocks.items[first_block].place, count,
                     .first = UINT32_MAX, .scratch = scratch};
    for (size_t place = 0; place < count; place++) {
        body.first = MIN(body.first, block_at(&body, place)->first);
        body.end = MAX(body.end, block_at(&body, place)->end);
    }
    body.marks = no_marks(&body);
    return body;
}

// The first `count` blocks of a loop.
static LoopBody loop_body(Arena *scratch, const Decoder *decoder, const Draft *draft,
                          uint32_t header, size_t count)
{
    LoopBody body = body_of(scratch, draft, header, count);
    body.is_loop = true;
    body.callees_tell = decoder->polls;
    for (size_t place = 0; place < count; place++)
        EACH_INSTRUCTION (instruction, &body, place) {
            body.sleeps |= instruction->opcode == PTX_OP_NANOSLEEP;
            body.has_barrier |= ptx_is_block_barrier(instruction);
        }
    return body;
}

// Judges a body that is the start of a loop of `all` blocks. The rest are taken to be work.
static Waiting judge_body(Decoder *decoder, LoopBody *body, size_t all)
{
    Waiting waiting = {all, ARENA_ARRAY(&decoder->scratch, bool, all),
                       body->count < all ? body->blocks[body->count] : PTX_NO_BLOCK,
                       .may_time_out = spread_marks(body), .has_barrier = body->has_barrier};
    waiting.is_all_it_does = !find_work(body, waiting.works);
    find_preludes(body, waiting.works);
    memset(waiting.works + body->count, true, all - body->count);
    return waiting;
}

static Waiting examine(Decoder *decoder, const Draft *draft, uint32_t header, size_t count,
                       size_t all)
{
    Arena scratch = {0};
    LoopBody body = loop_body(&scratch, decoder, draft, header, count);
    mark_state(&body, &draft->live[header]);
    Waiting waiting = judge_body(decoder, &body, all);
    arena_free(&scratch);
    return waiting;
}

static size_t blocks_in_loop(const Draft *draft, uint32_t header)
{
    const PtxFlow *flow = draft->flow;
    size_t first = flow->blocks.items[header].place, end = first + 1;
    while (end < flow->order.count && ptx_loop_holds(flow, header, flow->order.items[end]))
        end++;
    return end - first;
}

static bool leads_to(const PtxFlow *flow, uint32_t block, uint32_t target)
{
    ARRAY_EACH (successor, &flow->blocks.items[block].successors)
        if (*successor == target)
            return true;
    return false;
}

// A wait that opens the body of another loop shares its header, and is known by its own way back.
Waiting waiting_in_loop(Decoder *decoder, Draft *draft, uint32_t header)
{
    const PtxFlow *flow = draft->flow;
    if (!draft->live)
        draft->live = ptx_live_registers(&decoder->scratch, flow);
    const uint32_t *blocks = flow->order.items + flow->blocks.items[header].place;
    size_t all = blocks_in_loop(draft, header);
    Waiting whole = examine(decoder, draft, header, all, all), part = whole;
    for (size_t count = all - 1; count && (!part.is_all_it_does || part.may_time_out); count--)
        if (leads_to(flow, blocks[count - 1], header))
            part = examine(decoder, draft, header, count, all);
    return part.is_all_it_does && (!part.may_time_out || whole.works[0]) ? part : whole;
}

Waiting waiting_by_watching(Decoder *decoder, Draft *draft, uint32_t header)
{
    Arena scratch = {0};
    LoopBody body = loop_body(&scratch, decoder, draft, header, blocks_in_loop(draft, header));
    body.is_watched = true;
    Waiting waiting = judge_body(decoder, &body, body.count);
    // State that the loop keeps in shared memory is not watched. That may yet end the loop, and if
    // every turn renews it, the loop may be following a chain.
    for (size_t place = 0; place < body.count; place++)
        EACH_INSTRUCTION (instruction, &body, place) {
            bool keeps = instruction->opcode == PTX_OP_ST && keeps_a_poll(&body, instruction);
            waiting.may_time_out |= keeps;
            waiting.works[0] |= keeps && !place;
        }
    ARRAY_EACH (index, &draft->live[header])
        if (how_written(&body, *index))
            ARRAY_PUSH(&decoder->scratch, &waiting.watched, *index);
    arena_free(&scratch);
    return waiting;
}

// Whether every turn comes to a way out that depends on state or the clock, and on nothing unsure:
// nothing that comes from a poll, or from a block that some turns pass by.
static bool has_sure_exit(const LoopBody *body)
{
    enum { UNSURE = 1 };
    PtxMarks unsure = no_marks(body);
    ARRAY(const PtxInstruction *) exits = {0};
    size_t place, passed_until = 0;
    for (place = 0; place < body->count; place++) {
        bool may_be_passed = place < passed_until;
        EACH_INSTRUCTION (instruction, body, place)
            if (may_be_passed || instruction_polls(instruction))
                ptx_mark_results(&unsure, instruction, UNSURE);
        const PtxInstruction *last = end_of(body, place) - 1;
        bool leaves = last->opcode == PTX_OP_RET || last->opcode == PTX_OP_EXIT;
        ARRAY_EACH (successor, &block_at(body, place)->successors) {
            size_t next = place_of(body, *successor);
            leaves |= next >= body->count;
            if (next < body->count)
                passed_until = MAX(passed_until, next ? next : body->count);
        }
        if (leaves && !may_be_passed && !instruction_polls(last) &&
            marks_of_sources(body, last) & (STATE | TIME))
            ARRAY_PUSH(body->scratch, &exits, last);
    }
    for (const PtxInstruction *at; (at = next_in_body(body, &unsure, &place));)
        ptx_mark_results(&unsure, at, marks_read(&unsure, at, at->result_count));
    ARRAY_EACH (way_out, &exits)
        if (!marks_read(&unsure, *way_out, (*way_out)->result_count))
            return true;
    return false;
}

bool waiting_is_bounded(Decoder *decoder, Draft *draft, uint32_t header)
{
    Arena scratch = {0};
    LoopBody body = loop_body(&scratch, decoder, draft, header, blocks_in_loop(draft, header));
    mark_state(&body, &draft->live[header]);
    spread_marks(&body);
    bool is_bounded = has_sure_exit(&body);
    arena_free(&scratch);
    return is_bounded;
}

// If the first block works then every turn does, and the others need no mark.
void waiting_mark_work(Draft *draft, uint32_t header, const Waiting *waiting)
{
    const uint32_t *blocks = draft->flow->order.items + draft->flow->blocks.items[header].place;
    for (size_t place = 0; place < waiting->block_count; place++)
        draft->works[blocks[place]] = waiting->works[place] && (!place || !waiting->works[0]);
}

void waiting_mark_callee(Decoder *decoder, Draft *draft)
{
    const PtxIndices *order = &draft->flow->order;
    LoopBody body = body_of(&decoder->scratch, draft, order->items[0], order->count);
    body.callees_tell = true;
    Waiting waiting = {order->count, ARENA_ARRAY(&decoder->scratch, bool, order->count)};
    spread_marks(&body);
    find_work(&body, waiting.works);
    waiting_mark_work(draft, order->items[0], &waiting);
}
