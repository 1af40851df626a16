// Classes of operands for the instruction forms: seeded values, rich in edge cases.
#pragma once

#include <stdint.h>

typedef struct OperandClass {
    const char *name;
    unsigned size;          // bytes of the register; a predicate is kept in 4
    unsigned part_bits;     // a packed operand is drawn part by part
    unsigned exponent_bits; // 0 for an integer
    uint64_t (*draw)(const struct OperandClass *class, uint64_t *seed);
} OperandClass;

const OperandClass *operand_class(const char *name); // null if there is none
uint64_t operand_draw(const OperandClass *class, uint64_t *seed);
