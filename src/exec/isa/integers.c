// Vector forms of integer, bit, predicate and move instructions.
#include "exec/isa/lanes.h"

#include "support/bits.h"

INLINE uint32_t shift_left(uint32_t value, uint32_t count)
{
    return value << (count & 31) & TRUTH(count < 32);
}

INLINE uint32_t shift_right(uint32_t value, uint32_t count)
{
    return value >> (count & 31) & TRUTH(count < 32);
}

INLINE uint64_t unless_past(uint64_t shifted, uint64_t count)
{
    return shifted & -(uint64_t)(count < 64);
}

// Doubles hold any 32-bit quotient exactly enough to truncate, and their division is vectorised.
// The divisor is made safe for lanes that are inactive or left to the plain path.
INLINE int32_t quotient(int32_t a, int32_t b)
{
    int32_t unsafe = (b == 0) | ((b == -1) & (a == INT32_MIN));
    return (int32_t)((double)a / (double)(b ^ ((b ^ 1) & -unsafe)));
}

INLINE uint32_t count_bits(uint32_t value)
{
    value -= value >> 1 & 0x55555555;
    value = (value & 0x33333333) + (value >> 2 & 0x33333333);
    return ((value + (value >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

INLINE uint32_t pick_byte(uint32_t low, uint32_t high, uint32_t selectors, unsigned place)
{
    uint32_t selector = selectors >> 4 * place;
    uint32_t byte =
        (low ^ ((low ^ high) & TRUTH(selector & 4 ? 1 : 0))) >> 8 * (selector & 3) & 0xff;
    return (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * place;
}

// clang-format off
#define ALL16(name) name ".b16 " name ".u16 " name ".s16 "
#define ALL32(name) name ".b32 " name ".u32 " name ".s32 "
#define ALL64(name) name ".b64 " name ".u64 " name ".s64 "
#define HALF(value) ((uint32_t)(value) & 0xffff)
#define WIDE(value) ((uint64_t)(int64_t)(value))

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

#define FORMS(X1, X2, X3) \
    SIGNLESS(X1, X2, X3, 16, U16, ALL16, HALF) \
    SIGNLESS(X1, X2, X3, 32, U32, ALL32, ) \
    SIGNLESS(X1, X2, X3, 64, U64, ALL64, ) \
    ORDERINGS(X2, u16, U16) ORDERINGS(X2, s16, S16) ORDERINGS(X2, u32, U32) \
    ORDERINGS(X2, s32, S32) ORDERINGS(X2, u64, U64) ORDERINGS(X2, s64, S64) \
    EXTREMES(X2, u16, U16, U16, HALF) EXTREMES(X2, s16, U16, S16, HALF) EXTREMES(X2, u32, U32, U32, ) \
    EXTREMES(X2, s32, U32, S32, ) EXTREMES(X2, u64, U64, U64, ) EXTREMES(X2, s64, U64, S64, ) \
    X1(SURE, mov_pred, "mov.pred", P, P, a) \
    X1(SURE, not_pred, "not.pred", P, P, ~a) \
    X2(SURE, and_pred, "and.pred", P, P, P, a & b) \
    X2(SURE, or_pred,  "or.pred",  P, P, P, a | b) \
    X2(SURE, xor_pred, "xor.pred", P, P, P, a ^ b) \
    X2(SURE, pack_32,  "mov.b32",  U32, U16, U16, a | (uint32_t)b << 16) \
    X2(SURE, pack_64,  "mov.b64",  U64, U32, U32, a | (uint64_t)b << 32) \
    X2(SURE, shl_16,   "shl.b16",  U16, U16, U32, HALF(shift_left(a, b))) \
    X2(SURE, shl_32,   "shl.b32",  U32, U32, U32, shift_left(a, b)) \
    X2(SURE, shl_64,   "shl.b64",  U64, U64, U32, unless_past(a << (b & UINT64_C(63)), b)) \
    X2(SURE, shr_u16,  "shr.u16 shr.b16", U16, U16, U32, shift_right(a, b)) \
    X2(SURE, shr_u32,  "shr.u32 shr.b32", U32, U32, U32, shift_right(a, b)) \
    X2(SURE, shr_u64,  "shr.u64 shr.b64", U64, U64, U32, unless_past(a >> (b & UINT64_C(63)), b)) \
    X2(SURE, shr_s16,  "shr.s16",  U16, S16, U32, HALF((int32_t)a >> MIN(b, 31))) \
    X2(SURE, shr_s32,  "shr.s32",  U32, S32, U32, a >> MIN(b, 31)) \
    X2(SURE, shr_s64,  "shr.s64",  U64, S64, U32, a >> MIN(b, 63)) \
    X3(SURE, shf_left, "shf.l.wrap.b32", U32, U32, U32, U32, b << (c & 31) | a >> 1 >> (~c & 31)) \
    X3(SURE, shf_right, "shf.r.wrap.b32", U32, U32, U32, U32, a >> (c & 31) | b << 1 << (~c & 31)) \
    X3(SURE, bfe_u32,  "bfe.u32",  U32, U32, U32, U32, shift_right(a, b & 0xff) & ~shift_left(~0U, c & 0xff)) \
    X3(SURE, prmt_32,  "prmt.b32", U32, U32, U32, U32, pick_byte(a, b, c, 0) | pick_byte(a, b, c, 1) | pick_byte(a, b, c, 2) | pick_byte(a, b, c, 3)) \
    X1(SURE, popc_32,  "popc.b32", U32, U32, count_bits(a)) \
    X1(SURE, clz_32,   "clz.b32",  U32, U32, a ? __builtin_clz(a) : 32) \
    X1(SURE, abs_s32,  "abs.s32",  U32, S32, a < 0 ? -(uint32_t)a : (uint32_t)a) \
    X2(SURE, mul_hi_u32, "mul.hi.u32", U32, U32, U32, (uint64_t)a * b >> 32) \
    X2(SURE, mul_hi_s32, "mul.hi.s32", U32, S32, S32, WIDE((int64_t)a * b) >> 32) \
    X2(SURE, mul_hi_u64, "mul.hi.u64", U64, U64, U64, (unsigned __int128)a * b >> 64) \
    X2(SURE, mul24_u32, "mul24.lo.u32", U32, U32, U32, (a & 0xffffff) * (b & 0xffffff)) \
    X2(SURE, mul24_s32, "mul24.lo.s32", U32, U32, U32, (uint32_t)((int32_t)(a << 8) >> 8) * (uint32_t)((int32_t)(b << 8) >> 8)) \
    X2(SURE, mul_wide_u16, "mul.wide.u16", U32, U16, U16, (uint32_t)a * b) \
    X2(SURE, mul_wide_s16, "mul.wide.s16", U32, S16, S16, a * b) \
    X2(SURE, mul_wide_u32, "mul.wide.u32", U64, U32, U32, (uint64_t)a * b) \
    X2(SURE, mul_wide_s32, "mul.wide.s32", U64, S32, S32, (int64_t)a * b) \
    X3(SURE, mad_wide_u32, "mad.wide.u32", U64, U32, U32, U64, (uint64_t)a * b + c) \
    X3(SURE, mad_wide_s32, "mad.wide.s32", U64, S32, S32, U64, WIDE((int64_t)a * b) + c) \
    X2(WARY, div_s32,  "div.s32",  U32, S32, S32, quotient(a, b), (b == 0) | ((b == -1) & (a == INT32_MIN))) \
    X2(WARY, rem_s32,  "rem.s32",  U32, S32, S32, (uint32_t)a - (uint32_t)quotient(a, b) * (uint32_t)b, (b == 0) | ((b == -1) & (a == INT32_MIN))) \
    X2(WARY, div_u32,  "div.u32",  U32, S32, S32, quotient(a, b), (a < 0) | (b <= 0)) \
    X2(WARY, rem_u32,  "rem.u32",  U32, S32, S32, (uint32_t)a - (uint32_t)quotient(a, b) * (uint32_t)b, (a < 0) | (b <= 0)) \
    X1(SURE, u16_of_32, "cvt.u16.u32 cvt.u16.s32", U16, U16, a) \
    X1(SURE, u16_of_64, "cvt.u16.u64", U16, U64, HALF(a)) \
    X1(SURE, s16_of_s8, "cvt.s16.s8", U16, S8, HALF(a)) \
    X1(SURE, u32_of_u8, "cvt.u32.u8", U32, U8, a) \
    X1(SURE, s32_of_s8, "cvt.s32.s8", U32, S8, a) \
    X1(SURE, u32_of_u16, "cvt.u32.u16 cvt.s32.u16", U32, U16, a) \
    X1(SURE, s32_of_s16, "cvt.s32.s16", U32, S16, a) \
    X1(SURE, u32_of_64, "cvt.u32.u64 cvt.s32.s64", U32, U64, a) \
    X1(SURE, u64_of_u16, "cvt.u64.u16", U64, U16, a) \
    X1(SURE, u64_of_u32, "cvt.u64.u32 cvt.s64.u32", U64, U32, a) \
    X1(SURE, s64_of_s32, "cvt.s64.s32 cvt.u64.s32", U64, S32, a) \
    X1(SURE, s64_of_low, "cvt.s64.s32", U64, WS32, a)
// clang-format on

FORMS(DEFINE1, DEFINE2, DEFINE3)

const VectorForm FOR_ISA(isa_integers)[] = {FORMS(LIST1, LIST2, LIST3){0}};
