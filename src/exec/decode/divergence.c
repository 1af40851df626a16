// A team's parts run in the order of their places in the code (see team.h), so which lanes are set
// aside, and what runs meanwhile, is a question of block positions. Most branches set none aside,
// because they test what is the same in all running lanes; and what is the same depends in turn on
// which branches do. So this starts from a team that never splits, and sweeps the code until it
// finds no more that can.
#include "exec/decode/divergence.h"

#include "exec/decode/layout.h"
#include "exec/inputs.h"
#include "support/bits.h"

enum { MOST_SWEEPS = 16 }; // after which every value is taken to vary

// Orders the places at which lanes can be parked: see start_of and latch_of.
typedef uint64_t Spot;
#define NOWHERE UINT64_MAX

typedef struct Sweep {
    Divergence found;
    Decoder *decoder;
    const Draft *draft;
    const PtxIndices *live;
    // By register.
    bool *varies;   // among the running lanes
    bool *is_fixed; // a function of the launch and the block alone
    // By block.
    uint32_t *loop_end; // for a header, the place after its loop's last block
    bool **parks;       // for each of its successors: lanes may have to wait to enter that
    // By place, for the time that its block runs.
    Spot *horizon;     // the first at which lanes with more to do may be parked
    bool *has_company; // any lanes may be parked, if only to exit
    // From this place on, lanes may have overtaken others that waited or spun.
    uint32_t first_scattered;
    bool is_irregular; // some jump goes back in a way that positions do not describe
    bool has_changed;
} Sweep;

static const PtxBlock *block_of(const Sweep *sweep, uint32_t number)
{
    return &sweep->draft->flow->blocks.items[number];
}

static Spot start_of(uint32_t place)
{
    return (Spot)place << 32;
}

// Lanes that go round a loop again meet after its last block, those of an inner loop first.
static Spot latch_of(const Sweep *sweep, uint32_t header)
{
    return start_of(sweep->loop_end[header]) - block_of(sweep, header)->loop_depth;
}

// The place of the outermost loop that holds `block` and not `other`, or else `otherwise`.
static uint32_t first_place_of_loops(const Sweep *sweep, uint32_t block, uint32_t other,
                                     uint32_t otherwise)
{
    for (uint32_t loop = block_of(sweep, block)->loop;
         loop != PTX_NO_BLOCK &&
         (other == PTX_NO_BLOCK || !ptx_loop_holds(sweep->draft->flow, loop, other));
         loop = block_of(sweep, loop)->outer_loop)
        otherwise = block_of(sweep, loop)->place;
    return otherwise;
}

static void note_varying(Sweep *sweep, uint32_t index)
{
    if (!sweep->varies[index] && !sweep->is_fixed[index])
        sweep->varies[index] = sweep->has_changed = true;
}

// ---- Values

// `registers` says, for each, either that it is alike in all lanes or that it is not.
static bool sources_are_alike(const PtxInstruction *instruction, const bool *registers,
                              bool means_alike)
{
    bool alike = !instruction->guard || registers[instruction->guard->index] == means_alike;
    for (unsigned i = instruction->result_count; i < instruction->operand_count; i++) {
        const PtxOperand *source = &instruction->operands[i];
        if (source->kind == PTX_REGISTER)
            alike &= registers[source->index] == means_alike;
        else if (source->kind == PTX_SPECIAL)
            alike &= special_is_per_block(source->special) || special_is_shape(source->special);
    }
    return alike;
}

static bool is_same_for_all(Decoder *decoder, const PtxInstruction *instruction)
{
    return ptx_is_pure(instruction) || layout_parameter_read(decoder, instruction) >= 0;
}

// A team loads in one step, so that lanes which name one address get one value.
static bool loads_alike(const PtxInstruction *instruction)
{
    PtxSpace space = instruction->spaces[0];
    return instruction->opcode == PTX_OP_LD && !instruction_polls(instruction) &&
           (space == PTX_GLOBAL || space == PTX_SHARED || space == PTX_CONST);
}

static void find_fixed(Sweep *sweep)
{
    const Draft *draft = sweep->draft;
    for (size_t index = 0; index < draft->body.registers.count; index++) {
        sweep->is_fixed[index] = draft->registers[index].is_uniform;
        sweep->varies[index] = draft->registers[index].is_invariant && !sweep->is_fixed[index];
    }
    ARRAY_EACH (unwritten, &sweep->live[0])
        note_varying(sweep, *unwritten);
    ARRAY_EACH (number, &draft->flow->order)
        for (uint32_t i = block_of(sweep, *number)->first; i < block_of(sweep, *number)->end; i++) {
            const PtxInstruction *instruction = &draft->body.instructions.items[i];
            const PtxOperand *result = instruction->operands;
            if (instruction->result_count == 1 && result->kind == PTX_REGISTER &&
                register_is_written_once(draft, result->index) && !sweep->varies[result->index])
                sweep->is_fixed[result->index] =
                    is_same_for_all(sweep->decoder, instruction) &&
                    sources_are_alike(instruction, sweep->is_fixed, true);
        }
}

