// Vector forms of floating-point arithmetic, comparisons and conversions.
#include "exec/isa/lanes.h"

#include "exec/semantics/approximate.h"

#include <math.h>

INLINE float canonical(float value)
{
    return float_select(isnan(value), float_of(FLOAT_NAN), value);
}

INLINE float flushed(float value)
{
    return float_flush(canonical(value));
}

// Equal values may be zeros of either sign, and -0 is the smaller.
INLINE float smaller(float a, float b)
{
    float ordered =
        float_select(a == b, float_of(float_bits(a) | float_bits(b)), float_select(a < b, a, b));
    return canonical(float_select(isnan(b), a, ordered));
}

INLINE float larger(float a, float b)
{
    float ordered =
        float_select(a == b, float_of(float_bits(a) & float_bits(b)), float_select(a > b, a, b));
    return canonical(float_select(isnan(b), a, ordered));
}

INLINE float saturated(float value)
{
    return float_select(value > 1, 1, float_select(value > 0, value, 0));
}

// Zero where the conversion would overflow, which is left to the plain path.
#define FITS_INT32(value) (((value) >= -0x1p31F) & ((value) < 0x1p31F))

INLINE int32_t float_to_int(float value)
{
    return (int32_t)float_select(FITS_INT32(value), value, 0);
}

INLINE int32_t double_to_int(double value)
{
    return (int32_t)double_of(double_bits(value) & -(uint64_t)FITS_INT32(value));
}

// fma toward minus infinity, as expf uses it: step down wherever rounding to nearest went up.
// The product is exact in a double, and the sum's error is found as in Knuth's two-sum.
INLINE float fma_down(float a, float b, float c)
{
    float nearest = fmaf(a, b, c);
    double product = (double)a * b, sum = product + c, part = sum - product;
    double error = (product - (sum - part)) + (c - part);
    uint32_t step = (uint32_t)((int32_t)float_bits(nearest) >> 31) * 2 + 1;
    return float_of(float_bits(nearest) - (step & TRUTH((sum - nearest) + error < 0)));
}

// Halves' products and sums are exact enough in a float that rounding twice does no harm.
#define ON_HALF(a, sign, b) half_from_float(half_to_float(a) sign half_to_float(b))
#define ON_PAIR(a, sign, b) (ON_HALF(a, sign, b) | ON_HALF((a) >> 16, sign, (b) >> 16) << 16)

#define KEPT(value) (value)

