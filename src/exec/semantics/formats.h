// Every floating-point format, from 4 bits to 64, as a row of one table. A double holds any value
// of any of them, so conversion is decoding to a double and rounding that to the other format.
#pragma once

#include "exec/semantics/floats.h"
#include "ptx/ptx.h"

typedef enum Rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP, ROUND_AWAY } Rounding;

typedef struct FloatFormat {
    uint8_t exponent_bits, fraction_bits;
    bool has_infinity;
    uint64_t largest; // the bits of the largest finite value; an infinity follows it
    uint64_t nan;     // what a NaN becomes
} FloatFormat;

// The format of a type's elements, or null if they are not signed floats.
const FloatFormat *format_of(PtxType type);

static inline unsigned format_bits(const FloatFormat *format)
{
    return 1U + format->exponent_bits + format->fraction_bits;
}

static inline uint64_t format_sign(const FloatFormat *format)
{
    return UINT64_C(1) << (format_bits(format) - 1);
}

static inline int format_bias(const FloatFormat *format)
{
    return (1 << (format->exponent_bits - 1)) - 1;
}

// The functions below ignore any bits above the format's own.
static inline uint64_t format_magnitude(const FloatFormat *format, uint64_t bits)
{
    return bits & (format_sign(format) - 1);
}

static inline bool format_is_nan(const FloatFormat *format, uint64_t bits)
{
    return format_magnitude(format, bits) > format->largest + format->has_infinity;
}

static inline uint64_t format_flush(const FloatFormat *format, uint64_t bits)
{
    return format_magnitude(format, bits) >> format->fraction_bits ? bits
                                                                   : bits & format_sign(format);
}

double format_decode_narrow(const FloatFormat *format, uint64_t bits);

static inline double format_decode(const FloatFormat *format, uint64_t bits)
{
    return format->fraction_bits == 23   ? float_of(bits)
           : format->fraction_bits == 52 ? double_of(bits)
                                         : format_decode_narrow(format, bits);
}

// Rounds `significand * 2^exponent`. A format with no infinity saturates.
uint64_t format_round(const FloatFormat *format, bool negative, uint64_t significand, int exponent,
                      Rounding rounding);
uint64_t format_encode(const FloatFormat *format, double value, Rounding rounding);
// a + b with any lost bits kept in the lowest, so that rounding it again, to a float or
// anything narrower, gives what rounding the exact sum would.
double format_sticky_sum(double a, double b);

// Makes the host's own arithmetic round this way, until called again with ROUND_NEAREST.
void format_set_host_rounding(Rounding rounding);
