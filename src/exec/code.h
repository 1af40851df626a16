// A decoded kernel: a dense array of operations, each with its handler and its registers resolved.
// decode/ makes it, and decode/dump.h prints it.
//
// A register is a "slot" of 32 lanes in the warp: narrow (32 bits a lane, with smaller types
// zero-extended, and predicates all ones or zero) or wide (64). Literals and special registers
// have slots too, so a handler sees only one kind of operand. A "cell" is one 64-bit number that a
// whole team shares. Cells lie among the slots of the team's first warp.
#pragma once

#include "exec/semantics.h"

typedef struct Team Team;
typedef struct Op Op;
typedef struct InstructionSet InstructionSet;
typedef struct Heat Heat;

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
typedef struct SlotValue {
    Slot slot;
    bool is_wide, is_predicate;
    bool is_uniform;   // the same in every thread, so its slot is also a cell
    bool is_last_read; // no later operation reads this value
    uint64_t flip, offset, keep;
} SlotValue;

// An instruction in full, for the plain path and the other handlers that are not specialised.
typedef struct Plain {
    const PtxInstruction *instruction;
    Semantic semantic;
    const SlotValue *values; // results, then sources
    uint32_t result_count, value_count;
    const char *refusal; // why it cannot be run
} Plain;

// One step of a basic block's scalar arithmetic, on 64-bit cells: extend(a) * b + c. Only the low
// half of a 32-bit value's cell means anything.
typedef struct ScalarStep {
    Slot result, a, b, c;
    uint64_t keep, sign; // extend(a) is ((a & keep) ^ sign) - sign
} ScalarStep;

// A vector access's address is extend(vector + inner) * scale + outer + offset, in which `vector`
// is a slot, and `inner` and `outer` are cells. This says how the sum in brackets is extended.
typedef enum AddressKind {
    ADDRESS_NARROW, // all in 32 bits
    ADDRESS_SIGNED_INDEX,
    ADDRESS_UNSIGNED_INDEX,
    ADDRESS_WIDE, // the vector has 64 bits, and there is no `inner`
} AddressKind;

// What a team remembers of an address's vector while that does not change.
typedef struct AddressMemo {
    uint64_t stamp; // the pattern's; zero if it knows nothing
    TeamPattern *pattern;
    uint64_t anchor; // the vector's value in the lane with the lowest address
} AddressMemo;

// What the slots of a vector access hold. An atomic's data are its result, then its operands.
enum { VECTOR_SLOT, INNER_SLOT, OUTER_SLOT, MEMO_SLOT, DATA_SLOTS };

// What the slots of wait.h's handlers hold: numbers and flags, not registers.
enum { SPIN_COUNTER, SPIN_MAY_TIME_OUT, SPIN_TAKES_TURNS, SPIN_HAS_BARRIER };

struct Op {
    Handler *run;
    union {
        Slot slots[8]; // results, then sources
        struct {
            Slot leading_slots[7];
            // All lanes or none. For a result, all if the inactive lanes of its slot hold nothing,
            // and may be overwritten. For a branch or a guard, all if the test is inverted.
            LaneMask spare;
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

_Static_assert(sizeof(Op) == 64, "an operation is the size of a cache line");

// A slot, or a single cell, that is filled before a warp starts.
typedef struct Input {
    Slot slot;
    bool is_wide, is_special, is_scalar;
    uint64_t value;   // a PtxSpecial, if it is special
    bool is_constant; // it holds `value` throughout
} Input;

typedef struct Function {
    const PtxFunction *ptx;
    uint32_t entry; // in the code
    // A frame holds a header, parameters, results and variables, then the saved registers.
    uint32_t parameters_at, results_at, saved_at, frame_size, frame_alignment;
    Slot frame;                         // where each lane's frame starts
    Slot narrow_start, wide_start, end; // its own slots
    bool is_reentered;                  // by recursion, so a call must save those slots
} Function;

// Operations count in tallies, which are far fewer than instructions. This says which instructions
// one tally stands for.
typedef struct TallyScope {
    enum {
        TALLY_NONE,
        TALLY_BLOCK,          // a basic block
        TALLY_SKIPPING_BLOCK, // one that ends in a guarded call or the like, which a branch skips
        TALLY_GUARD,          // the lanes that one guard lets through
        TALLY_ROUND_TRIP,     // a fence or a wait that holds up its block
    } kind;
    uint32_t first, end; // listing indices
} TallyScope;

// The stretch of memory that an access last fell in.
typedef struct PortRegion {
    uint64_t low, size;   // in the instruction's addresses
    uint64_t origin;      // `low`, in the addresses that observers are given
    char *bytes;          // null for shared and local memory, which move with the warp
    uint32_t lane_stride; // of local memory
    bool is_silent;       // as the parameters of calls are
} PortRegion;

// What a worker remembers about one memory instruction.
typedef struct Port {
    ExecTeamAccess access;
    PortRegion region;
    uint64_t last_offset;              // of its last access in the region, for prefetching
    uint64_t lowest, highest, bytes;   // the extent of its buffer that is yet to be reported
    uint32_t lane_misses, team_misses; // new patterns in a row
    bool is_blind_sum;                 // an integer atomic add whose effect no thread waits for
    bool keeps_old;                    // an atomic whose result is read
    bool may_use_tiles;                // in a kernel with no poll, wait or fence: see tiles.h
} Port;

// What order.c found of a launch, for others like it.
typedef struct OrderVerdict {
    uint64_t launch; // a hash; 0 for none
    bool matters;
} OrderVerdict;

struct ExecKernel {
    const PtxListing *listing;
    Memory *memory;
    const InstructionSet *set;
    Heat *heat; // see compiled/heat.h
    ARRAY(Op) code;
    ARRAY(Op) prologue; // what a team computes once a launch, since it is the same in every block
    ARRAY(Input) launch_inputs, block_inputs; // filled once a launch, and for each block
    ARRAY(Slot) cell_slots;                   // the narrow slots that hold cells
    ARRAY(TallyScope) tallies;
    ARRAY(Port) ports;   // as each launch finds them
    Function *functions; // in listing order
    uint32_t warp_size;  // bytes, with its slots
    uint32_t stack_size; // bytes a thread
    uint32_t shared_low; // the lowest shared address that it may use
    uint32_t static_shared, dynamic_shared_at;
    bool may_spin; // it has a loop that polls memory
    bool uses_stack;
    bool polls_remotely;    // it may spin on what another block, or the host, writes
    bool keeps_warps_apart; // it waits in ways that need each warp to be a team of its own

    ExecCount *totals;       // by tally
    ExecCount *counts;       // by listing index
    uint64_t work_per_block; // in the last launch
    OrderVerdict verdicts[32];
};
