// The vector handlers of the table in exec/forms/floats.h.
#include "exec/forms/floats.h"
#include "exec/isa/directed.h"

// clang-format off
#define DIRECTED(X) \
    DIRECTED_ARITHMETIC(X, f32, ".f32", "n") DIRECTED_ARITHMETIC(X, ftz, ".ftz.f32", "n") \
    X(fma_ftz, "fma", ".ftz.f32", "n:nnn")
// clang-format on

FLOAT_FORMS(DEFINE1, DEFINE2, DEFINE3, DEFINE4)
DIRECTED(DEFINE_DIRECTED)
DEFINE_DIRECTED(fma_f32) // the table has a row for .rm

const VectorForm FOR_ISA(isa_floats)[] = {
    FLOAT_FORMS(LIST1, LIST2, LIST3, LIST4) DIRECTED(LIST_DIRECTED)
        ROW("fma.rz.f32 fma.rp.f32", "n:nnn", fma_f32_directed){0}};
