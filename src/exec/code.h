// A decoded kernel: a dense array of operations, each with its handler and its registers resolved.
//
// A register is a slot of 32 lanes in the warp: narrow (32 bits a lane, with smaller types
// zero-extended, and predicates all ones or zero) or wide (64). Literals and special registers
// have slots too, so a handler sees only one kind of operand. A cell is a number that a whole team
// shares. Cells lie among the slots of its first warp.
#pragma once

#include "exec/semantics.h"

typedef struct Team Team;
typedef struct Op Op;

// Runs an operation for a team's running lanes. It goes on by calling the next handler, or by
// returning the operation to run next; null ends the team's turn.
typedef const Op *Handler(Team *team, const Op *op);

#define HANDLER(name) const Op *name(Team *team, const Op *op)
#define NEXT return op[1].run(team, op + 1)

typedef uint32_t Slot; // bytes from the start of the warp

enum { NARROW_SLOT = 4 * WARP_SIZE, WIDE_SLOT = 8 * WARP_SIZE };

// Where the shared and local windows lie among generic addresses, clear of any host mapping.
#define SHARED_WINDOW UINT64_C(0x8100000000)
#define LOCAL_WINDOW UINT64_C(0x8200000000)
#define WINDOW_SIZE (UINT64_C(1) << 32)
enum {
    RESERVED_SHARED = 1024,      // the start of the window, which the system keeps
    PARAMETER_BASE = 0x40000000, // a kernel's parameters lie here in the local window
    FUNCTION_BASE = 0x50000000,  // a function's address is this plus its index in the module
};

// An operand in its most general form: ((slot ^ flip) + offset) & keep.
typedef struct Value {
    Slot slot;
    bool is_wide, is_predicate;
    uint64_t flip, offset, keep;
} Value;

// All about an instruction, for the handlers that are not specialised.
typedef struct Plain {
    const PtxInstruction *instruction;
    Semantic semantic;
    const Value *values; // results, then sources
    uint32_t result_count, value_count;
    const char *refusal; // why it cannot be run
} Plain;

// One line of a block's scalar arithmetic, on 64-bit cells: extend(a) * b + c. Only the low half
// of a 32-bit value's cell means anything.
typedef struct ScalarStep {
    Slot result, a, b, c;
    uint64_t keep, sign; // extend(a) is ((a & keep) ^ sign) - sign
} ScalarStep;

// An address is extend(vector + inner) * scale + outer + offset. Only the vector differs by lane.
typedef enum AddressKind {
    ADDRESS_NARROW, // all in 32 bits
    ADDRESS_SIGNED_INDEX,
    ADDRESS_UNSIGNED_INDEX,
    ADDRESS_WIDE,
} AddressKind;

// What a team remembers of an address's vector while that does not change.
typedef struct AddressMemo {
    uint64_t stamp; // the pattern's; zero if it knows nothing
    TeamPattern *pattern;
    uint64_t anchor; // the vector's value in the lane with the lowest address
} AddressMemo;

// The slots of an access. An atomic's data are its result, then its operand.
enum { VECTOR_SLOT, INNER_SLOT, OUTER_SLOT, MEMO_SLOT, DATA_SLOTS };

// The slots of a spinning loop's latch, which hold plain numbers.
enum { SPIN_COUNTER, SPIN_MAY_TIME_OUT, SPIN_TAKES_TURNS, SPIN_HAS_BARRIER };

struct Op {
    Handler *run;
    union {
        Slot slots[8]; // results, then sources
        struct {
            Slot leading_slots[7];
            LaneMask spare; // all lanes, if no waiting lane can have a value in the result's slot
        };
    };
    union {
        struct { // a memory access
            int32_t offset;
            uint32_t port;
            uint16_t scale;
            uint8_t address_kind;
        };
        struct {            // control flow, and guards
            int32_t target; // operations from this one
            uint32_t tally;
            uint32_t length; // PTX instructions in the block that it ends, or steps in a batch
        };
    };
    uint32_t listed; // listing index
    union {
        const Plain *plain;
        const ScalarStep *steps;
    };
};

// A slot, or a single cell, that is filled before a warp starts.
typedef struct Input {
    Slot slot;
    bool is_wide, is_special, is_scalar;
    uint64_t value; // a PtxSpecial, if it is special
} Input;

typedef struct Function {
    const PtxFunction *ptx;
    uint32_t entry; // in the code
    // A frame holds a header, parameters, results and variables, then the saved registers.
    uint32_t parameters_at, results_at, saved_at, frame_size, frame_alignment;
    Slot frame;                         // where each lane's frame starts
    Slot narrow_start, wide_start, end; // its own slots
    bool is_reentered;                  // so that a call must save them
} Function;

// How the executions counted by one tally map onto instructions.
typedef struct Tally {
    enum { TALLY_NONE, TALLY_BLOCK, TALLY_SKIPPING_BLOCK, TALLY_GUARD, TALLY_ROUND_TRIP } kind;
    uint32_t first, end; // listing indices; a skipping block's branch passes over its last one
} Tally;

// The stretch of memory that an access last fell in.
typedef struct Region {
    uint64_t low, size;   // in the instruction's addresses
    uint64_t origin;      // what observers call `low`
    char *bytes;          // null for shared and local memory, which move with the warp
    uint32_t lane_stride; // of local memory
    bool is_silent;       // parameters are not reported
} Region;

// One memory instruction, as a worker last saw it.
typedef struct Port {
    ExecTeamAccess access;
    Region region;
    uint64_t last_offset;              // in the region
    uint64_t lowest, highest, bytes;   // of the accesses to its buffer that have not been reported
    uint32_t lane_misses, team_misses; // new patterns in a row
    bool is_blind_sum;                 // an integer atomic add whose effect no thread waits for
} Port;

struct ExecKernel {
    const PtxListing *listing;
    Memory *memory;
    ARRAY(Op) code;
    ARRAY(Op) prologue; // what a team computes once a launch, since it is the same in every block
    ARRAY(Input) launch_inputs, block_inputs;
    ARRAY(Slot) cell_slots; // the narrow slots that hold cells
    ARRAY(Tally) tallies;
    ARRAY(Port) ports;   // as each launch finds them
    Function *functions; // in listing order
    uint32_t warp_size;  // bytes, with its slots
    uint32_t stack_size; // bytes a thread
    uint32_t shared_low, static_shared, dynamic_shared_at;
    bool may_spin, uses_stack;
    bool polls_remotely;    // it may spin on what another block, or the host, writes
    bool keeps_warps_apart; // it waits in ways that need each warp to be a team of its own

    ExecCount *totals;       // by tally
    ExecCount *counts;       // by listing index
    uint64_t work_per_block; // in the last launch
};
