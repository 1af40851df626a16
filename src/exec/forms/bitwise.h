// The forms of shifts, bit fields, counts of bits, and byte permutations.
#pragma once

#include "exec/forms/form.h"
#include "exec/semantics/floats.h"

INLINE uint32_t shift_left(uint32_t value, uint32_t count)
{
    return value << (count & 31) & TRUTH(count < 32);
}

INLINE uint32_t shift_right(uint32_t value, uint32_t count)
{
    return value >> (count & 31) & TRUTH(count < 32);
}

INLINE uint64_t wide_shift_left(uint64_t value, uint64_t count)
{
    return value << (count & 63) & WIDE((int64_t)(count - 64) >> 63);
}

INLINE uint64_t wide_shift_right(uint64_t value, uint64_t count)
{
    return value >> (count & 63) & WIDE((int64_t)(count - 64) >> 63);
}

INLINE uint64_t low_bits(uint64_t value, uint64_t count)
{
    return value ^ wide_shift_left(wide_shift_right(value, count), count);
}

// It ends in shifts, since the compiler would take the usual product for a scalar instruction.
INLINE uint32_t count_bits(uint32_t value)
{
    value -= value >> 1 & 0x55555555;
    value = (value & 0x33333333) + (value >> 2 & 0x33333333);
    value = (value + (value >> 4)) & 0x0f0f0f0f;
    value += value >> 8;
    return (value + (value >> 16)) & 0x3f;
}

// A float's exponent gives the highest bit. Clearing the next one keeps it from rounding up.
INLINE uint32_t leading_zeros(uint32_t value)
{
    int32_t zeros = 127 + 31 - (int32_t)(float_bits((float)(int32_t)(value & ~(value >> 1))) >> 23);
    return (uint32_t)MIN(MAX(zeros, 0), 32);
}

INLINE uint32_t wide_leading_zeros(uint64_t value)
{
    uint32_t high = value >> 32;
    return leading_zeros(high) + (leading_zeros((uint32_t)value) & TRUTH(high == 0));
}

INLINE uint32_t swap_bits(uint32_t value, uint32_t lower, unsigned distance)
{
    return (value & lower) << distance | (value >> distance & lower);
}

INLINE uint32_t reverse(uint32_t value)
{
    value = swap_bits(swap_bits(swap_bits(value, 0x55555555, 1), 0x33333333, 2), 0x0f0f0f0f, 4);
    return swap_bits(swap_bits(value, 0x00ff00ff, 8), 0x0000ffff, 16);
}

// The bits of `ones` where `mask` is set, and those of `zeros` elsewhere.
#define BLEND(mask, ones, zeros) ((zeros) ^ (((zeros) ^ (ones)) & (mask)))

INLINE uint32_t spread_bit(uint32_t word, unsigned bit)
{
    return (uint32_t)((int32_t)(word << (31 - bit)) >> 31);
}

// The half of lop3's table that starts at row `first`.
INLINE uint32_t look_up(uint32_t table, unsigned first, uint32_t b, uint32_t c)
{
    return BLEND(b, BLEND(c, spread_bit(table, first + 3), spread_bit(table, first + 2)),
                 BLEND(c, spread_bit(table, first + 1), spread_bit(table, first)));
}

INLINE uint32_t signed_field(int32_t value, uint32_t start, uint32_t length)
{
    uint32_t spare = -MIN(length, 32) & 31;
    return (uint32_t)((int32_t)((uint32_t)(value >> MIN(start, 31)) << spare) >> spare) &
           TRUTH(length != 0);
}

INLINE uint64_t signed_wide_field(int64_t value, int64_t start, int64_t length)
{
    int64_t spare = -MIN(length, 64) & 63;
    return WIDE((int64_t)(WIDE(value >> MIN(start, 63)) << spare) >> spare) & WIDE(-length >> 63);
}

// The byte goes to the top of the word, and from there to its place; or, if the selector's top bit
// asks for its sign, all the way down.
INLINE uint32_t pick_byte(uint32_t low, uint32_t high, uint32_t selectors, unsigned place)
{
    uint32_t word = BLEND(spread_bit(selectors, 4 * place + 2), high, low);
    uint32_t up = (~selectors >> 4 * place & 3) * 8;
    uint32_t down = (24 - 8 * place) | (spread_bit(selectors, 4 * place + 3) & 31);
    return (uint32_t)((int32_t)(word << up) >> down) & 0xffU << 8 * place;
}

INLINE uint32_t permute(uint32_t low, uint32_t high, uint32_t selectors)
{
    return pick_byte(low, high, selectors, 0) | pick_byte(low, high, selectors, 1) |
           pick_byte(low, high, selectors, 2) | pick_byte(low, high, selectors, 3);
}

