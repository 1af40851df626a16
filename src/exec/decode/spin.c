// Finds the loops that may be waiting for another thread: locks, flags and look-backs. Only these
// yield, because yielding lets other lanes run past the point where they would have reconverged.
// Such a loop polls memory, and either leaves on what it read or has no counter to end it.
#include "exec/decode/spin.h"

#include "exec/decode/waiting.h"
#include "ptx/worklist.h"

// The marks on a register: what it is computed from.
enum { FROM_POLL = 1, FROM_COUNTER = 2 };
// Marks pass from later instructions to earlier ones at most this often.
enum { MOST_SWEEPS = 8 };

static uint8_t marks_of_results(const Draft *draft, const PtxMarks *marks, uint32_t index)
{
    const PtxInstruction *instruction = &draft->body.instructions.items[index];
    if (instruction_polls(instruction))
        return FROM_POLL;
    if (ptx_class(instruction) == PTX_CLASS_MEMORY)
        return 0;
    bool steps = (instruction->opcode == PTX_OP_ADD || instruction->opcode == PTX_OP_SUB ||
                  instruction->opcode == PTX_OP_SHL || instruction->opcode == PTX_OP_SHR) &&
                 draft->flow->blocks.items[draft->flow->block_of[index]].loop_depth;
    return (steps ? FROM_COUNTER : 0) |
           ptx_marks_of_operands(marks, instruction, instruction->result_count);
}

// Gives the marks, by register.
static const uint8_t *mark_registers(Arena *scratch, const Draft *draft)
{
    uint32_t count = (uint32_t)draft->body.instructions.count;
    PtxMarks marks = ptx_marks(scratch, draft->values, draft->part, 0, count);
    ptx_marks_visit(&marks, 0, count);
    for (uint32_t index; ptx_marks_next(&marks, &index) && marks.work.sweep < MOST_SWEEPS;)
        ptx_mark_results(&marks, &draft->body.instructions.items[index],
                         marks_of_results(draft, &marks, index));
    return marks.of;
}

// What a loop holds, with the loops inside it.
typedef struct LoopContents {
    bool polls, pauses, swaps; // a pause is a fence or a sleep
    bool is_remote;            // it reads what another block or the host can write
    uint32_t poll, load;       // the number of the first instruction of each kind, plus one
    uint8_t exits;             // the marks of the conditions on which it ends or goes round
} LoopContents;

// A call may hide a poll. An atomic whose result nothing reads is not one.
static bool may_poll(const Decoder *decoder, const Draft *draft, const PtxInstruction *instruction)
{
    if (instruction->opcode == PTX_OP_ATOM && instruction->result_count == 1 &&
        instruction->operands[0].kind == PTX_REGISTER)
        return register_read_count(draft, instruction->operands[0].index);
    return instruction_polls(instruction) || (instruction->opcode == PTX_OP_CALL && decoder->polls);
}

static bool is_remote(const PtxInstruction *instruction)
{
    return instruction->opcode != PTX_OP_MBARRIER && instruction->spaces[0] <= PTX_GLOBAL;
}

static void add_instruction(const Decoder *decoder, const Draft *draft, uint32_t index,
                            LoopContents *contents)
{
    const PtxInstruction *instruction = &draft->body.instructions.items[index];
    if (may_poll(decoder, draft, instruction)) {
        contents->polls = true;
        contents->swaps |= ptx_has(instruction, PTX_MOD_CAS);
        contents->is_remote |= is_remote(instruction);
        contents->poll = contents->poll ? contents->poll : index + 1;
    } else if (instruction->opcode == PTX_OP_LD && is_remote(instruction) && !contents->load) {
        contents->load = index + 1;
    }
    contents->pauses |=
        ptx_class(instruction) == PTX_CLASS_FENCE || instruction->opcode == PTX_OP_NANOSLEEP;
}

