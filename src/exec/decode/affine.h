// Splits integers into a vector part, the *root*, and a scalar. Most integers in a kernel are a
// vector that seldom changes plus a number that the team shares: `blockIdx.x * blockDim.x +
// threadIdx.x`, or a pointer that a loop steps. affine.c finds them, and scalars.c computes just
// the number wherever that is enough, as it is for an address.
#pragma once

#include "exec/decode/decoder.h"

// A root is a register; or, past the registers, the vector part of the instruction of that number.
#define NO_ROOT UINT32_MAX

typedef struct RegisterSplit {
    uint32_t root; // the vector part
    bool is_split; // else it has no scalar part: it is its own root, if it can be one
} RegisterSplit;

typedef struct Affine {
    Draft *draft;
    uint32_t register_count;
    RegisterSplit *splits; // by register
    // By register: one instruction gives its slot a value, and that comes before every use.
    bool *is_root;
    uint32_t *definitions; // that instruction
} Affine;

Affine affine_analyse(Decoder *decoder, Draft *draft);
// False if the operand cannot be taken as a root plus a scalar.
bool affine_root(const Affine *affine, const PtxOperand *operand, uint32_t *root);
bool affine_is_invariant(const Affine *affine, uint32_t root);
// The instruction that defines a register for which `is_root` holds.
uint32_t affine_definition(const Affine *affine, uint32_t root);
// Whether a register is split, with the value that it is first given as its root. Its other
// definitions step only the scalar, and must be dropped.
bool affine_is_own_root(const Affine *affine, uint32_t index);
// The address of an access that can take it as a root and scalars; or null.
PtxOperand *affine_address(Decoder *decoder, const Draft *draft, const PtxInstruction *instruction);

// An integer instruction as a * b + c. A missing b is `factor`, and a missing c is zero.
typedef struct Linear {
    const PtxOperand *a, *b, *c;
    uint64_t factor;
    PtxTypeKind widens; // how a and b are extended from 32 bits; PTX_KIND_BITS if they are not
} Linear;

bool affine_linear(const Draft *draft, const PtxInstruction *instruction, Linear *linear);
