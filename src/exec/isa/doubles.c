// Vector forms of double-precision arithmetic and comparisons.
#include "exec/isa/floating.h"

#define DOUBLE_SIGN (UINT64_C(1) << 63)

// Of several NaNs, a sum or a product gives the second operand's, then the third's.
INLINE double fused(double a, double b, double c)
{
    return nan_or(b, nan_or(c, outcome(a, fma(a, b, c))));
}

// The host's instruction for this does not negate a NaN.
INLINE double negatively_fused(double a, double b, double c)
{
    return nan_or(b, nan_or(c, nan_or(-a, outcome(a, fma(-a, b, c)))));
}

// `tie` is for equal values, which may be zeros of either sign. A NaN loses to a number.
INLINE double extreme(double a, double b, double winner, uint64_t tie)
{
    double ordered = double_select(a == b, double_of(tie), winner);
    return double_select(
        isnan(b), double_select(isnan(a), double_of(double_bits(b) | DOUBLE_QUIET), a), ordered);
}

// The high word, with a subnormal flushed: all that the approximate reciprocals read and write.
INLINE double rough(double value)
{
    uint64_t kept = fabs(value) < 0x1p-1022 ? DOUBLE_SIGN : ~(uint64_t)UINT32_MAX;
    return double_of(double_bits(value) & kept);
}

INLINE double rough_result(double value)
{
    return isnan(value) ? double_of((uint64_t)INT32_MAX << 32) : rough(value);
}

// clang-format off
#define FORMS(X1, X2, X3) \
    COMPARISONS(X2, f64, ".f64", F64, KEPT) \
    X2(SURE, add_f64,  ROUNDED("add", ".f64"), F64, F64, F64, nan_or(b, outcome(a, a + b))) \
    X2(SURE, sub_f64,  ROUNDED("sub", ".f64"), F64, F64, F64, nan_or(b, outcome(a, a - b))) \
    X2(SURE, mul_f64,  ROUNDED("mul", ".f64"), F64, F64, F64, nan_or(b, outcome(a, a * b))) \
    X3(SURE, fma_f64,  "fma.rn.f64 mad.rn.f64", F64, F64, F64, F64, fused(a, b, c)) \
    X3(SURE, fms_f64,  "fms.rn.f64",  F64, F64, F64, F64, fused(a, b, -c)) \
    X3(SURE, fnma_f64, "fnma.rn.f64", F64, F64, F64, F64, negatively_fused(a, b, c)) \
    X2(SURE, div_f64,  "div.rn.f64",  F64, F64, F64, nan_or(a, outcome(b, a / b))) \
    X1(SURE, rcp_f64,  "rcp.rn.f64",  F64, F64, outcome(a, 1 / a)) \
    X1(SURE, sqrt_f64, "sqrt.rn.f64", F64, F64, outcome(a, sqrt(a))) \
    X1(SURE, rsqrt_f64, "rsqrt.approx.f64", F64, F64, outcome(a, 1 / sqrt(a))) \
    X1(SURE, rough_rcp_f64, "rcp.approx.ftz.f64", F64, F64, rough_result(1 / rough(a))) \
    X1(SURE, rough_rsqrt_f64, "rsqrt.approx.ftz.f64", F64, F64, rough_result(1 / sqrt(rough(a)))) \
    X1(SURE, abs_f64,  "abs.f64", F64, F64, nan_or(a, fabs(a))) \
    X1(SURE, neg_f64,  "neg.f64", F64, F64, nan_or(a, -a)) \
    X2(SURE, copysign_f64, "copysign.f64", F64, F64, F64, copysign(b, a)) \
    X2(SURE, min_f64,  "min.f64", F64, F64, F64, extreme(a, b, a < b ? a : b, double_bits(a) | double_bits(b))) \
    X2(SURE, max_f64,  "max.f64", F64, F64, F64, extreme(a, b, a > b ? a : b, double_bits(a) & double_bits(b))) \
    X1(SURE, rni_f64,  "cvt.rni.f64.f64", F64, F64, nan_or(a, rint(a))) \
    X1(SURE, rzi_f64,  "cvt.rzi.f64.f64", F64, F64, nan_or(a, trunc(a))) \
    X1(SURE, rmi_f64,  "cvt.rmi.f64.f64", F64, F64, nan_or(a, floor(a))) \
    X1(SURE, rpi_f64,  "cvt.rpi.f64.f64", F64, F64, nan_or(a, ceil(a))) \
    X1(SURE, finite_f64, "testp.finite.f64", P, F64, TRUTH(fabs(a) < INFINITY))

#define DIRECTED(X) DIRECTED_ARITHMETIC(X, f64, ".f64", "w")
// clang-format on

FORMS(DEFINE1, DEFINE2, DEFINE3)
DIRECTED(DEFINE_DIRECTED)

const VectorForm FOR_ISA(isa_doubles)[] = {FORMS(LIST1, LIST2, LIST3) DIRECTED(LIST_DIRECTED){0}};
