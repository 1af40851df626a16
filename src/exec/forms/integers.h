// The forms of integer arithmetic and comparisons, and of moves and logic.
#pragma once

#include "exec/forms/form.h"

// Doubles hold any 32-bit quotient exactly enough to truncate, and their division is vectorised. A
// product is quicker still, if the lanes share a reciprocal; one slightly too large truncates
// alike.
INLINE double ratio(double a, double b, bool is_shared)
{
    return is_shared ? a * ((1 + 0x1p-40) / b) : a / b;
}

// The divisors from -1 to 1 are kept from the division, in which they might overflow.
INLINE uint32_t signed_quotient(int32_t a, int32_t b, bool is_shared)
{
    uint32_t is_trivial = TRUTH((uint32_t)b + 1 < 3);
    uint32_t whole =
        (uint32_t)(int32_t)ratio(a, (int32_t)((uint32_t)b ^ (is_trivial & 4)), is_shared);
    return whole ^ ((whole ^ (uint32_t)a * (uint32_t)b) & is_trivial);
}

// AVX2 converts only signed integers.
INLINE double unsigned_value(uint32_t value)
{
    return (int32_t)(value ^ 0x80000000) + 0x1p31;
}

INLINE uint32_t quotient(uint32_t a, uint32_t b, bool is_shared)
{
    uint32_t is_trivial = TRUTH(b < 2);
    uint32_t whole =
        (uint32_t)(int32_t)ratio(unsigned_value(a), unsigned_value(b | is_trivial), is_shared);
    return whole ^ ((whole ^ a) & is_trivial);
}

// With a reciprocal that is slightly too small, two steps come within one of the quotient. That
// pays only where vectors of 64-bit integers convert to doubles.
INLINE uint64_t wide_quotient(uint64_t a, uint64_t b)
{
    b += b == 0;
#ifdef __AVX512DQ__
    double reciprocal = (1 - 0x1p-50) / (double)b;
    uint64_t estimate = (uint64_t)((double)a * reciprocal);
    estimate += (uint64_t)((double)(a - estimate * b) * reciprocal);
    return estimate + (a - estimate * b >= b);
#else
    return a / b;
#endif
}

INLINE uint64_t sign_of(uint64_t value)
{
    return (uint64_t)((int64_t)value >> 63);
}

INLINE uint64_t magnitude_of(uint64_t value)
{
    return (value ^ sign_of(value)) - sign_of(value);
}

INLINE uint64_t signed_wide_quotient(uint64_t a, uint64_t b)
{
    return (wide_quotient(magnitude_of(a), magnitude_of(b)) ^ sign_of(a ^ b)) - sign_of(a ^ b);
}

INLINE uint64_t signed_high_product(uint64_t a, uint64_t b)
{
    return high_product(a, b) - (sign_of(a) & b) - (sign_of(b) & a);
}

INLINE uint32_t product_24(uint32_t a, uint32_t b)
{
    return (a & 0xffffff) * (b & 0xffffff);
}

INLINE uint32_t signed_product_24(uint32_t a, uint32_t b)
{
    return (uint32_t)((int32_t)(a << 8) >> 8) * (uint32_t)((int32_t)(b << 8) >> 8);
}

INLINE int32_t unsigned_byte(uint32_t word, unsigned place)
{
    return (int32_t)(word >> 8 * place & 0xff);
}

INLINE int32_t signed_half(uint32_t word, unsigned place)
{
    return (int32_t)(word << (16 - 16 * place)) >> 16;
}

INLINE int32_t unsigned_half(uint32_t word, unsigned place)
{
    return (int32_t)HALF(word >> 16 * place);
}

// clang-format off
#define ALL16(name) name ".b16 " name ".u16 " name ".s16 "
#define ALL32(name) name ".b32 " name ".u32 " name ".s32 "
#define ALL64(name) name ".b64 " name ".u64 " name ".s64 "

