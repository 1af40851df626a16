// The vector handlers. The files of this folder are loops over 32 lanes, written once and compiled
// once for each instruction set, with ISA defined as its name.
#pragma once

#include "exec/access.h"

typedef struct VectorForm {
    const char *spellings; // mnemonics, separated by spaces
    // Results, a colon, then sources: p for a predicate, h for 16 bits, n for 32 and w for 64.
    const char *signature;
    Handler *run;
} VectorForm;

typedef enum AccessVariety { LOAD, LOAD_SIGNED, STORE, ADD_INTEGER, ADD_FLOAT } AccessVariety;

typedef struct VectorAccess {
    AccessVariety variety;
    uint8_t bytes, count; // of elements
    bool is_wide;         // its registers
    Handler *run;
} VectorAccess;

typedef enum Comparison { IF_EQUAL, IF_LESS, IF_BELOW, COMPARISON_KINDS } Comparison;

typedef struct InstructionSet {
    const VectorForm *forms[3];   // each ends with a zeroed row
    const VectorAccess *accesses; // likewise
    Handler *jump, *add_scalar, *pack_predicate;
    Handler *branch[2], *guard[2];        // on a predicate's slot, and on its packed masks
    Handler *branch_if[COMPARISON_KINDS]; // on two 32-bit slots, in place of a predicate
} InstructionSet;

extern const InstructionSet isa_set_portable, isa_set_avx2, isa_set_avx512;

// Turns EXEC_PATH_BEST into the path it means.
const InstructionSet *isa_choose(ExecPath *path, Error *error);
