// What a kernel's PTX says about cause: where each value comes from, and what it is used for.
// Counters show that an access scatters; this shows that its index was read from memory.
//
// PTX assigns nearly every register once, so order is ignored: a value has the traits of all that
// is ever assigned to it. Values are registers, and the parameters that carry them through calls.
#pragma once

#include "ptx/flow.h"

#define CODE_NO_VALUE UINT32_MAX

// What a value depends on.
typedef enum Trait {
    TRAIT_THREAD_X = 1 << 0,
    TRAIT_THREAD_Y = 1 << 1, // or z
    TRAIT_BLOCK_X = 1 << 2,
    TRAIT_BLOCK_Y = 1 << 3, // or z
    TRAIT_GRID_SIZE = 1 << 4,
    TRAIT_LOADED = 1 << 5,
    TRAIT_GATHERED = 1 << 6,       // loaded from an address that differs between threads
    TRAIT_COORDINATE = 1 << 7,     // a float turned into an integer
    TRAIT_WIDENED = 1 << 8,        // a float turned into a double
    TRAIT_DOUBLE_LITERAL = 1 << 9, // or a double argument, or a double math function
    TRAIT_DOUBLE_DATA = 1 << 10,   // a double from memory, or one that a loop accumulates

    TRAIT_THREAD = TRAIT_THREAD_X | TRAIT_THREAD_Y,
    TRAIT_POSITION = TRAIT_THREAD | TRAIT_BLOCK_X | TRAIT_BLOCK_Y,
} Trait;

typedef struct Provenance {
    uint32_t traits;
    uint64_t parameters;         // a bit for each of the kernel's first 64
    const PtxVariable *variable; // that it points into, if it is such an address
} Provenance;

typedef struct Value {
    Provenance from;
    PtxIndices writers; // steps
} Value;

// An instruction, or after those, the passing of one argument or result.
typedef struct Step {
    const PtxInstruction *instruction; // null for the latter
    PtxIndices reads, writes;          // values; an address is not among the reads
    uint32_t base;                     // the value in its address
    Provenance inputs, address;

    const PtxFlow *flow;
    uint32_t start;       // the listing index of its function
    uint32_t first_value; // and the value that is its register 0
    uint32_t block;

    bool makes_data;    // it goes into something that is stored, or decides a branch on data
    bool makes_address; // of a global access
    bool promoted;      // double arithmetic between floats
    bool in_library;    // of a statement that calls the math library
} Step;

typedef struct Code {
    const PtxListing *listing;
    ARRAY(Step) steps; // by listing index
    ARRAY(Value) values;
} Code;

const Code *code_analyse(Arena *arena, const PtxListing *listing);

// The value that an operand names, or CODE_NO_VALUE.
uint32_t code_value(const Code *code, const Step *step, uint32_t operand);
// The one instruction that makes a value, looking through plain copies; or null.
const Step *code_source(const Code *code, uint32_t value);
// Whether an operand is a literal, or a register that only ever holds one.
bool code_literal(const Code *code, const Step *step, uint32_t operand, uint64_t *bits);
// The header of the innermost loop around a step, or PTX_NO_BLOCK.
uint32_t code_loop(const Step *step);
bool code_in_loop(const Step *step, const PtxFlow *flow, uint32_t header);
// Whether an address is in one of the math library's own tables.
bool code_is_library_table(const Provenance *address);
bool code_is_barrier(const PtxInstruction *instruction); // of the block, not just the warp
bool code_has_type(const PtxInstruction *instruction, PtxType type);