// clang-format off
#define BITWISE_FORMS(X1, X2, X3, X4) \
    X2(SURE, shl_16,   "shl.b16",  U16, U16, U32, HALF(shift_left(a, b))) \
    X2(SURE, shl_32,   "shl.b32",  U32, U32, U32, shift_left(a, b)) \
    X2(SURE, shl_64,   "shl.b64",  U64, U64, U32, wide_shift_left(a, b)) \
    X2(SURE, shr_u16,  "shr.u16 shr.b16", U16, U16, U32, shift_right(a, b)) \
    X2(SURE, shr_u32,  "shr.u32 shr.b32", U32, U32, U32, shift_right(a, b)) \
    X2(SURE, shr_u64,  "shr.u64 shr.b64", U64, U64, U32, wide_shift_right(a, b)) \
    X2(SURE, shr_s16,  "shr.s16",  U16, S16, U32, HALF((int32_t)a >> MIN(b, 31))) \
    X2(SURE, shr_s32,  "shr.s32",  U32, S32, U32, a >> MIN(b, 31)) \
    X2(SURE, shr_s64,  "shr.s64",  U64, S64, U32, a >> MIN(b, 63)) \
    X3(SURE, shf_left, "shf.l.wrap.b32", U32, U32, U32, U32, b << (c & 31) | a >> 1 >> (~c & 31)) \
    X3(SURE, shf_right, "shf.r.wrap.b32", U32, U32, U32, U32, a >> (c & 31) | b << 1 << (~c & 31)) \
    X3(SURE, shf_left_clamp, "shf.l.clamp.b32", U32, U32, U32, U32, shift_left(b, c) | shift_right(a, 32 - MIN(c, 32))) \
    X3(SURE, shf_right_clamp, "shf.r.clamp.b32", U32, U32, U32, U32, shift_right(a, c) | shift_left(b, 32 - MIN(c, 32))) \
    X3(SURE, bfe_u32,  "bfe.u32",  U32, U32, U32, U32, shift_right(a, b & 0xff) & ~shift_left(~0U, c & 0xff)) \
    X3(SURE, bfe_s32,  "bfe.s32",  U32, S32, U32, U32, signed_field(a, b & 0xff, c & 0xff)) \
    X3(SURE, bfe_u64,  "bfe.u64",  U64, U64, U32, U32, low_bits(wide_shift_right(a, b & 0xff), c & 0xff)) \
    X3(SURE, bfe_s64,  "bfe.s64",  U64, S64, U32, U32, signed_wide_field(a, b & 0xff, c & 0xff)) \
    X4(SURE, bfi_32,   "bfi.b32",  U32, U32, U32, U32, U32, BLEND(shift_left(~shift_left(~0U, d & 0xff), c & 0xff), a << (c & 31), b)) \
    X4(SURE, bfi_64,   "bfi.b64",  U64, U64, U64, U32, U32, b ^ wide_shift_left(low_bits(a ^ wide_shift_right(b, c & 0xff), d & 0xff), c & 0xff)) \
    X4(SURE, lop3_32,  "lop3.b32", U32, U32, U32, U32, SameU32, BLEND(a, look_up(d, 4, b, c), look_up(d, 0, b, c))) \
    X3(SURE, prmt_same, "prmt.b32", U32, U32, U32, SameU32, permute(a, b, c)) \
    X3(SURE, prmt_32,  "prmt.b32", U32, U32, U32, U32, permute(a, b, c)) \
    X1(SURE, popc_32,  "popc.b32", U32, U32, count_bits(a)) \
    X1(SURE, popc_64,  "popc.b64", U32, U64, count_bits((uint32_t)a) + count_bits(a >> 32)) \
    X1(SURE, clz_32,   "clz.b32",  U32, U32, leading_zeros(a)) \
    X1(SURE, clz_64,   "clz.b64",  U32, U64, wide_leading_zeros(a)) \
    X1(SURE, bfind_32, "bfind.u32", U32, U32, 31 - leading_zeros(a)) \
    X1(SURE, bfind_64, "bfind.u64", U32, U64, 63 - wide_leading_zeros(a)) \
    X1(SURE, bfind_shift_32, "bfind.shiftamt.u32", U32, U32, leading_zeros(a) | TRUTH(a == 0)) \
    X1(SURE, bfind_shift_64, "bfind.shiftamt.u64", U32, U64, wide_leading_zeros(a) | spread_bit(wide_leading_zeros(a), 6)) \
    X1(SURE, brev_32,  "brev.b32", U32, U32, reverse(a)) \
    X1(SURE, brev_64,  "brev.b64", U64, U64, (uint64_t)reverse((uint32_t)a) << 32 | reverse(a >> 32))
// clang-format on
