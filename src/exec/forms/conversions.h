// The forms of cvt, between integers and floats of every width.
#pragma once

#include "exec/forms/floating.h"

// Cuts off a fraction, and saturates. `limit` is the first value that is too large, and `nan` is
// what a NaN becomes.
#define SATURATING(name, Float, Integer, least, limit, most, nan)       \
    INLINE Integer name(Float value)                                    \
    {                                                                   \
        Float raised = value > (Float)(least) ? value : (Float)(least); \
        bool is_over = value >= (Float)(limit);                         \
        Integer whole = (Integer)(is_over ? 0 : raised);                \
        whole |= (most) & -(Integer)is_over;                            \
        return isnan(value) ? (nan) : whole;                            \
    }

// clang-format off
SATURATING(float_to_s16,  float,  int32_t,  INT16_MIN, 0x1p15, INT16_MAX,  0)
SATURATING(float_to_u16,  float,  int32_t,  0,         0x1p16, UINT16_MAX, 0)
SATURATING(float_to_s32,  float,  int32_t,  INT32_MIN, 0x1p31, INT32_MAX,  0)
SATURATING(float_to_u32,  float,  uint32_t, 0,         0x1p32, UINT32_MAX, 0)
SATURATING(double_to_s64, double, int64_t,  INT64_MIN, 0x1p63, INT64_MAX,  INT64_MIN)
SATURATING(double_to_u64, double, uint64_t, 0,         0x1p64, UINT64_MAX, UINT64_C(1) << 63)
// clang-format on

// A double holds the limits of the narrower integers. A NaN becomes `nan`.
INLINE double clamped(double value, double least, double most, double nan)
{
    double raised = double_select(value > least, value, least);
    double number = double_select(value > most, most, raised);
    return nan == least ? number : double_select(isnan(value), nan, number);
}

INLINE int32_t double_to_s32(double value)
{
    return (int32_t)clamped(value, INT32_MIN, INT32_MAX, INT32_MIN);
}

INLINE uint32_t double_to_u32(double value)
{
    return (uint32_t)clamped(value, 0, UINT32_MAX, 0x1p31);
}

// A compiler may make these of a difference, which would give -0 when rounding down.
INLINE float unsigned_to_float(uint32_t value)
{
    return float_of(float_magnitude((float)value));
}

INLINE double unsigned_to_double(uint64_t value)
{
    return double_of(double_bits((double)value) & INT64_MAX);
}

INLINE float sticky_float(double value)
{
    float rounded = (float)value;
    double lost = value - rounded;
    return sticky(rounded, (float)(isgreater(lost, 0) - isless(lost, 0)));
}

// To the nearest finite value of an 8-bit format, as half_from_float goes to 16 bits.
INLINE uint32_t byte_from_float(float value, unsigned fraction_bits, uint32_t largest)
{
    uint32_t bias = (1U << (6 - fraction_bits)) - 1, cut = 23 - fraction_bits;
    uint32_t magnitude = (uint32_t)float_magnitude(value);
    uint32_t rebiased = magnitude - ((127 - bias) << 23);
    uint32_t normal = (rebiased + (1U << (cut - 1)) - 1 + (rebiased >> cut & 1)) >> cut;
    float coarse = float_of((127 + 1 - bias + cut) << 23);
    uint32_t subnormal = float_bits(float_of(magnitude) + coarse) - float_bits(coarse);
    uint32_t byte = word_select(magnitude < (128 - bias) << 23, subnormal, normal);
    return word_select(isnan(value), 0x7f, MIN(byte, largest) | float_sign(value) >> 24);
}

INLINE uint32_t e4m3_from_float(float value)
{
    return byte_from_float(value, 3, 0x7e);
}

INLINE uint32_t e5m2_from_float(float value)
{
    return byte_from_float(value, 2, 0x7b);
}

