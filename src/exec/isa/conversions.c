// The vector handlers of the table in exec/forms/conversions.h.
#include "exec/forms/conversions.h"
#include "exec/isa/directed.h"

// clang-format off
#define DIRECTED(X) \
    X(f32_of_u32, "cvt", ".f32.u32", "n:n") X(f32_of_s32, "cvt", ".f32.s32", "n:n") \
    X(f32_of_u64, "cvt", ".f32.u64", "n:w") X(f32_of_s64, "cvt", ".f32.s64", "n:w") \
    X(f64_of_u64, "cvt", ".f64.u64", "w:w") X(f64_of_s64, "cvt", ".f64.s64", "w:w") \
    X(f32_of_f64, "cvt", ".f32.f64", "n:w") X(ftz_of_f64, "cvt", ".ftz.f32.f64", "n:w")
// clang-format on

CONVERSION_FORMS(DEFINE1, DEFINE2, DEFINE3, DEFINE4)
DIRECTED(DEFINE_DIRECTED)

const VectorForm FOR_ISA(isa_conversions)[] = {CONVERSION_FORMS(LIST1, LIST2, LIST3, LIST4)
                                                   DIRECTED(LIST_DIRECTED){0}};
