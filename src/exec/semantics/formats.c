// Decodes and rounds floats of every format, in integer arithmetic, so the host's rounding mode
// makes no difference.
#include "exec/semantics/formats.h"

#include "support/bits.h"

#include <fenv.h>
#include <math.h>

static const FloatFormat e2m1 = {2, 1, false, 0x7, 0x7}, e2m3 = {2, 3, false, 0x1f, 0x1f},
                         e3m2 = {3, 2, false, 0x1f, 0x1f}, e4m3 = {4, 3, false, 0x7e, 0x7f},
                         e5m2 = {5, 2, true, 0x7b, 0x7f}, f16 = {5, 10, true, 0x7bff, HALF_NAN},
                         bf16 = {8, 7, true, 0x7f7f, HALF_NAN},
                         tf32 = {8, 10, true, 0x3fbff, 0x3ffff},
                         f32 = {8, 23, true, 0x7f7fffff, FLOAT_NAN},
                         f64 = {11, 52, true, 0x7fefffffffffffff, 0xfff8000000000000};

const FloatFormat *format_of(PtxType type)
{
    static const FloatFormat *const formats[PTX_TYPE_COUNT] = {
        [PTX_E2M1X2] = &e2m1, [PTX_E2M3X2] = &e2m3, [PTX_E3M2X2] = &e3m2, [PTX_E4M3] = &e4m3,
        [PTX_E4M3X2] = &e4m3, [PTX_E5M2] = &e5m2,   [PTX_E5M2X2] = &e5m2, [PTX_F16] = &f16,
        [PTX_F16X2] = &f16,   [PTX_BF16] = &bf16,   [PTX_BF16X2] = &bf16, [PTX_TF32] = &tf32,
        [PTX_F32] = &f32,     [PTX_F32X2] = &f32,   [PTX_F64] = &f64,
    };
    return formats[type];
}

double format_decode_narrow(const FloatFormat *format, uint64_t bits)
{
    uint64_t magnitude = format_magnitude(format, bits), unit = 1U << format->fraction_bits;
    int exponent = (int)(magnitude >> format->fraction_bits);
    int64_t significand = (int64_t)((magnitude & (unit - 1)) | (exponent ? unit : 0));
    uint64_t scale = MAX(exponent, 1) - format_bias(format) - format->fraction_bits + 1023;
    double value = (double)significand * double_of(scale << 52);
    if (magnitude > format->largest)
        value = format_is_nan(format, bits) ? NAN : INFINITY;
    return double_of(double_bits(value) | (uint64_t)((bits & format_sign(format)) != 0) << 63);
}

// Whether the magnitude goes up by one unit. `rest` is what was cut off, as a fraction of 2^64.
static bool rounds_up(Rounding rounding, bool negative, bool odd, uint64_t rest)
{
    const uint64_t half = UINT64_C(1) << 63;
    switch (rounding) {
    case ROUND_NEAREST: return rest > half - odd;
    case ROUND_AWAY: return rest >= half;
    case ROUND_DOWN: return rest && negative;
    case ROUND_UP: return rest && !negative;
    default: return false;
    }
}

uint64_t format_round(const FloatFormat *format, bool negative, uint64_t significand, int exponent,
                      Rounding rounding)
{
    uint64_t sign = negative ? format_sign(format) : 0;
    if (!significand)
        return sign;
    int zeros = __builtin_clzll(significand);
    int biased = exponent + 63 - zeros + format_bias(format);
    int cut = 63 - format->fraction_bits + MAX(1 - biased, 0);
    significand <<= zeros;
    uint64_t kept = cut < 64 ? significand >> cut : 0;
    uint64_t rest = cut <= 64 ? significand << (64 - cut) : 1;
    // The leading bit of `kept` adds one to the exponent, and so does a carry out of it.
    uint64_t bits = ((uint64_t)MAX(biased - 1, 0) << format->fraction_bits) + kept +
                    rounds_up(rounding, negative, kept & 1, rest);
    if (bits > format->largest)
        bits = format->largest +
               (format->has_infinity && rounds_up(rounding, negative, true, UINT64_MAX));
    return sign | bits;
}

uint64_t format_encode(const FloatFormat *format, double value, Rounding rounding)
{
    uint64_t bits = double_bits(value), fraction = bits & ((UINT64_C(1) << 52) - 1);
    int exponent = (int)(bits >> 52 & 0x7ff);
    bool negative = bits >> 63;
    if (format == &f64)
        return bits;
    if (isnan(value))
        return format->nan;
    if (isinf(value))
        return (negative ? format_sign(format) : 0) | (format->largest + format->has_infinity);
    return format_round(format, negative, fraction | (uint64_t)(exponent != 0) << 52,
                        MAX(exponent, 1) - 1075, rounding);
}

double format_sticky_sum(double a, double b)
{
    double sum = a + b, b_part = sum - a, lost = (a - (sum - b_part)) + (b - b_part);
    if (!isfinite(sum) || lost == 0)
        return sum;
    return double_of((double_bits(sum) - ((lost < 0) != (sum < 0))) | 1);
}

void format_set_host_rounding(Rounding rounding)
{
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
    fesetround(modes[rounding]);
}
