// A decoded kernel: a dense array of operations, each with its handler and its registers resolved.
//
// A register is a slot of 32 lanes in the warp: narrow (32 bits a lane, with smaller types
// zero-extended, and predicates all ones or zero) or wide (64). Literals and special registers
// have slots too, so a handler sees only one kind of operand.
#pragma once

#include "exec/semantics.h"

typedef struct Warp Warp;
typedef struct Op Op;

// Runs an operation for the lanes in `mask`. It goes on by calling the next handler, or by
// returning the operation to run next; null ends the warp's turn.
typedef const Op *Handler(Warp *warp, const Op *op, LaneMask mask);

#define HANDLER(name) const Op *name(Warp *warp, const Op *op, LaneMask mask)
#define NEXT return op[1].run(warp, op + 1, mask)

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

struct Op {
    Handler *run;
    Slot slots[6];   // results, then sources
    LaneMask spare;  // all lanes, if no waiting lane can have a value in the result's slot
    uint32_t listed; // listing index
    union {
        struct { // a memory access
            int64_t offset;
            uint32_t site;
        };
        struct { // control flow, and guards
            const Op *target;
            uint32_t tally;
            uint32_t length; // PTX instructions in the block that it ends
        };
    };
    const Plain *plain;
};

// A slot that is filled before a warp starts.
typedef struct Input {
    Slot slot;
    bool is_wide, is_special;
    uint64_t value; // a PtxSpecial, if it is special
} Input;

typedef struct Function {
    const PtxFunction *ptx;
    const Op *entry;
    // A frame holds a header, parameters, results and variables, then the saved registers.
    uint32_t parameters_at, results_at, saved_at, frame_size, frame_alignment;
    Slot frame;                         // where each lane's frame starts
    Slot narrow_start, wide_start, end; // its own slots
    bool is_reentered;                  // so that a call must save them
} Function;

// How the executions counted by one tally map onto instructions.
typedef struct Tally {
    enum { TALLY_NONE, TALLY_BLOCK, TALLY_SKIPPING_BLOCK, TALLY_GUARD } kind;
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
typedef struct Site {
    ExecAccess access;
    Region region;
} Site;

struct ExecKernel {
    const PtxListing *listing;
    Memory *memory;
    ARRAY(Op) code;
    ARRAY(Op) prologue; // what a warp computes once a launch, since it is the same in every block
    ARRAY(Input) launch_inputs, block_inputs;
    ARRAY(Tally) tallies;
    ARRAY(uint32_t) sites; // the listing index of each
    Function *functions;   // in listing order
    uint32_t warp_size;    // bytes, with its slots
    uint32_t stack_size;   // bytes a thread
    uint32_t shared_low, static_shared, dynamic_shared_at;
    bool may_spin, uses_stack;

    ExecCount *totals;       // by tally
    ExecCount *counts;       // by listing index
    uint64_t work_per_block; // in the last launch
};