static const LoopContents *survey_loops(Decoder *decoder, Draft *draft)
{
    const PtxFlow *flow = draft->flow;
    const uint8_t *marks = NULL; // until a loop needs them
    LoopContents *loops = ARENA_ARRAY(&decoder->scratch, LoopContents, flow->blocks.count);
    ARRAY_EACH (block, &flow->blocks) {
        const PtxOperand *guard = draft->body.instructions.items[block->end - 1].guard;
        if (block->loop != PTX_NO_BLOCK && !marks)
            marks = mark_registers(&decoder->scratch, draft);
        for (uint32_t loop = block->loop; loop != PTX_NO_BLOCK;
             loop = flow->blocks.items[loop].outer_loop) {
            for (uint32_t i = block->first; i < block->end; i++)
                add_instruction(decoder, draft, i, &loops[loop]);
            ARRAY_EACH (successor, &block->successors)
                if (guard && (*successor == loop || !ptx_loop_holds(flow, loop, *successor)))
                    loops[loop].exits |= marks[guard->index];
        }
    }
    return loops;
}

// A loop that looks at one place after another, in each turn of a wait, is part of that wait.
static bool scans_for_outer_loop(Decoder *decoder, Draft *draft, uint32_t header)
{
    uint32_t outer = draft->flow->blocks.items[header].outer_loop;
    return outer != PTX_NO_BLOCK && draft->spins[outer].spins && !draft->works[outer] &&
           waiting_is_bounded(decoder, draft, header);
}

// Decides whether a loop spins. A plain load polls too, if the loop pauses between its reads. And
// whatever a loop reads, it waits if it can do nothing else.
static void judge_loop(Decoder *decoder, Draft *draft, uint32_t header,
                       const LoopContents *contents)
{
    // How often a polling loop goes round depends on who runs when, so no warp may hold up another.
    decoder->kernel->keeps_warps_apart |= contents->polls;
    if (!contents->polls && !contents->load)
        return;
    Waiting waiting = waiting_in_loop(decoder, draft, header);
    // The counter may be that of a loop around it, which gives it a goal to wait for.
    bool has_counter = contents->exits == FROM_COUNTER && waiting.may_time_out;
    bool may_wait = (contents->polls || contents->pauses) &&
                    !(has_counter && waiting_is_bounded(decoder, draft, header));
    if (!may_wait && (!waiting.is_all_it_does || waiting.may_time_out))
        return;
    if (waiting.works[0] && contents->polls) {
        Waiting watching = waiting_by_watching(decoder, draft, header);
        if (watching.is_all_it_does && scans_for_outer_loop(decoder, draft, header))
            return;
        if (!watching.works[0] && watching.watched.count)
            waiting = watching;
    }
    waiting_mark_work(draft, header, &waiting);
    Spin *spin = &draft->spins[header];
    *spin = (Spin){
        .spins = true,
        .is_remote = contents->is_remote || (contents->load && !contents->polls),
        .may_time_out = waiting.may_time_out,
        .sequel = waiting.sequel,
        .poll = (contents->poll ? contents->poll : contents->load) - 1,
        .watched = waiting.watched,
        .has_barrier = waiting.has_barrier,
    };
    spin->takes_turns = spin->is_remote && !contents->swaps;
    decoder->takes_turns |= spin->takes_turns;
    decoder->kernel->keeps_warps_apart = decoder->kernel->may_spin = true;
    decoder->kernel->polls_remotely |= spin->is_remote;
}

void spin_find_loops(Decoder *decoder, Draft *draft)
{
    const PtxFlow *flow = draft->flow;
    draft->spins = ARENA_ARRAY(&decoder->scratch, Spin, flow->blocks.count);
    draft->works = ARENA_ARRAY(&decoder->scratch, bool, flow->blocks.count);
    if (!draft->body.is_kernel && decoder->polls)
        waiting_mark_callee(decoder, draft);
    const LoopContents *loops = survey_loops(decoder, draft);
    // Outer loops come first, so that the blocks of an inner one end up marked by the inner loop.
    ARRAY_EACH (header, &flow->order)
        if (flow->blocks.items[*header].loop == *header)
            judge_loop(decoder, draft, *header, &loops[*header]);
    // A loop around one that spins is not itself the wait.
    ARRAY_EACH (header, &flow->order)
        for (uint32_t outer = flow->blocks.items[*header].outer_loop;
             draft->spins[*header].spins && outer != PTX_NO_BLOCK;
             outer = flow->blocks.items[outer].outer_loop)
            draft->works[outer] |= draft->spins[outer].spins;
}