static void follow_values(Sweep *sweep, const PtxInstruction *instruction)
{
    if (sources_are_alike(instruction, sweep->varies, false) &&
        (is_same_for_all(sweep->decoder, instruction) || loads_alike(instruction)))
        return;
    for (unsigned i = 0; i < instruction->result_count; i++)
        if (instruction->operands[i].kind == PTX_REGISTER)
            note_varying(sweep, instruction->operands[i].index);
}

// ---- Branches

// Whether a register is written in a block whose place is from `first` up to `end`.
static bool is_written_between(const Draft *draft, uint32_t index, uint32_t first, uint32_t end)
{
    PTX_EACH (writer, register_writers(draft, index)) {
        uint32_t place = ptx_step_block(draft->values, *writer)->place;
        if (place >= first && place < end)
            return true;
    }
    return false;
}

static bool only_exits(const Sweep *sweep, const PtxBlock *block)
{
    const PtxInstruction *first = &sweep->draft->body.instructions.items[block->first];
    return !first->guard && (first->opcode == PTX_OP_RET || first->opcode == PTX_OP_EXIT);
}

static Spot entrance(const Sweep *sweep, uint32_t source, uint32_t target)
{
    return ptx_loop_holds(sweep->draft->flow, target, source)
               ? latch_of(sweep, target)
               : start_of(block_of(sweep, target)->place);
}

// While lanes wait to enter `target` from `source`, others run the blocks in between, and any loop
// that these lanes have left.
static void park(Sweep *sweep, uint32_t source, uint32_t target)
{
    Spot spot = entrance(sweep, source, target);
    uint32_t first =
        first_place_of_loops(sweep, source, target, block_of(sweep, source)->place + 1);
    uint32_t end = (uint32_t)divide_up(spot, start_of(1));
    if (sweep->is_irregular)
        first = 0, end = (uint32_t)sweep->draft->flow->order.count;
    if (only_exits(sweep, block_of(sweep, target)))
        spot = NOWHERE;
    for (uint32_t place = first; place < end; place++) {
        sweep->horizon[place] = MIN(sweep->horizon[place], spot);
        sweep->has_company[place] = true;
    }
    ARRAY_EACH (index, &sweep->live[target])
        if (first < end && is_written_between(sweep->draft, *index, first, end)) {
            sweep->found.is_crossed[*index] = true;
            note_varying(sweep, *index);
        }
    sweep->has_changed = true;
}

// Lanes also wait after a jump that they all take, if that passes others which are parked.
static void follow_branch(Sweep *sweep, uint32_t number)
{
    const PtxBlock *block = block_of(sweep, number);
    bool splits = sweep->is_irregular ||
                  (block->successors.count > 1 &&
                   !sources_are_alike(&sweep->draft->body.instructions.items[block->end - 1],
                                      sweep->varies, false));
    for (size_t i = 0; i < block->successors.count; i++) {
        uint32_t target = block->successors.items[i];
        if (!sweep->parks[number][i] &&
            (splits || sweep->horizon[block->place] < entrance(sweep, number, target))) {
            sweep->parks[number][i] = true;
            park(sweep, number, target);
        }
    }
}

// ---- Waits

// Whether some of the team's lanes may run while others are held at this instruction. A barrier
// gathers a whole team, and is none the worse for lanes that only have to exit.
static bool may_be_overtaken(const Sweep *sweep, const PtxInstruction *instruction, uint32_t place)
{
    if (!instruction_may_wait(instruction))
        return false;
    if (instruction->opcode == PTX_OP_CALL)
        return sweep->decoder->callees_diverge;
    if (instruction->guard || place >= sweep->first_scattered)
        return true;
    return ptx_is_block_barrier(instruction) && !ptx_has(instruction, PTX_MOD_ARRIVE)
               ? sweep->horizon[place] != NOWHERE
               : sweep->has_company[place];
}

static void note_wait(Sweep *sweep, uint32_t index)
{
    sweep->found.meets_wait[index] = true;
    note_varying(sweep, index);
}

static void note_waits_at(Sweep *sweep, uint32_t number)
{
    ARRAY_EACH (index, &sweep->live[number])
        note_wait(sweep, *index);
}

// A block's scalars are all computed as it starts, so a wait anywhere in it concerns them all.
static void note_wait_inside(Sweep *sweep, uint32_t number)
{
    note_waits_at(sweep, number);
    for (uint32_t i = block_of(sweep, number)->first; i < block_of(sweep, number)->end; i++) {
        const PtxInstruction *instruction = &sweep->draft->body.instructions.items[i];
        for (unsigned j = 0; j < instruction->result_count; j++)
            if (instruction->operands[j].kind == PTX_REGISTER)
                note_wait(sweep, instruction->operands[j].index);
    }
}

