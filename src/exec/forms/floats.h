// The forms of single-precision arithmetic and comparisons.
#pragma once

#include "exec/forms/floating.h"

// .ftz rounds to full precision before it looks, so a result that was rounded up to the smallest
// normal number may have to be flushed. The same operation, scaled to give `twice` it, shows that.
INLINE float flushed_exactly(float value, float twice)
{
    bool is_tiny = !((float_bits(value) | float_bits(twice)) & 0x7f000000);
    return float_select(is_tiny, float_of(float_sign(value)), value);
}

#define UNSCALED(value, twice) canonical(value)
#define FLUSHED_EXACTLY(value, twice) canonical(flushed_exactly(value, twice))

// What an fma's rounding to nearest added to c - fma, as in Knuth's two-sum.
INLINE float difference_error(float c, float nearest)
{
    float difference = c - nearest, part = difference - c;
    return ((difference - part) - c) + (part + nearest);
}

// Has the sign of what an fma's rounding to nearest lost, unless it is zero by cancelling that
// error.
INLINE float fma_error(float a, float b, float c)
{
    float nearest = fmaf(a, b, c);
    return fmaf(a, b, c - nearest) - difference_error(c, nearest);
}

// fma toward minus infinity, as expf uses it: step down wherever rounding to nearest went up.
INLINE float fma_down(float a, float b, float c)
{
    uint32_t nearest = float_bits(fmaf(a, b, c)), step = (uint32_t)((int32_t)nearest >> 31) | 1;
    return float_of(nearest - (step & (uint32_t)((int32_t)float_bits(fma_error(a, b, c)) >> 31)));
}

INLINE bool fma_down_is_unsure(float a, float b, float c)
{
    float nearest = fmaf(a, b, c);
    return (nearest == 0) |
           !(islessgreater(fma_error(a, b, c), 0) | (difference_error(c, nearest) == 0));
}

// clang-format off
#define FUSED(scaled, a, b, c) scaled(fmaf(a, b, c), fmaf(2 * (a), b, 2 * (c)))

// With and without .ftz: `in` treats an operand, and `out` or `scaled` the result. A subnormal
// gives cos the same result as zero, and the rows with `canonical` never give one.
#define SINGLES(X1, X2, X3, tag, suffix, in, out, scaled) \
    COMPARISONS(X2, tag, suffix, F32, in) \
    X2(SURE, add_##tag,   ROUNDED("add", suffix), F32, F32, F32, out(in(a) + in(b))) \
    X2(SURE, sub_##tag,   ROUNDED("sub", suffix), F32, F32, F32, out(in(a) - in(b))) \
    X2(SURE, mul_##tag,   ROUNDED("mul", suffix), F32, F32, F32, scaled(in(a) * in(b), 2 * in(a) * in(b))) \
    X3(SURE, fma_##tag,   "fma.rn" suffix " mad.rn" suffix, F32, F32, F32, F32, FUSED(scaled, in(a), in(b), in(c))) \
    X3(SURE, fms_##tag,   "fms.rn" suffix,  F32, F32, F32, F32, FUSED(scaled, in(a), in(b), -in(c))) \
    X3(SURE, fnma_##tag,  "fnma.rn" suffix, F32, F32, F32, F32, FUSED(scaled, -in(a), in(b), in(c))) \
    X2(SURE, div_##tag,   "div.rn" suffix " div.full" suffix, F32, F32, F32, scaled(in(a) / in(b), 2 * in(a) / in(b))) \
    X1(SURE, rcp_##tag,   "rcp.rn" suffix " rcp.approx" suffix, F32, F32, scaled(1 / in(a), 2 / in(a))) \
    X1(SURE, sqrt_##tag,  "sqrt.rn" suffix " sqrt.approx" suffix, F32, F32, canonical(sqrtf(in(a)))) \
    X1(SURE, abs_##tag,   "abs" suffix, F32, F32, out(fabsf(a))) \
    X1(SURE, neg_##tag,   "neg" suffix, F32, F32, out(-a)) \
    X2(SURE, min_##tag,   "min" suffix, F32, F32, F32, canonical(smaller(in(a), in(b)))) \
    X2(SURE, max_##tag,   "max" suffix, F32, F32, F32, canonical(larger(in(a), in(b)))) \
    X2(SURE, quick_div_##tag, "div.approx" suffix, F32, F32, F32, out(approximate_div(in(a), in(b)))) \
    X1(SURE, rsqrt_##tag, "rsqrt.approx" suffix, F32, F32, canonical(approximate_rsqrt(in(a)))) \
    X1(SURE, lg2_##tag,   "lg2.approx" suffix, F32, F32, canonical(approximate_lg2(in(a)))) \
    X1(SURE, sin_##tag,   "sin.approx" suffix, F32, F32, out(approximate_sin(in(a)))) \
    X1(SURE, cos_##tag,   "cos.approx" suffix, F32, F32, canonical(approximate_cos(a))) \
    X1(SURE, rni_##tag,   "cvt.rni" suffix ".f32", F32, F32, canonical(rintf(in(a)))) \
    X1(SURE, rzi_##tag,   "cvt.rzi" suffix ".f32", F32, F32, canonical(truncf(in(a)))) \
    X1(SURE, rmi_##tag,   "cvt.rmi" suffix ".f32", F32, F32, canonical(floorf(in(a)))) \
    X1(SURE, rpi_##tag,   "cvt.rpi" suffix ".f32", F32, F32, canonical(ceilf(in(a))))

#define FLOAT_FORMS(X1, X2, X3, X4) \
    SINGLES(X1, X2, X3, f32, ".f32", KEPT, canonical, UNSCALED) \
    SINGLES(X1, X2, X3, ftz, ".ftz.f32", flush, FLUSHED, FLUSHED_EXACTLY) \
    X3(WARY, fma_rm, "fma.rm.f32", F32, F32, F32, F32, fma_down(a, b, c), fma_down_is_unsure(a, b, c)) \
    X1(SURE, ex2_f32, "ex2.approx.f32", F32, F32, canonical(approximate_ex2(a))) \
    X1(SURE, ex2_ftz, "ex2.approx.ftz.f32", F32, F32, canonical(approximate_normal_ex2(a))) \
    X1(SURE, sat_f32, "cvt.sat.f32.f32", F32, F32, saturated(a)) \
    X1(SURE, sat_ftz, "cvt.ftz.sat.f32.f32", F32, F32, saturated(flush(a))) \
    X2(SURE, copysign_f32, "copysign.f32", F32, F32, F32, copysignf(b, a)) \
    X1(SURE, flush_f32, "cvt.ftz.f32.f32", F32, F32, FLUSHED(a)) \
    X1(SURE, tanh_f32, "tanh.approx.f32", F32, F32, canonical(approximate_tanh(a))) \
    X2(SURE, min_nan,  "min.NaN.f32", F32, F32, F32, float_select(isunordered(a, b), float_of(FLOAT_NAN), smaller(a, b))) \
    X2(SURE, max_nan,  "max.NaN.f32", F32, F32, F32, float_select(isunordered(a, b), float_of(FLOAT_NAN), larger(a, b))) \
    X1(SURE, finite_f32, "testp.finite.f32", P, F32, TRUTH(fabsf(a) < INFINITY))
// clang-format on