// clang-format off
#define COMPARISONS(X2, tag, suffix, T, in) \
    X2(SURE, eq_##tag,  "setp.eq" suffix,  P, T, T, TRUTH(in(a) == in(b))) \
    X2(SURE, ne_##tag,  "setp.ne" suffix,  P, T, T, TRUTH((in(a) < in(b)) | (in(a) > in(b)))) \
    X2(SURE, lt_##tag,  "setp.lt" suffix,  P, T, T, TRUTH(in(a) < in(b))) \
    X2(SURE, le_##tag,  "setp.le" suffix,  P, T, T, TRUTH(in(a) <= in(b))) \
    X2(SURE, gt_##tag,  "setp.gt" suffix,  P, T, T, TRUTH(in(a) > in(b))) \
    X2(SURE, ge_##tag,  "setp.ge" suffix,  P, T, T, TRUTH(in(a) >= in(b))) \
    X2(SURE, equ_##tag, "setp.equ" suffix, P, T, T, ~TRUTH((in(a) < in(b)) | (in(a) > in(b)))) \
    X2(SURE, neu_##tag, "setp.neu" suffix, P, T, T, TRUTH(in(a) != in(b))) \
    X2(SURE, ltu_##tag, "setp.ltu" suffix, P, T, T, ~TRUTH(in(a) >= in(b))) \
    X2(SURE, leu_##tag, "setp.leu" suffix, P, T, T, ~TRUTH(in(a) > in(b))) \
    X2(SURE, gtu_##tag, "setp.gtu" suffix, P, T, T, ~TRUTH(in(a) <= in(b))) \
    X2(SURE, geu_##tag, "setp.geu" suffix, P, T, T, ~TRUTH(in(a) < in(b))) \
    X2(SURE, nan_##tag, "setp.nan" suffix, P, T, T, TRUTH(isunordered(a, b))) \
    X2(SURE, num_##tag, "setp.num" suffix, P, T, T, ~TRUTH(isunordered(a, b)))

#define ROUNDED(name, suffix) name suffix " " name ".rn" suffix

// Single precision, with and without .ftz: `in` treats an operand and `out` the result. Under .ftz,
// a result that was rounded up to the smallest normal number may have to be flushed.
#define SINGLES(X1, X2, X3, tag, suffix, in, out, trust) \
    COMPARISONS(X2, tag, suffix, F32, in) \
    X2(SURE, add_##tag,   ROUNDED("add", suffix), F32, F32, F32, out(in(a) + in(b))) \
    X2(SURE, sub_##tag,   ROUNDED("sub", suffix), F32, F32, F32, out(in(a) - in(b))) \
    X2(trust, mul_##tag,   ROUNDED("mul", suffix), F32, F32, F32, out(in(a) * in(b)), fabsf(r) == 0x1p-126F) \
    X3(trust, fma_##tag,   "fma.rn" suffix " mad.rn" suffix, F32, F32, F32, F32, out(fmaf(in(a), in(b), in(c))), fabsf(r) == 0x1p-126F) \
    X3(trust, fms_##tag,   "fms.rn" suffix,  F32, F32, F32, F32, out(fmaf(in(a), in(b), -in(c))), fabsf(r) == 0x1p-126F) \
    X3(trust, fnma_##tag,  "fnma.rn" suffix, F32, F32, F32, F32, out(fmaf(-in(a), in(b), in(c))), fabsf(r) == 0x1p-126F) \
    X2(trust, div_##tag,   "div.rn" suffix " div.full" suffix, F32, F32, F32, out(in(a) / in(b)), fabsf(r) == 0x1p-126F) \
    X1(SURE, rcp_##tag,   "rcp.rn" suffix " rcp.approx" suffix, F32, F32, out(1 / in(a))) \
    X1(SURE, sqrt_##tag,  "sqrt.rn" suffix " sqrt.approx" suffix, F32, F32, out(sqrtf(in(a)))) \
    X1(SURE, abs_##tag,   "abs" suffix, F32, F32, out(fabsf(a))) \
    X1(SURE, neg_##tag,   "neg" suffix, F32, F32, out(-a)) \
    X2(SURE, min_##tag,   "min" suffix, F32, F32, F32, smaller(in(a), in(b))) \
    X2(SURE, max_##tag,   "max" suffix, F32, F32, F32, larger(in(a), in(b))) \
    X2(SURE, quick_div_##tag, "div.approx" suffix, F32, F32, F32, out(approximate_div(in(a), in(b)))) \
    X1(SURE, rsqrt_##tag, "rsqrt.approx" suffix, F32, F32, out(approximate_rsqrt(in(a)))) \
    X1(SURE, ex2_##tag,   "ex2.approx" suffix, F32, F32, out(approximate_ex2(in(a)))) \
    X1(SURE, lg2_##tag,   "lg2.approx" suffix, F32, F32, out(approximate_lg2(in(a)))) \
    X1(SURE, sin_##tag,   "sin.approx" suffix, F32, F32, out(approximate_sin(in(a)))) \
    X1(SURE, cos_##tag,   "cos.approx" suffix, F32, F32, out(approximate_cos(in(a)))) \
    X1(SURE, rni_##tag,   "cvt.rni" suffix ".f32", F32, F32, out(rintf(in(a)))) \
    X1(SURE, rzi_##tag,   "cvt.rzi" suffix ".f32", F32, F32, out(truncf(in(a)))) \
    X1(SURE, rmi_##tag,   "cvt.rmi" suffix ".f32", F32, F32, out(floorf(in(a)))) \
    X1(SURE, rpi_##tag,   "cvt.rpi" suffix ".f32", F32, F32, out(ceilf(in(a))))

#define FORMS(X1, X2, X3) \
    SINGLES(X1, X2, X3, f32, ".f32", KEPT, canonical, SURE) \
    SINGLES(X1, X2, X3, ftz, ".ftz.f32", float_flush, flushed, WARY) \
    COMPARISONS(X2, f64, ".f64", F64, KEPT) \
    X3(WARY, fma_rm, "fma.rm.f32", F32, F32, F32, F32, fma_down(a, b, c), !((fabsf(r) > 0x1p-100F) & (fabsf(r) < 0x1p100F))) \
    X1(SURE, sat_f32, "cvt.sat.f32.f32", F32, F32, saturated(a)) \
    X1(SURE, sat_ftz, "cvt.ftz.sat.f32.f32", F32, F32, saturated(float_flush(a))) \
    X2(SURE, copysign_f32, "copysign.f32", F32, F32, F32, copysignf(b, a)) \
    X2(WARY, add_f64,  ROUNDED("add", ".f64"), F64, F64, F64, a + b, isnan(r)) \
    X2(WARY, sub_f64,  ROUNDED("sub", ".f64"), F64, F64, F64, a - b, isnan(r)) \
    X2(WARY, mul_f64,  ROUNDED("mul", ".f64"), F64, F64, F64, a * b, isnan(r)) \
    X3(WARY, fma_f64,  "fma.rn.f64 mad.rn.f64", F64, F64, F64, F64, fma(a, b, c), isnan(r)) \
    X3(WARY, fms_f64,  "fms.rn.f64",  F64, F64, F64, F64, fma(a, b, -c), isnan(r)) \
    X3(WARY, fnma_f64, "fnma.rn.f64", F64, F64, F64, F64, fma(-a, b, c), isnan(r)) \
    X2(WARY, div_f64,  "div.rn.f64",  F64, F64, F64, a / b, isnan(r)) \
    X1(WARY, rcp_f64,  "rcp.rn.f64",  F64, F64, 1 / a, isnan(r)) \
    X1(WARY, sqrt_f64, "sqrt.rn.f64", F64, F64, sqrt(a), isnan(r)) \
    X1(WARY, rsqrt_f64, "rsqrt.approx.f64", F64, F64, 1 / sqrt(a), isnan(r)) \
    X1(WARY, abs_f64,  "abs.f64", F64, F64, fabs(a), isnan(r)) \
    X1(WARY, neg_f64,  "neg.f64", F64, F64, -a, isnan(r)) \
    X2(WARY, min_f64,  "min.f64", F64, F64, F64, a < b ? a : b, isunordered(a, b) | ((a == b) & (double_bits(a) != double_bits(b)))) \
    X2(WARY, max_f64,  "max.f64", F64, F64, F64, a > b ? a : b, isunordered(a, b) | ((a == b) & (double_bits(a) != double_bits(b)))) \
    X1(WARY, rni_f64,  "cvt.rni.f64.f64", F64, F64, rint(a), isnan(r)) \
    X1(WARY, rzi_f64,  "cvt.rzi.f64.f64", F64, F64, trunc(a), isnan(r)) \
    X1(WARY, rmi_f64,  "cvt.rmi.f64.f64", F64, F64, floor(a), isnan(r)) \
    X1(SURE, f64_of_f32, "cvt.f64.f32",    F64, F32, a) \
    X1(SURE, f32_of_f64, "cvt.rn.f32.f64", F32, F64, a) \
    X1(SURE, f32_of_u16, "cvt.rn.f32.u16", F32, U16, (int32_t)a) \
    X1(SURE, f32_of_s16, "cvt.rn.f32.s16", F32, S16, (int32_t)a) \
    X1(SURE, f32_of_u32, "cvt.rn.f32.u32", F32, U32, a) \
    X1(SURE, f32_of_s32, "cvt.rn.f32.s32", F32, S32, a) \
    X1(SURE, f64_of_u32, "cvt.rn.f64.u32", F64, U32, a) \
    X1(SURE, f64_of_s32, "cvt.rn.f64.s32", F64, S32, a) \
    X1(SURE, f64_of_s64, "cvt.rn.f64.s64", F64, S64, a) \
    X1(WARY, rzi_s32_f32, "cvt.rzi.s32.f32 cvt.rzi.ftz.s32.f32", U32, F32, float_to_int(a), !FITS_INT32(a)) \
    X1(WARY, rni_s32_f32, "cvt.rni.s32.f32 cvt.rni.ftz.s32.f32", U32, F32, float_to_int(rintf(a)), !FITS_INT32(a)) \
    X1(WARY, rzi_u32_f32, "cvt.rzi.u32.f32 cvt.rzi.ftz.u32.f32", U32, F32, float_to_int(a), !FITS_INT32(a) | (a < 0)) \
    X1(WARY, rzi_s32_f64, "cvt.rzi.s32.f64", U32, F64, double_to_int(a), !FITS_INT32(a)) \
    X1(WARY, rni_s32_f64, "cvt.rni.s32.f64", U32, F64, double_to_int(rint(a)), !FITS_INT32(rint(a))) \
    X1(SURE, f32_of_f16, "cvt.f32.f16",    F32, U16, half_to_float(a)) \
    X1(SURE, f16_of_f32, "cvt.rn.f16.f32", U16, F32, half_from_float(a)) \
    X2(SURE, add_f16,   ROUNDED("add", ".f16"),   U16, U16, U16, ON_HALF(a, +, b)) \
    X2(SURE, sub_f16,   ROUNDED("sub", ".f16"),   U16, U16, U16, ON_HALF(a, -, b)) \
    X2(SURE, mul_f16,   ROUNDED("mul", ".f16"),   U16, U16, U16, ON_HALF(a, *, b)) \
    X2(SURE, add_f16x2, ROUNDED("add", ".f16x2"), U32, U32, U32, ON_PAIR(a, +, b)) \
    X2(SURE, sub_f16x2, ROUNDED("sub", ".f16x2"), U32, U32, U32, ON_PAIR(a, -, b)) \
    X2(SURE, mul_f16x2, ROUNDED("mul", ".f16x2"), U32, U32, U32, ON_PAIR(a, *, b))
// clang-format on

FORMS(DEFINE1, DEFINE2, DEFINE3)

const VectorForm FOR_ISA(isa_floats)[] = {FORMS(LIST1, LIST2, LIST3){0}};
