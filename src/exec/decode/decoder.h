// What the decoder's passes share. layout.c places variables. Then, for a copy of each function,
// spin.c and waiting.c find the loops that wait; rewrite.c, fuse.c and scalars.c simplify it;
// slots.c assigns its registers; emit.c lays out its blocks; and select.c picks a handler for each
// instruction.
#pragma once

#include "exec/isa/isa.h"
#include "exec/module.h"
#include "ptx/values.h"

typedef struct Decoder {
    Arena *arena; // the kernel's
    Arena scratch;
    ExecModule *module;
    ExecKernel *kernel;
    const InstructionSet *set;
    bool is_plain;
    Map forms;     // the vector forms for each mnemonic
    Map addresses; // of shared, local and parameter variables
    Map inputs;
    size_t hoisted_bytes;
    Slot next_cell, cells_end;
    bool polls;         // some instruction of the listing can see another thread's write
    bool orders_memory; // so that one thread can rely on having seen all of another's writes
} Decoder;

typedef struct Register {
    uint32_t contracted_reads; // of a product, by sums that can become an fma
    bool is_invariant;         // the same in every block, so computed once a launch
    bool is_uniform;           // and the same in every thread
    bool is_transient;         // never live where a warp can change its running part
    Slot slot;
    Slot packed; // the cells with an invariant predicate's masks, once something tests it
} Register;

typedef struct Hoisted {
    PtxInstruction instruction;
    uint32_t index;
} Hoisted;

typedef struct Addressing {
    AddressKind kind;
    uint16_t scale;
    Slot inner, outer, memo;
} Addressing;

typedef ARRAY(ScalarStep) ScalarSteps;

// A loop that may be waiting for another thread.
typedef struct Spin {
    bool spins;
    bool is_remote;    // that thread may be in another block, or on the host
    bool may_time_out; // a counter or the clock can end it
    bool takes_turns;  // it yields whenever its whole warp goes round
    uint32_t poll;     // the instruction to name
    uint32_t sequel;   // the block that follows the wait, if that is in the loop; or none
    // If there are any, a turn is in vain only when it leaves these registers as an earlier one
    // did.
    PtxIndices watched;
    bool has_barrier;
} Spin;

// A function being decoded. Its instructions keep their places; one that is dropped does nothing.
typedef struct Draft {
    PtxFunction body;
    Function *function;
    uint32_t start; // listing index
    const PtxFlow *flow;
    // The graph of the code as written. No rewrite changes where a register is written, but most
    // change where it is read.
    const PtxValues *values;
    const PtxPart *part;
    Register *registers;
    ARRAY(Hoisted) hoisted;
    // By block.
    const PtxIndices *live; // null until a loop needs them
    Spin *spins;            // of the loop that it heads
    bool *works;            // a turn of a spinning loop that passes through it is not in vain
    // By instruction.
    ScalarSteps *steps;
    Addressing *addressings;
    Slot *added_scalars; // a mov with one adds that cell
} Draft;

typedef struct Address {
    uint64_t value;
    bool is_in_frame; // and so relative to it
} Address;

// layout.c
bool layout_variables(Decoder *decoder, Error *error);
bool layout_address(Decoder *decoder, const PtxVariable *variable, Address *address, Error *error);
// The offset that a load reads among the kernel's parameters, or -1 if it is anything else.
int64_t layout_parameter_read(Decoder *decoder, const PtxInstruction *instruction);

// rewrite.c
void rewrite_function(Decoder *decoder, Draft *draft);
// Gives an instruction a new form, keeping its one result and its place.
void rewrite_as(Decoder *decoder, PtxInstruction *instruction, const PtxInstruction *form,
                const PtxOperand *sources, unsigned source_count);

// A walk over a function that knows which instruction made each register's value.
typedef struct Walk {
    Draft *draft;
    uint32_t index;
    uint32_t *written_at; // for each register, an instruction's number plus one
} Walk;
typedef void Visitor(void *context, const Walk *walk, PtxInstruction *instruction);
void rewrite_each(void *context, Draft *draft, Visitor *visit);
// The instruction of this block that made the operand, if its sources still hold; else null.
const PtxInstruction *rewrite_producer(const Walk *walk, const PtxOperand *operand);

