// The vector handlers of the table in exec/forms/doubles.h.
#include "exec/forms/doubles.h"
#include "exec/isa/directed.h"

// clang-format off
#define DIRECTED(X) DIRECTED_ARITHMETIC(X, f64, ".f64", "w") X(fma_f64, "fma", ".f64", "w:www")
// clang-format on

DOUBLE_FORMS(DEFINE1, DEFINE2, DEFINE3, DEFINE4)
DIRECTED(DEFINE_DIRECTED)

const VectorForm FOR_ISA(isa_doubles)[] = {DOUBLE_FORMS(LIST1, LIST2, LIST3, LIST4)
                                               DIRECTED(LIST_DIRECTED){0}};
