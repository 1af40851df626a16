// The vector handlers of the table in exec/forms/bitwise.h.
#include "exec/forms/bitwise.h"
#include "exec/isa/lanes.h"

BITWISE_FORMS(DEFINE1, DEFINE2, DEFINE3, DEFINE4)

const VectorForm FOR_ISA(isa_bitwise)[] = {BITWISE_FORMS(LIST1, LIST2, LIST3, LIST4){0}};