// fuse.c
void fuse_function(Decoder *decoder, Draft *draft);
uint32_t fuse_add_invariant(Decoder *decoder, Draft *draft, PtxType type); // a new register
// Calls `before_keeping` on each instruction that proves needed, which may then change its sources.
void fuse_drop_unused(Decoder *decoder, Draft *draft,
                      void (*before_keeping)(void *context, uint32_t index), void *context);

// scalars.c
void scalars_split(Decoder *decoder, Draft *draft);

// slots.c
void slots_assign(Decoder *decoder, Draft *draft);
Slot slots_add(Decoder *decoder, bool is_wide);
Slot slots_add_cells(Decoder *decoder, unsigned count);

// spin.c
bool spin_polls(const PtxInstruction *instruction);
void spin_find_loops(Decoder *decoder, Draft *draft);

// waiting.c
typedef struct Waiting {
    size_t block_count;
    bool *works; // for each of the loop's blocks, in flow order
    uint32_t sequel;
    bool is_all_it_does, may_time_out, has_barrier;
    PtxIndices watched; // see Spin
} Waiting;

Waiting waiting_in_loop(Decoder *decoder, Draft *draft, uint32_t header);
// For a loop that seems to work in every turn: leaves its state to be compared as it runs.
Waiting waiting_by_watching(Decoder *decoder, Draft *draft, uint32_t header);
// Whether a counter that moves in every turn, or the clock, ends it whatever it polls.
bool waiting_is_bounded(Decoder *decoder, Draft *draft, uint32_t header);
void waiting_mark_work(Draft *draft, uint32_t header, const Waiting *waiting);
void waiting_mark_callee(Decoder *decoder, Draft *draft);

// select.c
void select_prepare(Decoder *decoder);
// The operation for an instruction. One that branches has its operands, but no handler yet.
Op select_operation(Decoder *decoder, const Draft *draft, const PtxInstruction *instruction,
                    uint32_t index);
Value select_register(const Draft *draft, uint32_t index);
Slot select_special(Decoder *decoder, PtxSpecial special);
Slot select_scalar(Decoder *decoder, bool is_special, uint64_t value);
Slot select_word(Decoder *decoder, const Draft *draft, const PtxOperand *operand); // or literal
bool select_has_vector_access(Decoder *decoder, const Draft *draft, const PtxInstruction *access);

// emit.c
void emit_in_prologue(Decoder *decoder, Op op);
void emit_function(Decoder *decoder, const Draft *draft);

static inline bool type_is_wide(PtxType type)
{
    return ptx_types[type].bits > 32;
}

static inline bool register_is_wide(const Draft *draft, uint32_t index)
{
    return type_is_wide(draft->body.registers.items[index]);
}

// The listing indices of the instructions that write a register; none if the decoder added it.
static inline PtxSpan register_writers(const Draft *draft, uint32_t index)
{
    return index < draft->part->flow->function->registers.count
               ? ptx_writers(draft->values, draft->part->first_value + index)
               : (PtxSpan){draft->values->users};
}

static inline bool register_is_written_once(const Draft *draft, uint32_t index)
{
    return register_writers(draft, index).count == 1;
}

// How many operands and guards read a register, in the code as written.
static inline size_t register_read_count(const Draft *draft, uint32_t index)
{
    return ptx_readers(draft->values, draft->part->first_value + index).count;
}

static inline bool special_is_wide(PtxSpecial special)
{
    return special == PTX_SPECIAL_CLOCK64 || special == PTX_SPECIAL_GLOBALTIMER ||
           special == PTX_SPECIAL_GRIDID;
}

static inline bool instruction_is_access(const PtxInstruction *instruction)
{
    PtxOpcode opcode = instruction->opcode;
    return opcode == PTX_OP_LD || opcode == PTX_OP_ST || opcode == PTX_OP_ATOM ||
           opcode == PTX_OP_RED;
}

// Whether other lanes of the warp can run while some are held at this instruction.
static inline bool instruction_may_wait(const PtxInstruction *instruction)
{
    PtxClass class = ptx_class(instruction);
    return class == PTX_CLASS_WARP || class == PTX_CLASS_MATRIX || class == PTX_CLASS_BARRIER ||
           instruction->opcode == PTX_OP_CALL || ptx_has(instruction, PTX_MOD_ALIGNED);
}
