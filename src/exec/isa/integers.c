// The vector handlers of the table in exec/forms/integers.h.
#include "exec/forms/integers.h"
#include "exec/isa/lanes.h"

// GCC would make a memcpy of these loops, which goes through the stack in small pieces.
#ifndef __clang__
__attribute__((optimize("no-tree-loop-distribute-patterns"))) static Handler mov_32, mov_64,
    mov_pred;
#endif

INTEGER_FORMS(DEFINE1, DEFINE2, DEFINE3, DEFINE4)

const VectorForm FOR_ISA(isa_integers)[] = {INTEGER_FORMS(LIST1, LIST2, LIST3, LIST4){0}};
