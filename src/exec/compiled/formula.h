// A formula is a stretch of a basic block that is only lane arithmetic. Compiled into one handler,
// it keeps its values in the CPU's registers, where the interpreter takes each through a slot.
#pragma once

#include "exec/isa/isa.h"

// One result of one operation. An operation with two results is two terms.
typedef struct Term {
    const Op *op;
    const LaneText *text;
    unsigned result; // which of the operation's slots it writes
} Term;

typedef struct Formula {
    uint32_t first, length; // in the kernel's code
    uint32_t tally;         // that counts its basic block
    const Op *scalars;      // the block's scalar steps, if it starts with those
    ARRAY(Term) terms;
    double size;               // in terms, of which a step is a fraction
    const char *source, *name; // of its function
    bool is_tried;             // it has been through the compiler, which may have failed it
    const Op *interpreted;     // a copy of its operations, once the first has another handler
    uint64_t settled;          // warps that the launching thread had to interpret after all
} Formula;

typedef ARRAY(Formula) Formulas; // in the order of the code

Formulas formulas_find(Arena *arena, const ExecKernel *kernel);
// Puts a compiled handler in the formula's place. Other workers may be running the kernel.
void formula_install(Arena *arena, ExecKernel *kernel, Formula *formula, Handler *compiled);
void formula_uninstall(ExecKernel *kernel, const Formula *formula);
// Interprets a compiled formula for the lanes that it left alone: those with a word set in
// `doubts`, which has a row for each running member.
void formula_settle(Team *team, Formula *formula, const uint32_t (*doubts)[WARP_SIZE]);
