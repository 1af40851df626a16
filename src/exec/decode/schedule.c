// Gathers arithmetic that lies between loads and stores into longer stretches, which compile well.
// Accesses keep their order, and nothing moves past any other kind of instruction. Within a short
// window each instruction takes the earliest level that its operands allow: even for arithmetic,
// odd for an access. The window is then put in the order of the levels.
#include "exec/decode/schedule.h"

#include "exec/inputs.h"
#include "support/bits.h"

// A wider window would keep more registers alive than the CPU's first cache holds.
enum { WINDOW_INSTRUCTIONS = 48, WINDOW_ACCESSES = 8 };

// Levels only rise through a function, so those of earlier windows hold nothing back.
typedef struct RegisterLevels {
    uint32_t written, read;
} RegisterLevels;

typedef struct Scheduler {
    const Draft *draft;
    RegisterLevels *registers;
    uint32_t *levels;      // by instruction
    uint32_t floor, top;   // the window's lowest and highest levels
    uint32_t access_level; // of its latest access
} Scheduler;

static bool is_move(const PtxInstruction *instruction)
{
    return (instruction->opcode == PTX_OP_LD || instruction->opcode == PTX_OP_ST) &&
           !instruction_polls(instruction);
}

static bool can_be_scheduled(const PtxInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_SPECIAL &&
            special_is_clock(instruction->operands[i].special))
            return false;
    return !instruction->guard && (ptx_is_pure(instruction) || is_move(instruction) ||
                                   ptx_class(instruction) == PTX_CLASS_HINT);
}

static uint32_t take_level(Scheduler *scheduler, const PtxInstruction *instruction)
{
    bool is_access = is_move(instruction);
    uint32_t level = is_access ? scheduler->access_level : scheduler->floor;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        if (instruction->operands[i].kind != PTX_REGISTER)
            continue;
        const RegisterLevels *own = &scheduler->registers[instruction->operands[i].index];
        level =
            MAX(level, i < instruction->result_count ? MAX(own->written, own->read) : own->written);
    }
    level += level % 2 != is_access;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        if (instruction->operands[i].kind != PTX_REGISTER)
            continue;
        RegisterLevels *own = &scheduler->registers[instruction->operands[i].index];
        uint32_t *latest = i < instruction->result_count ? &own->written : &own->read;
        *latest = MAX(*latest, level);
    }
    scheduler->access_level = is_access ? level : scheduler->access_level;
    scheduler->top = MAX(scheduler->top, level);
    return level;
}

// Orders the window that starts at `first`, and returns its end.
static uint32_t schedule_window(Scheduler *scheduler, uint32_t first, uint32_t block_end)
{
    const PtxInstruction *instructions = scheduler->draft->body.instructions.items;
    uint32_t *order = scheduler->draft->order, end = first, accesses = 0, kept = 0;
    scheduler->access_level = scheduler->floor = scheduler->top = (scheduler->top | 1) + 1;
    for (; end < block_end && kept < WINDOW_INSTRUCTIONS && can_be_scheduled(&instructions[end]);
         end++) {
        if ((accesses += is_move(&instructions[end])) > WINDOW_ACCESSES)
            break;
        kept += ptx_class(&instructions[end]) != PTX_CLASS_HINT;
        scheduler->levels[end] = take_level(scheduler, &instructions[end]);
    }
    for (uint32_t level = scheduler->floor, place = first; place < end; level++)
        for (uint32_t i = first; i < end; i++)
            if (scheduler->levels[i] == level)
                order[place++] = i;
    return MAX(end, first + 1);
}

void schedule_function(Decoder *decoder, Draft *draft)
{
    size_t count = draft->body.instructions.count;
    draft->order = ARENA_ARRAY(&decoder->scratch, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        draft->order[i] = i;
    if (decoder->is_plain)
        return;
    Scheduler scheduler = {
        draft, ARENA_ARRAY(&decoder->scratch, RegisterLevels, draft->body.registers.count),
        ARENA_ARRAY(&decoder->scratch, uint32_t, count)};
    ARRAY_EACH (block, &draft->flow->blocks)
        for (uint32_t first = block->first; first < block->end;)
            first = schedule_window(&scheduler, first, block->end);
}