// These two read only the low byte.
INLINE uint32_t half_from_e4m3(uint32_t byte)
{
    uint32_t magnitude = byte & 0x7f;
    uint32_t subnormal = (float_bits((float)(int32_t)magnitude) >> 13) - ((127 - 15 + 9) << 10);
    uint32_t half = word_select(magnitude < 8, subnormal, (magnitude << 7) + ((15 - 7) << 10));
    return word_select(magnitude == 0x7f, HALF_NAN,
                       (half & TRUTH(magnitude != 0)) | (byte & 0x80) << 8);
}

INLINE uint32_t half_from_e5m2(uint32_t byte)
{
    return word_select((byte & 0x7f) > 0x7c, HALF_NAN, (byte & 0xff) << 8);
}

// clang-format off
#define CVT(to, from) "cvt." to "." from " "
#define TO_EITHER(bits, from) CVT("u" #bits, from) CVT("s" #bits, from)
#define FROM_EITHER(to, bits) CVT(to, "u" #bits) CVT(to, "s" #bits)
#define BETWEEN_ANY(to, from) FROM_EITHER("u" #to, from) FROM_EITHER("s" #to, from)

// A register may be wider than its type, and then a result is extended to fill it. So each row
// extends the low bits, whether the source's type names them or the result's.
#define INTEGERS(X1) \
    X1(SURE, u16_of_u8,  TO_EITHER(16, "u8") FROM_EITHER("u8", 16) FROM_EITHER("u8", 32), U16, U8, a) \
    X1(SURE, s16_of_s8,  TO_EITHER(16, "s8") FROM_EITHER("s8", 16) FROM_EITHER("s8", 32), U16, U16, HALF(signed_byte(a, 0))) \
    X1(SURE, u16_of_32,  BETWEEN_ANY(16, 32) BETWEEN_ANY(16, 16), U16, U16, a) \
    X1(SURE, u16_of_64,  BETWEEN_ANY(16, 64), U16, U64, HALF(a)) \
    X1(SURE, u32_of_u8,  TO_EITHER(32, "u8") FROM_EITHER("u8", 32), U32, U8, a) \
    X1(SURE, s32_of_s8,  TO_EITHER(32, "s8") FROM_EITHER("s8", 32), U32, U32, signed_byte(a, 0)) \
    X1(SURE, u32_of_u16, TO_EITHER(32, "u16") FROM_EITHER("u16", 32), U32, U16, a) \
    X1(SURE, s32_of_s16, TO_EITHER(32, "s16") FROM_EITHER("s16", 32), U32, S16, a) \
    X1(SURE, u32_of_64,  BETWEEN_ANY(32, 64), U32, U64, a) \
    X1(SURE, u64_of_u8,  TO_EITHER(64, "u8"),  U64, U32, a & 0xff) \
    X1(SURE, s64_of_s8,  TO_EITHER(64, "s8"),  U64, U32, (int64_t)((uint64_t)a << 56) >> 56) \
    X1(SURE, u64_of_u16, TO_EITHER(64, "u16"), U64, U16, a) \
    X1(SURE, s64_of_s16, TO_EITHER(64, "s16"), U64, S16, a) \
    X1(SURE, u64_of_u32, TO_EITHER(64, "u32"), U64, U32, a) \
    X1(SURE, s64_of_s32, TO_EITHER(64, "s32"), U64, S32, a) \
    X1(SURE, s64_of_low_8,  TO_EITHER(64, "s8"),  U64, U64, (int64_t)(a << 56) >> 56) \
    X1(SURE, s64_of_low_16, TO_EITHER(64, "s16"), U64, U64, (int64_t)(a << 48) >> 48) \
    X1(SURE, s64_of_low,    TO_EITHER(64, "s32"), U64, WS32, a)

