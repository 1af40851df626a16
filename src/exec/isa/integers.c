// The vector handlers of the table in exec/forms/integers.h.
#include "exec/forms/integers.h"
#include "exec/isa/lanes.h"

INTEGER_FORMS(DEFINE1, DEFINE2, DEFINE3, DEFINE4)

const VectorForm FOR_ISA(isa_integers)[] = {INTEGER_FORMS(LIST1, LIST2, LIST3, LIST4){0}};
