// What the vector forms of floats of every width share.
#pragma once

#include "exec/isa/lanes.h"

#include "exec/general.h"
#include "exec/semantics/approximate.h"
#include "exec/semantics/formats.h"

#include <math.h>

INLINE double double_select(bool condition, double when_true, double when_false)
{
    uint64_t mask = -(uint64_t)condition;
    return double_of((double_bits(when_true) & mask) | (double_bits(when_false) & ~mask));
}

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
INLINE float flushed(float value)
{
    return float_select(isnan(value), float_of(FLOAT_NAN), float_flush(value));
}

// A NaN loses to a number. Equal values may be zeros of either sign, and -0 is the smaller.
INLINE float smaller(float a, float b)
{
    uint32_t ordered = float_bits(a < b ? a : b) | (float_bits(a) & TRUTH(a == b));
    return float_select(isnan(b), canonical(a), float_of(ordered));
}

INLINE float larger(float a, float b)
{
    uint32_t ordered = float_bits(a > b ? a : b) & (float_bits(a) | TRUTH(a != b));
    return float_select(isnan(b), canonical(a), float_of(ordered));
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

INLINE void set_rounding(Rounding rounding)
{
#ifdef __AVX2__ // no loop calls libm, so the vector unit's mode is the only one that counts
    static const unsigned modes[] = {_MM_ROUND_NEAREST, _MM_ROUND_TOWARD_ZERO, _MM_ROUND_DOWN,
                                     _MM_ROUND_UP};
    _MM_SET_ROUNDING_MODE(modes[rounding]);
#else
    format_set_host_rounding(rounding);
#endif
}

// Runs the handler of an instruction's .rn form alone, while the host rounds as the instruction
// does.
__attribute__((noinline, unused)) static void run_directed(Team *team, const Op *op, Handler *run)
{
    PtxModifier named = op->plain->instruction->modifiers[0];
    const Op alone[] = {*op, {general_end_prologue}};
    set_rounding(named == PTX_MOD_RZ ? ROUND_ZERO : named == PTX_MOD_RM ? ROUND_DOWN : ROUND_UP);
    run(team, alone);
    set_rounding(ROUND_NEAREST);
}

// A table of rows X(the handler of the .rn form, opcode, rest of the mnemonic, signature) gives
// those forms their .rz, .rm and .rp.
#define DEFINE_DIRECTED(name, ...)    \
    static HANDLER(name##_directed)   \
    {                                 \
        run_directed(team, op, name); \
        NEXT;                         \
    }
#define LIST_DIRECTED(name, opcode, suffix, signature)                                  \
    ROW(opcode ".rz" suffix " " opcode ".rm" suffix " " opcode ".rp" suffix, signature, \
        name##_directed)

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

#define DIRECTED_ARITHMETIC(X, tag, suffix, size) \
    X(add_##tag,  "add",  suffix, size ":" size size) \
    X(sub_##tag,  "sub",  suffix, size ":" size size) \
    X(mul_##tag,  "mul",  suffix, size ":" size size) \
    X(div_##tag,  "div",  suffix, size ":" size size) \
    X(fma_##tag,  "fma",  suffix, size ":" size size size) \
    X(rcp_##tag,  "rcp",  suffix, size ":" size) \
    X(sqrt_##tag, "sqrt", suffix, size ":" size)
// clang-format on
