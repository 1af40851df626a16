// The meanings of integer arithmetic. Sources are extended to 64 bits, and the executor cuts the
// result to size.
#include "exec/semantics/meaning.h"

uint64_t semantic_combine(const Element *element, PtxModifier operation, uint64_t a, uint64_t b)
{
    switch (operation) {
    case PTX_MOD_AND: return a & b;
    case PTX_MOD_OR: return a | b;
    case PTX_MOD_XOR: return a ^ b;
    case PTX_MOD_ADD: return a + b;
    case PTX_MOD_INC: return a >= b ? 0 : a + 1;
    case PTX_MOD_DEC: return a == 0 || a > b ? b : a - 1;
    case PTX_MOD_MIN: return element_less(element, a, b) ? a : b;
    case PTX_MOD_MAX: return element_less(element, a, b) ? b : a;
    default: return b;
    }
}

static uint64_t saturate_if_asked(const MeaningForm *form, uint64_t value)
{
    return form->has[PTX_MOD_SAT] ? (uint64_t)saturate((int64_t)value, 32, true) : value;
}

LANEWISE(add)
{
    return saturate_if_asked(form, narrow(form, A) + narrow(form, B));
}

LANEWISE(subtract)
{
    return saturate_if_asked(form, narrow(form, A) - narrow(form, B));
}

// min, max, and add on pairs.
LANEWISE(combine_parts)
{
    const Element *type = &form->types[0];
    PtxModifier operation = form->opcode == PTX_OP_MIN   ? PTX_MOD_MIN
                            : form->opcode == PTX_OP_MAX ? PTX_MOD_MAX
                                                         : PTX_MOD_ADD;
    uint64_t result = 0;
    for (unsigned part = 0; part < type->parts; part++) {
        uint64_t value = semantic_combine(type, operation, element_part(type, A, part),
                                          element_part(type, B, part));
        if (!form->has[PTX_MOD_RELU] || (int64_t)value > 0)
            result |= (value & low_mask(type->bits)) << (part * type->bits);
    }
    return result;
}

// The .lo, .hi or .wide part of a product.
static inline uint64_t product(const MeaningForm *form, uint64_t a, uint64_t b)
{
    const Element *type = &form->types[0];
    bool is_short = form->opcode == PTX_OP_MUL24 || form->opcode == PTX_OP_MAD24;
    a = extend(a, is_short ? 24 : type->bits, type->is_signed);
    b = extend(b, is_short ? 24 : type->bits, type->is_signed);
    if (!form->has[PTX_MOD_HI])
        return a * b;
    if (type->bits < 64)
        return narrow(form, a * b >> (is_short ? 16 : type->bits));
    if (type->is_signed)
        return (uint64_t)((__int128)(int64_t)a * (int64_t)b >> 64);
    return (uint64_t)((unsigned __int128)a * b >> 64);
}

LANEWISE(multiply)
{
    return product(form, A, B);
}

LANEWISE(multiply_add)
{
    return saturate_if_asked(form,
                             product(form, A, B) + (form->has[PTX_MOD_WIDE] ? C : narrow(form, C)));
}

// The flag is the adder's carry, so after a subtraction it is set when nothing was borrowed.
static bool add_with_carry(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    const LaneRow *sources = call->sources;
    bool subtracts = form->opcode == PTX_OP_SUB || form->opcode == PTX_OP_SUBC;
    bool reads_flag = ptx_opcodes[form->opcode].class == PTX_CLASS_CARRY;
    uint64_t mask = low_mask(form->types[0].bits);
    EACH_ACTIVE_LANE (lane, call->mask) {
        uint64_t left = form->source_count == 3 ? product(form, A, B) : A;
        uint64_t right = form->source_count == 3 ? C : subtracts ? ~B : B;
        unsigned __int128 sum = (unsigned __int128)(left & mask) + (right & mask) +
                                (reads_flag ? *call->carry >> lane & 1 : subtracts);
        call->results[0][lane] = (uint64_t)sum;
        if (form->has[PTX_MOD_CC])
            *call->carry = (*call->carry & ~(1U << lane)) | (LaneMask)(sum > mask) << lane;
    }
    return true;
}

// Division by zero gives all ones on the hardware, for the remainder too.
LANEWISE(divide)
{
    uint64_t a = narrow(form, A), b = narrow(form, B);
    bool wants_remainder = form->opcode == PTX_OP_REM;
    if (b == 0)
        return UINT64_MAX;
    if (!form->types[0].is_signed)
        return wants_remainder ? a % b : a / b;
    if (b == UINT64_MAX)
        return wants_remainder ? 0 : -a;
    return (uint64_t)(wants_remainder ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b);
}

LANEWISE(absolute)
{
    return (int64_t)narrow(form, A) < 0 ? -A : A;
}

LANEWISE(negate)
{
    return -A;
}

LANEWISE(add_distance)
{
    uint64_t a = narrow(form, A), b = narrow(form, B);
    return C + (element_less(&form->types[0], a, b) ? b - a : a - b);
}

LANEWISE(dot_product)
{
    unsigned count = form->opcode == PTX_OP_DP4A ? 4 : 2, bits = 32 / count;
    uint64_t sum = C, bytes = form->has[PTX_MOD_HI] ? B >> 16 : B;
    for (unsigned i = 0; i < count; i++)
        sum += extend(A >> (i * bits), bits, form->types[0].is_signed) *
               extend(bytes >> (i * 8), 8, form->types[1].is_signed);
    return sum;
}

#define INTEGER_PAIRS (TYPE(U16X2) | TYPE(S16X2))

const Meaning semantic_integers[] = {
    {MEANING(ADD, LONG_INTEGERS, 2, add_with_carry), PTX_MOD_CC},
    {MEANING(SUB, LONG_INTEGERS, 2, add_with_carry), PTX_MOD_CC},
    {MEANING(MAD, LONG_INTEGERS, 3, add_with_carry), PTX_MOD_CC},
    {MEANING(ADDC, LONG_INTEGERS, 2, add_with_carry)},
    {MEANING(SUBC, LONG_INTEGERS, 2, add_with_carry)},
    {MEANING(MADC, LONG_INTEGERS, 3, add_with_carry)},
    {MEANING(ADD, INTEGERS, 2, add)},
    {MEANING(ADD, INTEGER_PAIRS, 2, combine_parts)},
    {MEANING(SUB, INTEGERS, 2, subtract)},
    {MEANING(MIN, INTEGERS | INTEGER_PAIRS, 2, combine_parts)},
    {MEANING(MAX, INTEGERS | INTEGER_PAIRS, 2, combine_parts)},
    {MEANING(MUL, INTEGERS, 2, multiply)},
    {MEANING(MUL24, WORDS, 2, multiply)},
    {MEANING(MAD, INTEGERS, 3, multiply_add)},
    {MEANING(MAD24, WORDS, 3, multiply_add)},
    {MEANING(DIV, INTEGERS, 2, divide)},
    {MEANING(REM, INTEGERS, 2, divide)},
    {MEANING(ABS, INTEGERS, 1, absolute)},
    {MEANING(NEG, INTEGERS, 1, negate)},
    {MEANING(SAD, INTEGERS, 3, add_distance)},
    {MEANING(DP4A, WORDS, 3, dot_product), .second_types = WORDS},
    {MEANING(DP2A, WORDS, 3, dot_product), .second_types = WORDS},
    {0},
};
