// What the forms of floats of every width share.
#pragma once

#include "exec/forms/form.h"
#include "exec/semantics/approximate.h"

#include <math.h>

INLINE double double_select(bool condition, double when_true, double when_false)
{
    uint64_t mask = -(uint64_t)condition;
    return double_of((double_bits(when_true) & mask) | (double_bits(when_false) & ~mask));
}

// A row whose result goes through this calls it last. So code that joins rows may define it away,
// and make a NaN canonical only where its bits can be seen.
INLINE float canonical(float value)
{
    return float_select(isnan(value), float_of(FLOAT_NAN), value);
}

// float_flush for an operand that is fresh from its slot. There ?: stays one masked instruction.
INLINE float flush(float value)
{
    uint32_t bits = float_bits(value);
    return float_of(bits & 0x7f800000 ? bits : bits & 0x80000000);
}

// A result under .ftz.
#define FLUSHED(value) canonical(float_flush(value))

// A NaN loses to a number. Equal values may be zeros of either sign, and -0 is the smaller.
INLINE float smaller(float a, float b)
{
    uint32_t ordered = float_bits(a < b ? a : b) | (float_bits(a) & TRUTH(a == b));
    return float_select(isnan(b), a, float_of(ordered));
}

INLINE float larger(float a, float b)
{
    uint32_t ordered = float_bits(a > b ? a : b) & (float_bits(a) | TRUTH(a != b));
    return float_select(isnan(b), a, float_of(ordered));
}

INLINE float saturated(float value)
{
    return float_select(value > 1, 1, float_select(value > 0, value, 0));
}

INLINE float rectified(float value)
{
    return float_select(value <= 0, 0, value);
}

// Keeps what a rounding to nearest lost in the lowest bit, as format_sticky_sum does, so that
// rounding again to 16 bits gives what rounding once would.
INLINE float sticky(float rounded, float lost)
{
    uint32_t grew = (float_bits(lost) ^ float_bits(rounded)) >> 31;
    return float_select(islessgreater(lost, 0), float_of((float_bits(rounded) - grew) | 1),
                        rounded);
}

// cvt.rn.bf16.f32
INLINE uint32_t bfloat_from_float(float value)
{
    uint32_t bits = float_bits(value);
    return word_select(isnan(value), HALF_NAN, (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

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
// clang-format on
