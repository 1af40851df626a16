// cvt: between integers and floats of every width, singly or in pairs.
#include "exec/semantics/meaning.h"

#include <math.h>

static uint64_t largest_integer(const Element *type)
{
    return low_mask(type->bits - type->is_signed);
}

LANEWISE(integer_to_integer)
{
    const Element *to = &form->types[0], *from = &form->types[1];
    uint64_t value = element_part(from, A, 0);
    if (!form->has[PTX_MOD_SAT])
        return narrow(form, value);
    if (element_less(from, value, 0))
        return to->is_signed ? MAX(value, ~largest_integer(to)) : 0;
    return MIN(value, largest_integer(to));
}

LANEWISE(pack_integers)
{
    const Element *to = &form->types[0];
    uint64_t result = form->source_count == 3 ? C : 0;
    for (unsigned i = 0; i < 2; i++) {
        int64_t value = saturate((int32_t)sources[i][lane], to->bits, to->is_signed);
        result = result << to->bits | ((uint64_t)value & low_mask(to->bits));
    }
    return result;
}

LANEWISE(integer_to_float)
{
    const Element *from = &form->types[1];
    uint64_t value = element_part(from, A, 0);
    bool negative = element_less(from, value, 0);
    if (form->has[PTX_MOD_SAT])
        return format_encode(form->types[0].format, value && !negative, ROUND_NEAREST);
    return format_round(form->types[0].format, negative, negative ? -value : value, 0,
                        form->rounding);
}

static double round_to_integer(double value, Rounding rounding)
{
    switch (rounding) {
    case ROUND_ZERO: return trunc(value);
    case ROUND_DOWN: return floor(value);
    case ROUND_UP: return ceil(value);
    default: return nearbyint(value);
    }
}

// .ftz applies to single precision only.
static inline uint64_t flush_single(const Form *form, const Element *type, uint64_t bits)
{
    return form->has[PTX_MOD_FTZ] && type->type == PTX_F32 ? format_flush(type->format, bits)
                                                           : bits;
}

LANEWISE(float_to_integer)
{
    const Element *to = &form->types[0], *from = &form->types[1];
    double value = format_decode(from->format, flush_single(form, from, A));
    if (isnan(value))
        return from->bits == 64 || to->bits == 64 ? narrow(form, UINT64_C(1) << (to->bits - 1)) : 0;
    value = round_to_integer(value, form->rounding);
    uint64_t most = largest_integer(to);
    if (value >= (double)most)
        return most;
    if (value >= 0)
        return (uint64_t)value;
    return !to->is_signed ? 0 : -value > (double)most ? ~most : (uint64_t)(int64_t)value;
}

// Between single and double precision a NaN keeps its sign and payload, as it does on the host.
static uint64_t convert_nan(const Form *form, double nan)
{
    const Element *to = &form->types[0], *from = &form->types[1];
    if (to->type == PTX_F64)
        return double_bits(nan) | UINT64_C(1) << 51;
    if (to->type == PTX_F32 && from->type == PTX_F64)
        return float_bits((float)nan);
    return to->format->nan;
}

static inline uint64_t convert_float(const Form *form, uint64_t bits)
{
    const Element *to = &form->types[0], *from = &form->types[1];
    double value = format_decode(from->format, flush_single(form, from, bits));
    if (form->has[PTX_MOD_RNI] || form->has[PTX_MOD_RZI] || form->has[PTX_MOD_RMI] ||
        form->has[PTX_MOD_RPI])
        value = round_to_integer(value, form->rounding);
    value = form_limit(form, value);
    if (isnan(value))
        return convert_nan(form, value);
    bits = flush_single(form, to, format_encode(to->format, value, form->rounding));
    if (form->has[PTX_MOD_SATFINITE] && format_magnitude(to->format, bits) > to->format->largest)
        return bits - 1;
    return bits;
}

// A pair comes from a pair, or from two sources, the high part first.
static inline uint64_t source_part(LANE_PARAMETERS, unsigned part)
{
    return form->source_count == 2 ? sources[1 - part][lane] : A >> (part * form->types[1].bits);
}

LANEWISE(float_to_float)
{
    uint64_t result = 0;
    for (unsigned part = 0; part < form->types[0].parts; part++)
        result |= convert_float(form, source_part(form, sources, lane, part))
                  << (part * form->types[0].bits);
    return result;
}

LANEWISE(float_to_tf32)
{
    return convert_float(form, A) << 13;
}

// A scale is a float's exponent alone, rounded towards zero or up.
LANEWISE(float_to_scales)
{
    const Format *format = form->types[1].format;
    uint64_t result = 0;
    for (unsigned part = 0; part < 2; part++) {
        uint64_t magnitude = format_magnitude(format, source_part(form, sources, lane, part));
        uint64_t unit = UINT64_C(1) << format->fraction_bits;
        bool rounds_up = form->rounding == ROUND_UP && magnitude > unit / 2;
        uint64_t scale = rounds_up ? divide_up(magnitude, unit) : magnitude / unit;
        bool saturates = form->has[PTX_MOD_SATFINITE] && !format_is_nan(format, magnitude);
        result |= MIN(scale, saturates ? 0xfeU : 0xffU) << (8 * part);
    }
    return result;
}

LANEWISE(scales_to_bfloat)
{
    uint64_t result = 0;
    for (unsigned part = 0; part < 2; part++) {
        uint64_t scale = A >> (8 * part) & 0xff;
        result |= (scale == 0xff ? HALF_NAN : scale ? scale << 7 : 0x40) << (16 * part);
    }
    return result;
}

#define ALL_INTEGERS (TYPE(U8) | TYPE(S8) | INTEGERS)
#define PACKABLE \
    (TYPE(U2) | TYPE(S2) | TYPE(U4) | TYPE(S4) | TYPE(U8) | TYPE(S8) | TYPE(U16) | TYPE(S16))
#define SINGLE_FLOATS (HALVES | FULL_FLOATS)
#define PAIRS \
    (HALF_PAIRS | TYPE(E4M3X2) | TYPE(E5M2X2) | TYPE(E2M1X2) | TYPE(E2M3X2) | TYPE(E3M2X2))

const Meaning semantic_conversions[] = {
    {PTX_OP_CVT, PACKABLE, EXACTLY(1), BETWEEN(2, 3), pack_integers, PTX_MOD_PACK, TYPE(S32)},
    {MEANING(CVT, ALL_INTEGERS, 1, integer_to_integer), .second_types = ALL_INTEGERS},
    {MEANING(CVT, SINGLE_FLOATS, 1, integer_to_float), .second_types = ALL_INTEGERS},
    {MEANING(CVT, ALL_INTEGERS, 1, float_to_integer), .second_types = SINGLE_FLOATS},
    {MEANING(CVT, SINGLE_FLOATS, 1, float_to_float), .second_types = SINGLE_FLOATS},
    {MEANING(CVT, PAIRS, 2, float_to_float), .second_types = TYPE(F32)},
    {MEANING(CVT, PAIRS, 1, float_to_float), .second_types = PAIRS},
    {MEANING(CVT, TYPE(TF32), 1, float_to_tf32), .second_types = TYPE(F32)},
    {MEANING(CVT, TYPE(UE8M0X2), 2, float_to_scales), .second_types = TYPE(F32)},
    {MEANING(CVT, TYPE(UE8M0X2), 1, float_to_scales), .second_types = TYPE(BF16X2)},
    {MEANING(CVT, TYPE(BF16X2), 1, scales_to_bfloat), .second_types = TYPE(UE8M0X2)},
    {0},
};
