// Floats as bits, and the 16-bit formats. Conversions are free of branches and of libm, so that a
// loop over lanes vectorises. The plain and the vector paths share them.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// The one NaN that arithmetic on each of these formats gives.
enum { FLOAT_NAN = 0x7fffffff, HALF_NAN = 0x7fff };
// A double NaN keeps its payload, and gets this bit.
#define DOUBLE_QUIET (UINT64_C(1) << 51)

static inline uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Unlike ?:, never becomes a branch.
static inline uint32_t word_select(bool condition, uint32_t when_true, uint32_t when_false)
{
    uint32_t mask = -(uint32_t)condition;
    return (when_true & mask) | (when_false & ~mask);
}

static inline float float_select(bool condition, float when_true, float when_false)
{
    return float_of(word_select(condition, float_bits(when_true), float_bits(when_false)));
}

static inline int32_t float_magnitude(float value)
{
    return (int32_t)(float_bits(value) & 0x7fffffff);
}

static inline uint32_t float_sign(float value)
{
    return float_bits(value) & 0x80000000;
}

static inline bool float_is_nan(float value)
{
    return float_magnitude(value) > 0x7f800000;
}

// What .ftz does to operands and results: a subnormal becomes a zero of its sign.
static inline float float_flush(float value)
{
    return float_select(float_magnitude(value) < 0x00800000, float_of(float_sign(value)), value);
}

static inline float float_canonical(float value)
{
    return float_select(float_is_nan(value), float_of(FLOAT_NAN), value);
}

// atom.add. The adder in L2 flushes subnormal floats, and passes a NaN double on as it is. Shared
// memory uses the ordinary adders.
static inline uint32_t float_atomic_sum(uint32_t old, uint32_t operand, bool in_global)
{
    float a = float_of(old), b = float_of(operand);
    return float_bits(
        float_canonical(in_global ? float_flush(float_flush(a) + float_flush(b)) : a + b));
}

static inline uint64_t double_atomic_sum(uint64_t old, uint64_t operand, bool in_global)
{
    double a = double_of(old), b = double_of(operand);
    if (!__builtin_isunordered(a, b))
        return double_bits(a + b);
    if (in_global)
        return __builtin_isnan(b) ? operand : old;
    return (__builtin_isnan(a) ? old : operand) | DOUBLE_QUIET;
}

// cvt.f32.f16. Only the low 16 bits are read.
static inline float half_to_float(uint32_t half)
{
    uint32_t magnitude = half & 0x7fff;
    float normal = float_of((magnitude << 13) + ((127 - 15) << 23));
    float value = float_select(magnitude < 0x400, (float)(int32_t)magnitude * 0x1p-24F, normal);
    uint32_t bits = word_select(magnitude == 0x7c00, 0x7f800000, float_bits(value));
    return float_of(word_select(magnitude > 0x7c00, FLOAT_NAN, bits | (half & 0x8000) << 16));
}

// cvt.rn.f16.f32
static inline uint32_t half_from_float(float value)
{
    int32_t magnitude = float_magnitude(value);
    uint32_t rebiased = (uint32_t)magnitude - ((127 - 15) << 23);
    uint32_t normal = (rebiased + 0xfff + (rebiased >> 13 & 1)) >> 13;
    // A float's unit at 0.5 is that of a subnormal half, so the addition rounds it.
    uint32_t subnormal = float_bits(float_of(magnitude) + 0.5F) - float_bits(0.5F);
    uint32_t half = word_select(magnitude < 0x38800000, subnormal, normal);
    half = word_select(magnitude >= 0x47800000, 0x7c00, half) | float_sign(value) >> 16;
    return word_select(float_is_nan(value), HALF_NAN, half);
}
