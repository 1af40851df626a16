// The decoder turns a kernel's PTX into the operations of exec/code.h. This file holds the state
// that its passes share. decode.c runs them: first `layout`, which places the variables, and then
// these on a copy of each function, called a draft.
//
//   spin, waiting    find the loops that wait for another thread
//   rewrite          makes the changes that every path needs, such as contracting to fma
//   copies           lets the readers of a mov read its source
//   fuse             hoists what is the same in every block, and fuses instructions
//   divergence       finds the registers that a team can keep one copy of
//   affine, scalars  split addresses into a vector that seldom changes and a scalar
//   schedule         puts arithmetic together, and accesses together
//   slots            assigns the registers
//   emit, select     lay out the basic blocks, and pick a handler for each instruction
//   dump             prints the result, if that is asked for
//
// The plain path skips copies, fuse, divergence, affine, scalars and schedule.
#pragma once

#include "exec/isa/isa.h"
#include "exec/module.h"
#include "ptx/values.h"
#include "support/text.h"

// The state of decoding one kernel.
typedef struct Decoder {
    Arena *arena; // the kernel's
    Arena scratch;
    ExecModule *module;
    ExecKernel *kernel;
    const InstructionSet *set;
    bool is_plain;
    Map forms;     // the vector forms for each mnemonic
    Map addresses; // of shared, local and parameter variables
    Map inputs;    // the slot or cell of each literal and special register
    size_t hoisted_bytes;
    Slot next_cell, cells_end; // the free cells of the latest slot that holds cells
    bool polls;                // some instruction of the listing can see another thread's write
    bool takes_turns;          // some loop does: see Spin
    bool callees_diverge;      // see divergence_in_callee
    bool orders_memory; // it has a fence or the like, by which threads can publish their writes
} Decoder;

typedef struct DraftRegister {
    uint32_t contracted_reads;       // of a product, by sums that can become an fma
    bool is_invariant;               // the same in every block, so computed once a launch
    bool is_uniform;                 // and the same in every thread
    bool is_transient;               // never live where a warp can change its running part
    const PtxInstruction *last_user; // in the order of the code; null if it is live after that
    Slot slot;
    Slot packed; // the cells with an invariant predicate's masks, once something tests it
    Slot range;  // the cell with an invariant number's VectorRange, likewise
} DraftRegister;

// An instruction that has moved to the prologue, and its index in the function.
typedef struct Hoisted {
    PtxInstruction instruction;
    uint32_t index;
} Hoisted;

// How a vector access makes its address: see AddressKind. With no memo, it has not been split.
typedef struct Addressing {
    AddressKind kind;
    uint16_t scale;
    Slot inner, outer, memo;
} Addressing;

// A branch's comparison, if it needs no vector arithmetic: one side is an invariant vector, which
// the branch keeps as its operand, plus the cell `added`. The other is just the cell `bound`.
typedef struct Bounding {
    Slot added, bound; // 0 if it is not like that
    bool is_bound_first;
} Bounding;

typedef ARRAY(ScalarStep) ScalarSteps;

// A loop that may be waiting for another thread.
typedef struct Spin {
    bool spins;
    bool is_remote;    // that thread may be in another block, or on the host
    bool may_time_out; // a counter or the clock can end it
    bool takes_turns;  // it yields whenever its whole warp goes round
    uint32_t poll;     // the instruction that polls, for messages and counts
    uint32_t sequel;   // the block that follows the wait, if that is in the loop; or none
    // If not empty, a time round is in vain only when it leaves these registers as an earlier did.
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
    DraftRegister *registers;
    ARRAY(Hoisted) hoisted;
    // By block.
    const PtxIndices *live; // null until a loop needs them
    Spin *spins;            // of the loop that it heads
    Bounding *boundings;    // of the branch that ends it
    bool *works;            // a turn of a spinning loop that passes through it is not in vain
    // By instruction.
    uint32_t *order; // the instruction that runs in this one's place, within its block
    ScalarSteps *steps;
    Addressing *addressings;
    Slot *added_scalars; // if not 0, the instruction is a mov that also adds this cell
} Draft;

static inline bool type_is_wide(PtxType type)
{
    return ptx_types[type].bits > 32;
}

static inline unsigned register_bits(const Draft *draft, const PtxOperand *operand)
{
    return ptx_types[draft->body.registers.items[operand->index]].bits;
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

// Whether its result can show what another thread has just written.
static inline bool instruction_polls(const PtxInstruction *instruction)
{
    bool polls = instruction->opcode == PTX_OP_ATOM || instruction->opcode == PTX_OP_MBARRIER ||
                 (instruction->opcode == PTX_OP_LD && ptx_is_coherent(instruction));
    return polls && instruction->result_count;
}

// Whether other lanes of the warp can run while some are held at this instruction.
static inline bool instruction_may_wait(const PtxInstruction *instruction)
{
    PtxClass class = ptx_class(instruction);
    return class == PTX_CLASS_WARP || class == PTX_CLASS_MATRIX || class == PTX_CLASS_BARRIER ||
           instruction->opcode == PTX_OP_CALL || ptx_has(instruction, PTX_MOD_ALIGNED);
}
