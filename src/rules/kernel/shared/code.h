// A kernel's PTX as the rules see it. Where each value comes from is in ptx/origins.h; this adds
// what each instruction is for, and keeps both at hand for each.
#pragma once

#include "ptx/origins.h"

enum { USUAL_UNROLLING = 4 }; // nvcc's, of a small loop whose trips are not known

// One instruction.
typedef struct CodeStep {
    const PtxInstruction *instruction;
    uint32_t index; // in the listing, and so its step in the graph of values
    const PtxOrigin *inputs, *address;

    const PtxFlow *flow; // of its function
    uint32_t start;      // the listing index of its function
    uint32_t block;

    bool makes_data;    // it goes into something that is stored, or decides a branch on data
    bool makes_address; // it goes into the address of a global access
    bool promoted;      // it is double arithmetic between floats
    bool in_library;    // it belongs to a statement that calls the math library
} CodeStep;

typedef struct Code {
    const PtxListing *listing;
    const PtxValues *values;
    const PtxOrigins *origins;
    ARRAY(CodeStep) steps; // by listing index
} Code;

const Code *code_analyse(Arena *arena, const PtxListing *listing);

// The one instruction that computes a value, looking through copies; or null.
const CodeStep *code_source(const Code *code, uint32_t value);
const CodeStep *code_operand_source(const Code *code, const CodeStep *step, uint32_t operand);
// Whether any operand is a literal with these bits.
bool code_uses_literal(const Code *code, const CodeStep *step, uint32_t wanted);
// Adds to `values` those that a step reads, or the one that its address is based on.
void code_add_reads(Arena *arena, const Code *code, const CodeStep *step, PtxIndices *values);
void code_add_base(Arena *arena, const Code *code, const CodeStep *step, PtxIndices *values);
// For each step, whether it goes into one of the values, short of going through memory.
const bool *code_slice(Arena *arena, const Code *code, const PtxIndices *values);
const PtxBlock *code_block(const CodeStep *step);
// The listing index at which a block of the step's function begins.
uint32_t code_block_start(const CodeStep *step, uint32_t block);
// The header of the innermost loop around a step, or PTX_NO_BLOCK.
uint32_t code_loop(const CodeStep *step);
bool code_in_loop(const CodeStep *step, const PtxFlow *flow, uint32_t header);
bool code_has_type(const PtxInstruction *instruction, PtxType type);