#define TO_FLOATS(X1) \
    X1(SURE, f32_of_u8,  "cvt.rn.f32.u8",  F32, U32, (int32_t)(a & 0xff)) \
    X1(SURE, f32_of_s8,  "cvt.rn.f32.s8",  F32, U32, signed_byte(a, 0)) \
    X1(SURE, f32_of_u16, "cvt.rn.f32.u16", F32, U16, (int32_t)a) \
    X1(SURE, f32_of_s16, "cvt.rn.f32.s16", F32, S16, (int32_t)a) \
    X1(SURE, f32_of_u32, "cvt.rn.f32.u32", F32, U32, unsigned_to_float(a)) \
    X1(SURE, f32_of_s32, "cvt.rn.f32.s32", F32, S32, a) \
    X1(WIDEST, f32_of_u64, "cvt.rn.f32.u64", F32, U64, a) \
    X1(WIDEST, f32_of_s64, "cvt.rn.f32.s64", F32, S64, a) \
    X1(SURE, f64_of_u16, "cvt.rn.f64.u16", F64, U16, (int32_t)a) \
    X1(SURE, f64_of_s16, "cvt.rn.f64.s16", F64, S16, (int32_t)a) \
    X1(SURE, f64_of_u32, "cvt.rn.f64.u32", F64, U32, a) \
    X1(SURE, f64_of_s32, "cvt.rn.f64.s32", F64, S32, a) \
    X1(WIDEST, f64_of_u64, "cvt.rn.f64.u64", F64, U64, unsigned_to_double(a)) \
    X1(WIDEST, f64_of_s64, "cvt.rn.f64.s64", F64, S64, a) \
    X1(SURE, f64_of_f32, "cvt.f64.f32",    F64, F32, a) \
    X1(SURE, f32_of_f64, "cvt.rn.f32.f64", F32, F64, a) \
    X1(SURE, f64_of_ftz, "cvt.ftz.f64.f32",    F64, F32, float_canonical(float_flush(a))) \
    X1(SURE, ftz_of_f64, "cvt.rn.ftz.f32.f64", F32, F64, float_flush((float)a))

// Flushing changes nothing that is then cut, or rounded to nearest.
#define UNFLUSHED(mode, to) "cvt." #mode "." #to ".f32 "
#define OR_FLUSHED(mode, to) UNFLUSHED(mode, to) "cvt." #mode ".ftz." #to ".f32"

