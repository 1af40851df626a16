// The meanings of comparisons, of testp, and of selp and slct.
#include "exec/semantics/compare.h"

#include "exec/semantics/meaning.h"

#include <math.h>

bool semantic_holds(PtxModifier comparison, bool less, bool equal, bool unordered)
{
    return comparison_outcomes(comparison) >> (less + 2 * equal + 3 * unordered) & 1;
}

static inline double read_float(const MeaningForm *form, const Element *type, uint64_t bits)
{
    bool flushes = form->has[PTX_MOD_FTZ] && type->type != PTX_F64;
    return format_decode(type->format, flushes ? format_flush(type->format, bits) : bits);
}

static inline bool compare_part(const MeaningForm *form, const Element *type, uint64_t a,
                                uint64_t b, unsigned part)
{
    a = element_part(type, a, part);
    b = element_part(type, b, part);
    if (!type->format)
        return semantic_holds(form->comparison, element_less(type, a, b), a == b, false);
    double x = read_float(form, type, a), y = read_float(form, type, b);
    return semantic_holds(form->comparison, x < y, x == y, isunordered(x, y));
}

static inline bool with_predicate(LANE_PARAMETERS, bool outcome)
{
    return form->source_count < 3 ? outcome
                                  : semantic_combine(form->types, form->operation, outcome, C);
}

// setp's second result compares the high halves of a pair, or else is the opposite of the first.
static bool set_predicates(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    const Element *type = &form->types[0];
    const LaneRow *sources = call->sources;
    EACH_ACTIVE_LANE (lane, call->mask) {
        bool first = compare_part(form, type, A, B, 0);
        call->results[0][lane] = with_predicate(form, sources, lane, first);
        if (form->result_count == 2)
            call->results[1][lane] = with_predicate(
                form, sources, lane, type->parts == 2 ? compare_part(form, type, A, B, 1) : !first);
    }
    return true;
}

LANEWISE(set_number)
{
    const Element *to = &form->types[0], *from = &form->types[1];
    unsigned bits = to->bits * to->parts / from->parts;
    uint64_t truth = to->format ? (uint64_t)format_bias(to->format) << to->format->fraction_bits
                                : low_mask(bits);
    uint64_t result = 0;
    for (unsigned part = 0; part < from->parts; part++)
        if (with_predicate(form, sources, lane, compare_part(form, from, A, B, part)))
            result |= truth << (part * bits);
    return result;
}

static bool prepare_comparison(Arena *arena, const PtxInstruction *instruction, MeaningForm *form)
{
    (void)arena, (void)instruction;
    return form->comparison && !form->operation == (form->source_count == 2);
}

LANEWISE(select_by_predicate)
{
    return C ? A : B;
}

LANEWISE(select_by_sign)
{
    const Element *type = &form->types[1];
    return (type->format ? read_float(form, type, C) >= 0 : (int32_t)C >= 0) ? A : B;
}

// To testp, zero counts as normal.
LANEWISE(classify)
{
    const FloatFormat *format = form->types[0].format;
    uint64_t magnitude = format_magnitude(format, A);
    bool subnormal = magnitude && !(magnitude >> format->fraction_bits);
    switch (form->comparison) {
    case PTX_MOD_FINITE: return magnitude <= format->largest;
    case PTX_MOD_INFINITE: return magnitude == format->largest + 1;
    case PTX_MOD_NUMBER: return !format_is_nan(format, A);
    case PTX_MOD_NOTANUMBER: return format_is_nan(format, A);
    case PTX_MOD_NORMAL: return magnitude <= format->largest && !subnormal;
    default: return subnormal;
    }
}

#define COMPARABLE (SCALARS | HALF_PAIRS)

const Meaning semantic_comparisons[] = {
    {PTX_OP_SETP, COMPARABLE, BETWEEN(1, 2), BETWEEN(2, 3), set_predicates,
     .prepare = prepare_comparison},
    {PTX_OP_SET, COMPARABLE, EXACTLY(1), BETWEEN(2, 3), set_number, .second_types = COMPARABLE,
     .prepare = prepare_comparison},
    {MEANING(SELP, SCALARS, 3, select_by_predicate)},
    {MEANING(SLCT, SCALARS, 3, select_by_sign), .second_types = TYPE(S32) | TYPE(F32)},
    {MEANING(TESTP, FULL_FLOATS, 1, classify)},
    {0},
};