// Lanes that wait in a block are woken there, along with any that wait in earlier ones.
static void scatter(Sweep *sweep, uint32_t number)
{
    uint32_t place = block_of(sweep, number)->place;
    uint32_t first = first_place_of_loops(sweep, number, PTX_NO_BLOCK, place);
    sweep->has_changed |= first < sweep->first_scattered;
    sweep->first_scattered = MIN(sweep->first_scattered, first);
    Spot spot = start_of(place) + 1;
    for (uint32_t before = sweep->first_scattered; before <= place; before++) {
        sweep->has_changed |= spot < sweep->horizon[before];
        sweep->horizon[before] = MIN(sweep->horizon[before], spot);
    }
}

// Lanes that spin are let back in between any two turns, wherever the others then stand.
static void follow_waits(Sweep *sweep, uint32_t number, bool may_spin)
{
    const PtxBlock *block = block_of(sweep, number);
    const PtxInstruction *instructions = sweep->draft->body.instructions.items;
    bool waits_inside = may_spin;
    for (uint32_t i = block->first; i + 1 < block->end; i++)
        waits_inside |= may_be_overtaken(sweep, &instructions[i], block->place);
    bool waits_at_end = may_be_overtaken(sweep, &instructions[block->end - 1], block->place);
    if (waits_inside)
        note_wait_inside(sweep, number);
    if (waits_at_end)
        ARRAY_EACH (successor, &block->successors)
            note_waits_at(sweep, *successor);
    if (waits_inside || waits_at_end)
        scatter(sweep, number);
}

// ---- The whole function

// Also returns the first place from which a lane may come to spin, or may have spun.
static uint32_t survey_loops(Sweep *sweep)
{
    const PtxFlow *flow = sweep->draft->flow;
    uint32_t first_spinning = UINT32_MAX;
    ARRAY_EACH (number, &flow->order) {
        const PtxBlock *block = block_of(sweep, *number);
        for (uint32_t loop = block->loop; loop != PTX_NO_BLOCK;
             loop = block_of(sweep, loop)->outer_loop)
            sweep->loop_end[loop] = block->place + 1;
        if (sweep->draft->spins[*number].spins)
            first_spinning =
                MIN(first_spinning, first_place_of_loops(sweep, *number, PTX_NO_BLOCK, 0));
    }
    // A way into the middle of a loop; or a way round an outer loop that passes an inner one's
    // latch.
    ARRAY_EACH (number, &flow->order) {
        const PtxBlock *block = block_of(sweep, *number);
        ARRAY_EACH (target, &block->successors)
            sweep->is_irregular |=
                ptx_loop_holds(flow, *target, *number)
                    ? block->loop != *target && sweep->loop_end[*target] == block->place + 1
                    : block_of(sweep, *target)->place <= block->place;
    }
    return first_spinning;
}

Divergence divergence_analyse(Arena *arena, Decoder *decoder, const Draft *draft,
                              const PtxIndices *live)
{
    const PtxFlow *flow = draft->flow;
    size_t registers = draft->body.registers.count, blocks = flow->blocks.count;
    Sweep sweep = {{ARENA_ARRAY(arena, bool, registers), ARENA_ARRAY(arena, bool, registers)},
                   decoder,
                   draft,
                   live,
                   .varies = ARENA_ARRAY(arena, bool, registers),
                   .is_fixed = ARENA_ARRAY(arena, bool, registers),
                   .loop_end = ARENA_ARRAY(arena, uint32_t, blocks),
                   .parks = ARENA_ARRAY(arena, bool *, blocks),
                   .horizon = ARENA_ARRAY(arena, Spot, blocks),
                   .has_company = ARENA_ARRAY(arena, bool, blocks)};
    for (size_t i = 0; i < blocks; i++) {
        sweep.horizon[i] = NOWHERE;
        sweep.parks[i] = ARENA_ARRAY(arena, bool, flow->blocks.items[i].successors.count);
    }
    uint32_t first_spinning = survey_loops(&sweep);
    sweep.first_scattered = sweep.is_irregular ? 0 : first_spinning;
    find_fixed(&sweep);
    for (unsigned count = 0; !count || sweep.has_changed; count++) {
        sweep.has_changed = false;
        for (uint32_t index = 0; count == MOST_SWEEPS && index < registers; index++)
            note_varying(&sweep, index);
        ARRAY_EACH (number, &flow->order) {
            const PtxBlock *block = block_of(&sweep, *number);
            for (uint32_t i = block->first; i < block->end; i++)
                follow_values(&sweep, &draft->body.instructions.items[i]);
            follow_waits(&sweep, *number, block->place >= first_spinning);
            follow_branch(&sweep, *number);
        }
    }
    return sweep.found;
}

bool divergence_in_callee(const Draft *draft)
{
    bool diverges = false;
    ARRAY_EACH (instruction, &draft->body.instructions)
        diverges |= instruction->opcode != PTX_OP_CALL && instruction_may_wait(instruction);
    for (size_t number = 0; number < draft->flow->blocks.count; number++)
        diverges |= draft->spins[number].spins;
    return diverges;
}
