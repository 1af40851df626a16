// The meanings of cvt: between integers and floats of every width, singly or in pairs.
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

// .ftz applies to single precision only, and not on the way to a half.
static inline uint64_t flush_single(const MeaningForm *form, const Element *type, uint64_t bits)
{
    bool flushes =
        form->has[PTX_MOD_FTZ] && type->type == PTX_F32 && form->types[0].type != PTX_F16;
    return flushes ? format_flush(type->format, bits) : bits;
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

// To or from a double, a NaN keeps its sign and as much of its payload as fits.
static uint64_t convert_nan(const MeaningForm *form, uint64_t bits)
{
    const FloatFormat *to = form->types[0].format, *from = form->types[1].format;
    if (format_bits(to) != 64 && format_bits(from) != 64)
        return to->nan;
    if (form->has[PTX_MOD_FTZ] && form->types[1].type == PTX_F32)
        bits = FLOAT_NAN;
    uint64_t payload = bits << (64 - from->fraction_bits) | UINT64_C(1) << 63;
    return (bits & format_sign(from) ? format_sign(to) : 0) | (to->largest + 1) |
           payload >> (64 - to->fraction_bits);
}

static inline uint64_t convert_float(const MeaningForm *form, uint64_t bits)
{
    const Element *to = &form->types[0], *from = &form->types[1];
    double value = format_decode(from->format, flush_single(form, from, bits));
    if (form->has[PTX_MOD_RNI] || form->has[PTX_MOD_RZI] || form->has[PTX_MOD_RMI] ||
        form->has[PTX_MOD_RPI])
        value = round_to_integer(value, form->rounding);
    value = form_limit(form, value);
    if (isnan(value))
        return convert_nan(form, bits);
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

// With nothing to round or limit, these conversions only move the bits, those of a NaN too.
LANEWISE(widen_bits)
{
    return A << (form->types[0].bits - form->types[1].bits);
}

static bool prepare_widening(Arena *arena, const PtxInstruction *instruction, MeaningForm *form)
{
    (void)arena;
    return !instruction->modifier_count && form->types[0].bits >= form->types[1].bits &&
           form->types[0].format->exponent_bits == form->types[1].format->exponent_bits;
}

// .rna is done in integer arithmetic, which cuts a NaN's payload as if it were a number.
LANEWISE(float_to_tf32)
{
    enum { CUT = 13 };
    if (form->rounding == ROUND_AWAY && float_is_nan(float_of(A)))
        return ((A >> CUT) - form->has[PTX_MOD_SATFINITE]) << CUT;
    return convert_float(form, A) << CUT;
}

// A scale (.ue8m0) is a float's exponent alone, rounded towards zero or up.
LANEWISE(float_to_scales)
{
    const FloatFormat *format = form->types[1].format;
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
    {MEANING(CVT, FULL_FLOATS, 1, widen_bits), .second_types = SINGLE_FLOATS,
     .prepare = prepare_widening},
    {MEANING(CVT, SINGLE_FLOATS, 1, float_to_float), .second_types = SINGLE_FLOATS},
    {MEANING(CVT, PAIRS, 2, float_to_float), .second_types = TYPE(F32)},
    {MEANING(CVT, PAIRS, 1, float_to_float), .second_types = PAIRS},
    {MEANING(CVT, TYPE(TF32), 1, float_to_tf32), .second_types = TYPE(F32)},
    {MEANING(CVT, TYPE(UE8M0X2), 2, float_to_scales), .second_types = TYPE(F32)},
    {MEANING(CVT, TYPE(UE8M0X2), 1, float_to_scales), .second_types = TYPE(BF16X2)},
    {MEANING(CVT, TYPE(BF16X2), 1, scales_to_bfloat), .second_types = TYPE(UE8M0X2)},
    {0},
};