#define TO_INTEGERS(X1, mode, SPELLED, whole_float, whole_double) \
    X1(SURE, mode##_s32_f32, SPELLED(mode, s32), U32, F32, float_to_s32(whole_float(a))) \
    X1(SURE, mode##_u32_f32, SPELLED(mode, u32), U32, F32, float_to_u32(whole_float(a))) \
    X1(WIDEST, mode##_s64_f32, SPELLED(mode, s64), U64, F32, double_to_s64(whole_float(a))) \
    X1(WIDEST, mode##_u64_f32, SPELLED(mode, u64), U64, F32, double_to_u64(whole_float(a))) \
    X1(SURE, mode##_s32_f64, "cvt." #mode ".s32.f64", U32, F64, double_to_s32(whole_double(a))) \
    X1(SURE, mode##_u32_f64, "cvt." #mode ".u32.f64", U32, F64, double_to_u32(whole_double(a))) \
    X1(WIDEST, mode##_s64_f64, "cvt." #mode ".s64.f64", U64, F64, double_to_s64(whole_double(a))) \
    X1(WIDEST, mode##_u64_f64, "cvt." #mode ".u64.f64", U64, F64, double_to_u64(whole_double(a)))

// Every integer that does not overflow a half is exact in a float.
#define SMALL_FLOATS(X1, X2) \
    X1(SURE, f32_of_f16,  "cvt.f32.f16",      F32, U32, half_to_float(a)) \
    X1(SURE, f16_of_f32,  "cvt.rn.f16.f32",   U16, F32, half_from_float(a)) \
    X1(SURE, f16_of_u16,  "cvt.rn.f16.u16",   U16, U16, half_from_float((float)(int32_t)a)) \
    X1(SURE, f16_of_s16,  "cvt.rn.f16.s16",   U16, S16, half_from_float((float)(int32_t)a)) \
    X1(SURE, f16_of_u32,  "cvt.rn.f16.u32",   U16, U32, half_from_float((float)a)) \
    X1(SURE, f16_of_s32,  "cvt.rn.f16.s32",   U16, S32, half_from_float((float)a)) \
    X1(WARY, f16_of_f64,  "cvt.rn.f16.f64",   U16, F64, half_from_float(sticky_float(a)), r == HALF_NAN) \
    X1(SURE, rzi_s32_f16, "cvt.rzi.s32.f16",  U32, U32, float_to_s32(half_to_float(a))) \
    X1(SURE, rni_s32_f16, "cvt.rni.s32.f16",  U32, U32, float_to_s32(rintf(half_to_float(a)))) \
    X1(SURE, f32_of_bf16, "cvt.f32.bf16",     U32, U32, a << 16) \
    X1(SURE, bf16_of_f32, "cvt.rn.bf16.f32",  U16, F32, bfloat_from_float(a)) \
    X1(SURE, bf16_of_s32, "cvt.rn.bf16.s32",  U16, S32, bfloat_from_float(sticky_float(a))) \
    X1(WARY, bf16_of_f64, "cvt.rn.bf16.f64",  U16, F64, bfloat_from_float(sticky_float(a)), r == HALF_NAN) \
    X1(SURE, tf32_of_f32, "cvt.rna.tf32.f32", U32, F32, (float_bits(a) + word_select(isnan(a), 0, 0x1000)) & ~0x1fffU) \
    X2(SURE, f16x2_of_f32,  "cvt.rn.f16x2.f32",  U32, F32, F32, half_from_float(a) << 16 | half_from_float(b)) \
    X2(SURE, bf16x2_of_f32, "cvt.rn.bf16x2.f32", U32, F32, F32, bfloat_from_float(a) << 16 | bfloat_from_float(b))

#define BYTE_FLOATS(X1, X2, tag) \
    X2(SURE, tag##x2_of_f32,   "cvt.rn.satfinite." #tag "x2.f32",   U16, F32, F32, tag##_from_float(a) << 8 | tag##_from_float(b)) \
    X1(SURE, tag##x2_of_f16x2, "cvt.rn.satfinite." #tag "x2.f16x2", U16, U32, tag##_from_float(half_to_float(a >> 16)) << 8 | tag##_from_float(half_to_float(a))) \
    X1(SURE, f16x2_of_##tag##x2, "cvt.rn.f16x2." #tag "x2", U32, U16, half_from_##tag(a >> 8) << 16 | half_from_##tag(a))

#define CONVERSION_FORMS(X1, X2, X3, X4) \
    INTEGERS(X1) TO_FLOATS(X1) SMALL_FLOATS(X1, X2) BYTE_FLOATS(X1, X2, e4m3) BYTE_FLOATS(X1, X2, e5m2) \
    TO_INTEGERS(X1, rzi, OR_FLUSHED, KEPT, KEPT) TO_INTEGERS(X1, rni, OR_FLUSHED, rintf, rint) \
    TO_INTEGERS(X1, rmi, UNFLUSHED, floorf, floor) TO_INTEGERS(X1, rpi, UNFLUSHED, ceilf, ceil) \
    X1(SURE, rmi_s32_ftz, "cvt.rmi.ftz.s32.f32", U32, F32, float_to_s32(floorf(float_flush(a)))) \
    X1(SURE, rpi_s32_ftz, "cvt.rpi.ftz.s32.f32", U32, F32, float_to_s32(ceilf(float_flush(a)))) \
    X1(SURE, rzi_s16_f32, OR_FLUSHED(rzi, s16), U16, F32, HALF(float_to_s16(a))) \
    X1(SURE, rzi_u16_f32, OR_FLUSHED(rzi, u16), U16, F32, float_to_u16(a)) \
    X1(SURE, rzi_s16_f64, "cvt.rzi.s16.f64", U16, F64, HALF((int32_t)clamped(a, INT16_MIN, INT16_MAX, INT16_MIN))) \
    X1(SURE, rzi_u16_f64, "cvt.rzi.u16.f64", U16, F64, (int32_t)clamped(a, 0, UINT16_MAX, 0x1p15))
// clang-format on
