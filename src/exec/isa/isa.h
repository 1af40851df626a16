// The vector handlers, as tables for the decoder to choose from. The files of this folder are loops
// over 32 lanes, written once and compiled once for each instruction set, with ISA defined as its
// name. A handler leaves whatever is rare to the plain path, with which it must agree bit for bit.
#pragma once

#include "exec/code.h"

// One lane's share of a vector form, as C, for compiled/ to write out.
typedef struct LaneText {
    const char *types[5]; // of the result, then of the operands: F32, U64 and so on
    const char *expression, *doubt;
} LaneText;

#define NAN_DOUBT "isnan(r)" // of a form that gives a NaN whenever it is given one

// A handler for one instruction with certain sizes of operands.
typedef struct VectorForm {
    const char *spellings; // mnemonics, separated by spaces
    // Results, a colon, then sources: p for a predicate, h for 16 bits, n for 32 and w for 64;
    // u for 32 bits that are the same in every thread. The first form that fits is chosen.
    const char *signature;
    Handler *run;
    const char *name;      // of the handler, for dumps
    const LaneText *texts; // one for each result; null if a lane depends on others
} VectorForm;

// Loads come before STORE, and atomics after it.
typedef enum AccessVariety {
    LOAD,
    LOAD_SIGNED,
    LOAD_SIGNED_SHORT, // into a 16-bit register
    STORE,
    ADD_INTEGER,
    ADD_FLOAT,
    MIN_SIGNED,
    MAX_SIGNED,
    MIN_UNSIGNED,
    MAX_UNSIGNED,
    AND_BITS,
    OR_BITS,
    XOR_BITS,
    INCREMENT,
    DECREMENT,
    EXCHANGE,
    COMPARE_AND_SWAP,
    NO_VARIETY,
} AccessVariety;

enum { WIDEST_VECTOR_ACCESS = 16 }; // bytes a lane

// A handler for one kind and size of load, store or atomic.
typedef struct VectorAccess {
    AccessVariety variety;
    uint8_t bytes, count; // of elements
    bool is_wide;         // its registers
    Handler *run;
    const char *name;
} VectorAccess;

// IF_LESS is signed, and IF_BELOW unsigned.
typedef enum BranchTest { IF_EQUAL, IF_LESS, IF_BELOW, BRANCH_TESTS } BranchTest;

// How a vector plus a scalar is compared with a scalar, the bound.
typedef enum BoundTest { IF_EXACTLY, IF_AT_MOST, IF_AT_LEAST, BOUND_TESTS } BoundTest;
// What the slots of such a branch hold: a slot, three cells, and the least number of the type.
enum { BOUND_VECTOR, BOUND_ADDED, BOUND_SCALAR, BOUND_RANGE, BOUND_BIAS };

// In a cell: a team's lanes of a 32-bit slot all lie from `least` to `spread` above it.
typedef struct VectorRange {
    uint32_t least, spread;
} VectorRange;

struct InstructionSet {
    const char *name;
    const char *compiler_flags;      // that select it, each after a space
    const VectorForm *forms[8];      // each ends with a zeroed row
    const VectorAccess *accesses[2]; // likewise
    Handler *jump, *exit_lanes, *synchronise;
    Handler *add_scalar, *pack_predicate, *measure_range;
    Handler *branch[2], *guard[2];    // on a predicate's slot, and on its packed masks
    Handler *branch_if[BRANCH_TESTS]; // on two 32-bit slots, in place of a predicate
    Handler *branch_on_bound[BOUND_TESTS];
    // For wait.c: a hash of a lone warp's running lanes, in the registers that `state` lists.
    uint64_t (*hash_registers)(const Team *team, const Plain *state);
};

extern const InstructionSet isa_set_portable, isa_set_avx2, isa_set_avx512;