#define ORDERINGS(X2, tag, T) \
    X2(SURE, lt_##tag, "setp.lt." #tag, P, T, T, TRUTH(a < b)) \
    X2(SURE, le_##tag, "setp.le." #tag, P, T, T, TRUTH(a <= b)) \
    X2(SURE, gt_##tag, "setp.gt." #tag, P, T, T, TRUTH(a > b)) \
    X2(SURE, ge_##tag, "setp.ge." #tag, P, T, T, TRUTH(a >= b))

#define EXTREMES(X2, tag, R, T, cut) \
    X2(SURE, min_##tag, "min." #tag, R, T, T, cut(MIN(a, b))) \
    X2(SURE, max_##tag, "max." #tag, R, T, T, cut(MAX(a, b)))

#define SIGNLESS(X1, X2, X3, bits, T, ALL, cut) \
    X1(SURE, mov_##bits, ALL("mov") "mov.f" #bits, T, T, a) \
    X1(SURE, not_##bits, "not.b" #bits, T, T, cut(~a)) \
    X1(SURE, neg_##bits, "neg.s" #bits, T, T, cut(-a)) \
    X2(SURE, add_##bits, ALL("add"), T, T, T, cut(a + b)) \
    X2(SURE, sub_##bits, ALL("sub"), T, T, T, cut(a - b)) \
    X2(SURE, mul_##bits, ALL("mul.lo"), T, T, T, cut((Kept##T)a * b)) \
    X3(SURE, mad_##bits, ALL("mad.lo"), T, T, T, T, cut((Kept##T)a * b + c)) \
    X2(SURE, and_##bits, "and.b" #bits, T, T, T, a & b) \
    X2(SURE, or_##bits,  "or.b" #bits,  T, T, T, a | b) \
    X2(SURE, xor_##bits, "xor.b" #bits, T, T, T, a ^ b) \
    X2(SURE, eq_##bits,  ALL("setp.eq"), P, T, T, TRUTH(a == b)) \
    X2(SURE, ne_##bits,  ALL("setp.ne"), P, T, T, TRUTH(a != b)) \
    X3(SURE, selp_##bits, ALL("selp") "selp.f" #bits, T, T, T, P, cut(b ^ ((a ^ b) & (Kept##T)WIDE((int32_t)c))))

// Division by zero gives all ones, for the remainder too.
#define DIVISIONS(X2, care, name, tag, R, T, Divisor, whole, cut) \
    X2(care, div_##name, "div." #tag, R, T, Divisor, cut((whole) | -(Kept##R)(b == 0))) \
    X2(care, rem_##name, "rem." #tag, R, T, Divisor, cut(((Kept##R)a - (whole) * (Kept##R)b) | -(Kept##R)(b == 0)))

// A product, and the same with an addend.
#define PRODUCTS(X2, X3, care, name, suffix, R, T, product) \
    X2(care, mul##name, "mul" suffix, R, T, T, product) \
    X3(care, mad##name, "mad" suffix, R, T, T, R, (Kept##R)(product) + c)

#define DOT_PRODUCTS(X3, tag, suffix, left, right) \
    X3(SURE, dp4a_##tag, "dp4a" suffix, U32, U32, U32, U32, c + (uint32_t)(left##_byte(a, 0) * right##_byte(b, 0) + left##_byte(a, 1) * right##_byte(b, 1) + left##_byte(a, 2) * right##_byte(b, 2) + left##_byte(a, 3) * right##_byte(b, 3))) \
    X3(SURE, dp2a_lo_##tag, "dp2a.lo" suffix, U32, U32, U32, U32, c + (uint32_t)(left##_half(a, 0) * right##_byte(b, 0) + left##_half(a, 1) * right##_byte(b, 1))) \
    X3(SURE, dp2a_hi_##tag, "dp2a.hi" suffix, U32, U32, U32, U32, c + (uint32_t)(left##_half(a, 0) * right##_byte(b, 2) + left##_half(a, 1) * right##_byte(b, 3)))

#define BOTH_HALVES(operation, half) \
    (HALF(operation(half(a, 0), half(b, 0))) | (uint32_t)operation(half(a, 1), half(b, 1)) << 16)
#define POSITIVE_MIN(a, b) MAX(MIN(a, b), 0)
#define POSITIVE_MAX(a, b) MAX(MAX(a, b), 0)
#define BYTE_DISTANCE(place) DISTANCE(unsigned_byte(a, place), unsigned_byte(b, place))
#define DISTANCE(a, b) ((uint32_t)MAX(a, b) - (uint32_t)MIN(a, b))

#define INTEGER_FORMS(X1, X2, X3, X4) \
    SIGNLESS(X1, X2, X3, 16, U16, ALL16, HALF) \
    SIGNLESS(X1, X2, X3, 32, U32, ALL32, ) \
    SIGNLESS(X1, X2, X3, 64, U64, ALL64, ) \
    ORDERINGS(X2, u16, U16) ORDERINGS(X2, s16, S16) ORDERINGS(X2, u32, U32) \
    ORDERINGS(X2, s32, S32) ORDERINGS(X2, u64, U64) ORDERINGS(X2, s64, S64) \
    EXTREMES(X2, u16, U16, U16, HALF) EXTREMES(X2, s16, U16, S16, HALF) EXTREMES(X2, u32, U32, U32, ) \
    EXTREMES(X2, s32, U32, S32, ) EXTREMES(X2, u64, U64, U64, ) EXTREMES(X2, s64, U64, S64, ) \
    DIVISIONS(X2, SURE,   same_u32, u32, U32, U32, SameU32, quotient(a, b, true), ) \
    DIVISIONS(X2, SURE,   same_s32, s32, U32, S32, SameS32, signed_quotient(a, b, true), ) \
    DIVISIONS(X2, SURE,   u16, u16, U16, U16, U16, signed_quotient(a, b, false), HALF) \
    DIVISIONS(X2, SURE,   s16, s16, U16, S16, S16, signed_quotient(a, b, false), HALF) \
    DIVISIONS(X2, SURE,   u32, u32, U32, U32, U32, quotient(a, b, false), ) \
    DIVISIONS(X2, SURE,   s32, s32, U32, S32, S32, signed_quotient(a, b, false), ) \
    DIVISIONS(X2, WIDEST, u64, u64, U64, U64, U64, wide_quotient(a, b), ) \
    DIVISIONS(X2, WIDEST, s64, s64, U64, U64, U64, signed_wide_quotient(a, b), ) \
    PRODUCTS(X2, X3, SURE,   _hi_u32,   ".hi.u32",   U32, U32, (uint64_t)a * b >> 32) \
    PRODUCTS(X2, X3, SURE,   _hi_s32,   ".hi.s32",   U32, S32, WIDE((int64_t)a * b) >> 32) \
    PRODUCTS(X2, X3, WIDEST, _hi_u64,   ".hi.u64",   U64, U64, high_product(a, b)) \
    PRODUCTS(X2, X3, WIDEST, _hi_s64,   ".hi.s64",   U64, U64, signed_high_product(a, b)) \
    PRODUCTS(X2, X3, SURE,   24_u32,    "24.lo.u32", U32, U32, product_24(a, b)) \
    PRODUCTS(X2, X3, SURE,   24_s32,    "24.lo.s32", U32, U32, signed_product_24(a, b)) \
    PRODUCTS(X2, X3, SURE,   _wide_u16, ".wide.u16", U32, U16, (uint32_t)a * b) \
    PRODUCTS(X2, X3, SURE,   _wide_s16, ".wide.s16", U32, S16, a * b) \
    PRODUCTS(X2, X3, SURE,   _wide_u32, ".wide.u32", U64, U32, (uint64_t)a * b) \
    PRODUCTS(X2, X3, SURE,   _wide_s32, ".wide.s32", U64, S32, (int64_t)a * b) \
    DOT_PRODUCTS(X3, uu, ".u32.u32", unsigned, unsigned) DOT_PRODUCTS(X3, us, ".u32.s32", unsigned, signed) \
    DOT_PRODUCTS(X3, su, ".s32.u32", signed, unsigned) DOT_PRODUCTS(X3, ss, ".s32.s32", signed, signed) \
    X1(SURE, mov_pred, "mov.pred", P, P, a) \
    X1(SURE, not_pred, "not.pred", P, P, ~a) \
    X2(SURE, and_pred, "and.pred", P, P, P, a & b) \
    X2(SURE, or_pred,  "or.pred",  P, P, P, a | b) \
    X2(SURE, xor_pred, "xor.pred", P, P, P, a ^ b) \
    X2(SURE, pack_32,  "mov.b32",  U32, U16, U16, a | (uint32_t)b << 16) \
    X2(SURE, pack_64,  "mov.b64",  U64, U32, U32, a | (uint64_t)b << 32) \
    X4(SURE, pack_halves, "mov.b64", U64, U16, U16, U16, U16, (a | (uint32_t)b << 16) | (uint64_t)(c | (uint32_t)d << 16) << 32) \
    X1(SURE, abs_s16,  "abs.s16",  U16, S16, HALF(a < 0 ? -a : a)) \
    X1(SURE, abs_s32,  "abs.s32",  U32, S32, a < 0 ? -(uint32_t)a : (uint32_t)a) \
    X1(SURE, abs_s64,  "abs.s64",  U64, U64, magnitude_of(a)) \
    X2(SURE, mul_hi_u16, "mul.hi.u16", U16, U16, U16, (uint32_t)a * b >> 16) \
    X2(SURE, mul_hi_s16, "mul.hi.s16", U16, S16, S16, (uint32_t)(a * b) >> 16) \
    X3(SURE, sad_u32,  "sad.u32",  U32, U32, U32, U32, DISTANCE(a, b) + c) \
    X3(SURE, sad_s32,  "sad.s32",  U32, S32, S32, U32, DISTANCE(a, b) + c) \
    X2(SURE, min_relu, "min.relu.s32 min.s32.relu", U32, S32, S32, POSITIVE_MIN(a, b)) \
    X2(SURE, max_relu, "max.relu.s32 max.s32.relu", U32, S32, S32, POSITIVE_MAX(a, b)) \
    X2(SURE, min_relu_16x2, "min.relu.s16x2 min.s16x2.relu", U32, U32, U32, BOTH_HALVES(POSITIVE_MIN, signed_half)) \
    X2(SURE, max_relu_16x2, "max.relu.s16x2 max.s16x2.relu", U32, U32, U32, BOTH_HALVES(POSITIVE_MAX, signed_half)) \
    X3(SURE, distance_8x4, "vabsdiff4.u32.u32.u32", U32, U32, U32, U32, ((void)c, BYTE_DISTANCE(0) | BYTE_DISTANCE(1) << 8 | BYTE_DISTANCE(2) << 16 | BYTE_DISTANCE(3) << 24)) \
    X3(SURE, sad_8x4, "vabsdiff4.u32.u32.u32.add", U32, U32, U32, U32, BYTE_DISTANCE(0) + BYTE_DISTANCE(1) + BYTE_DISTANCE(2) + BYTE_DISTANCE(3) + c) \
    X2(SURE, add_16x2, "add.u16x2 add.s16x2", U32, U32, U32, HALF(a + b) | ((a >> 16) + (b >> 16)) << 16) \
    X2(SURE, min_u16x2, "min.u16x2", U32, U32, U32, BOTH_HALVES(MIN, unsigned_half)) \
    X2(SURE, max_u16x2, "max.u16x2", U32, U32, U32, BOTH_HALVES(MAX, unsigned_half)) \
    X2(SURE, min_s16x2, "min.s16x2", U32, U32, U32, BOTH_HALVES(MIN, signed_half)) \
    X2(SURE, max_s16x2, "max.s16x2", U32, U32, U32, BOTH_HALVES(MAX, signed_half))
// clang-format on
