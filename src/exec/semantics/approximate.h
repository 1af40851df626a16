// The .approx functions of single precision. The hardware interpolates in tables that are not
// published, so these stay within its documented error and share its special cases, but may differ
// in the last bits. They vectorise, like floats.h. An instruction gives float_canonical of the
// result, and .ftz adds float_flush to operands and result. div.full is plain division.
#pragma once

#include "exec/semantics/floats.h"

// To the nearest integer, for magnitudes below 2^22.
static inline float approximate_round(float x)
{
    return x + 0x1.8p23F - 0x1.8p23F;
}

static inline float approximate_rsqrt(float x)
{
    return 1 / __builtin_sqrtf(x);
}

// A tiny divisor is scaled into range, but a huge one gives zero.
static inline float approximate_div(float x, float y)
{
    float scale = float_select(float_magnitude(y) < 0x00800000, 0x1p24F, 1);
    return x * scale * float_flush(1 / (y * scale));
}

// The bits of 2^x, if the exponent's field had no limits. They are scaled as an integer, since a
// product that underflows takes the host many times as long.
static inline uint32_t approximate_power(float x)
{
    float shifted = x + 0x1.8p23F, r = x - (shifted - 0x1.8p23F); // its low bits are x, rounded
    // The Taylor series of 2^r.
    float series = 1.5252734e-5F * r + 1.5403530e-4F;
    series = (series * r + 1.3333558e-3F) * r + 9.6181291e-3F;
    series = (series * r + 5.5504109e-2F) * r + 2.4022651e-1F;
    series = (series * r + 6.9314718e-1F) * r + 1;
    return float_bits(series) + (float_bits(shifted) << 23);
}

// ex2 with its result flushed.
static inline float approximate_normal_ex2(float x)
{
    float power = float_of(approximate_power(x) & -(uint32_t)(x >= -126));
    return float_select(x < 128, power, x + __builtin_inff());
}

static inline float approximate_ex2(float x)
{
    // A float's unit at 2^23 is 1, so the addition rounds to a number of the smallest subnormals.
    uint32_t is_subnormal = -(uint32_t)((x < -126) & (x > -160));
    float units = float_of((approximate_power(x) + (149U << 23)) & is_subnormal);
    uint32_t subnormal = float_bits(units + 0x1p23F) - float_bits(0x1p23F);
    return float_of(float_bits(approximate_normal_ex2(x)) | subnormal);
}

static inline float approximate_lg2(float x)
{
    int32_t magnitude = float_magnitude(x);
    bool subnormal = magnitude < 0x00800000;
    int32_t bits = float_magnitude(x * float_select(subnormal, 0x1p24F, 1));
    int32_t exponent = (bits - 0x3f3504f3) >> 23; // leaves a mantissa within sqrt(2) of 1
    float mantissa = float_of((uint32_t)bits - ((uint32_t)exponent << 23));
    // The series of 2 atanh(s) / ln 2.
    float s = (mantissa - 1) / (mantissa + 1), square = s * s;
    float series = (0.32059890F * square + 0.41219858F) * square + 0.57707802F;
    series = (series * square + 0.96179669F) * square + 2.88539008F;
    float result = (float)(exponent - (int32_t)word_select(subnormal, 24, 0)) + series * s;
    result = float_select(magnitude >= 0x7f800000, x, result);
    result = float_select(float_sign(x), float_of(FLOAT_NAN), result);
    return float_select(magnitude == 0, float_of(0xff800000), result);
}

// The distance of an angle from the nearest whole turn. Like the hardware, it truncates the number
// of turns to single precision first, which is where most of the error of a large angle comes from.
static inline float approximate_turns(float x)
{
    float turns = (float)double_of(double_bits((double)x * 0.15915494F) & ~UINT64_C(0x1fffffff));
    return turns -
           float_select(float_magnitude(turns) < 0x4a800000, approximate_round(turns), turns);
}

// The Taylor series of sin(2 pi t), up to a quarter turn.
static inline float approximate_quarter_wave(float t)
{
    float square = t * t, series = 3.8199526F * square - 15.094643F;
    series = (series * square + 42.058694F) * square - 76.705860F;
    series = (series * square + 81.605249F) * square - 41.341702F;
    series = (series * square + 6.2831853F) * t;
    return float_select(float_magnitude(t) == 0x3e800000, 4 * t, series);
}

static inline float approximate_sin(float x)
{
    float t = approximate_turns(x), half_turn = float_of(float_bits(0.5F) | float_sign(t));
    return approximate_quarter_wave(
        float_select(float_magnitude(t) > 0x3e800000, half_turn - t, t));
}

static inline float approximate_cos(float x)
{
    return approximate_quarter_wave(0.25F - float_of(float_magnitude(approximate_turns(x))));
}

static inline float approximate_tanh(float x)
{
    float size = float_of(float_magnitude(x)), square = x * x;
    float large = 1 - 2 / (approximate_normal_ex2(size * 2.88539008F) + 1);
    float small = size * (1 + square * (square * (2.F / 15) - 1.F / 3));
    float result = float_select(float_magnitude(x) < 0x3e000000, small, large);
    return float_of(float_bits(result) | float_sign(x));
}
