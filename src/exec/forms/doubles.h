// The forms of double-precision arithmetic and comparisons.
#pragma once

#include "exec/forms/floating.h"

#define DOUBLE_SIGN (UINT64_C(1) << 63)

// A double NaN keeps its payload, and comes out of arithmetic quiet.
INLINE double nan_or(double operand, double otherwise)
{
    return isnan(operand) ? double_of(double_bits(operand) | DOUBLE_QUIET) : otherwise;
}

// The result of an operation in which, if any operand is a NaN, it is `operand`. An x86 passes that
// on as the GPU does, and makes the same NaN of an invalid operation.
INLINE double outcome(double operand, double result)
{
#ifdef __x86_64__
    return (void)operand, result;
#else
    return nan_or(operand, isnan(result) ? copysign(NAN, -1) : result);
#endif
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

// Of several NaNs, a sum or a product gives the second operand's, then the third's.
// clang-format off
#define DOUBLE_FORMS(X1, X2, X3, X4) \
    COMPARISONS(X2, f64, ".f64", F64, KEPT) \
    X2(MENDED, add_f64,  ROUNDED("add", ".f64"), F64, F64, F64, a + b, nan_or(b, outcome(a, raw))) \
    X2(MENDED, sub_f64,  ROUNDED("sub", ".f64"), F64, F64, F64, a - b, nan_or(b, outcome(a, raw))) \
    X2(MENDED, mul_f64,  ROUNDED("mul", ".f64"), F64, F64, F64, a * b, nan_or(b, outcome(a, raw))) \
    X3(MENDED, fma_f64,  "fma.rn.f64 mad.rn.f64", F64, F64, F64, F64, fma(a, b, c), nan_or(b, nan_or(c, outcome(a, raw)))) \
    X3(MENDED, fms_f64,  "fms.rn.f64",  F64, F64, F64, F64, fma(a, b, -c), nan_or(b, nan_or(-c, outcome(a, raw)))) \
    X3(MENDED, fnma_f64, "fnma.rn.f64", F64, F64, F64, F64, fma(-a, b, c), nan_or(b, nan_or(c, nan_or(-a, outcome(a, raw))))) \
    X2(MENDED, div_f64,  "div.rn.f64",  F64, F64, F64, a / b, nan_or(a, outcome(b, raw))) \
    X1(MENDED, rcp_f64,  "rcp.rn.f64",  F64, F64, 1 / a, outcome(a, raw)) \
    X1(MENDED, sqrt_f64, "sqrt.rn.f64", F64, F64, sqrt(a), outcome(a, raw)) \
    X1(MENDED, rsqrt_f64, "rsqrt.approx.f64", F64, F64, 1 / sqrt(a), outcome(a, raw)) \
    X1(SURE, rough_rcp_f64, "rcp.approx.ftz.f64", F64, F64, rough_result(1 / rough(a))) \
    X1(SURE, rough_rsqrt_f64, "rsqrt.approx.ftz.f64", F64, F64, rough_result(1 / sqrt(rough(a)))) \
    X1(MENDED, abs_f64,  "abs.f64", F64, F64, fabs(a), nan_or(a, raw)) \
    X1(MENDED, neg_f64,  "neg.f64", F64, F64, -a, nan_or(a, raw)) \
    X2(SURE, copysign_f64, "copysign.f64", F64, F64, F64, copysign(b, a)) \
    X2(SURE, min_f64,  "min.f64", F64, F64, F64, extreme(a, b, a < b ? a : b, double_bits(a) | double_bits(b))) \
    X2(SURE, max_f64,  "max.f64", F64, F64, F64, extreme(a, b, a > b ? a : b, double_bits(a) & double_bits(b))) \
    X1(MENDED, rni_f64,  "cvt.rni.f64.f64", F64, F64, rint(a), nan_or(a, raw)) \
    X1(MENDED, rzi_f64,  "cvt.rzi.f64.f64", F64, F64, trunc(a), nan_or(a, raw)) \
    X1(MENDED, rmi_f64,  "cvt.rmi.f64.f64", F64, F64, floor(a), nan_or(a, raw)) \
    X1(MENDED, rpi_f64,  "cvt.rpi.f64.f64", F64, F64, ceil(a), nan_or(a, raw)) \
    X1(SURE, finite_f64, "testp.finite.f64", P, F64, TRUTH(fabs(a) < INFINITY))
// clang-format on
