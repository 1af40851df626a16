// The meanings of logic, shifts, bit fields, byte permutations and moves.
#include "exec/semantics/meaning.h"

LANEWISE(bit_and)
{
    return A & B;
}

LANEWISE(bit_or)
{
    return A | B;
}

LANEWISE(bit_xor)
{
    return A ^ B;
}

LANEWISE(bit_not)
{
    return narrow(form, ~A);
}

LANEWISE(is_zero)
{
    return narrow(form, A) == 0;
}

LANEWISE(truth_table)
{
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if (D >> row & 1)
            result |= (row & 4 ? A : ~A) & (row & 2 ? B : ~B) & (row & 1 ? C : ~C);
    return (uint32_t)result;
}

static bool truth_table_and_test(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    truth_table(call);
    EACH_ACTIVE_LANE (lane, call->mask)
        call->results[1][lane] = semantic_combine(
            &form->types[0], form->operation, call->results[0][lane] != 0, call->sources[4][lane]);
    return true;
}

LANEWISE(shift_left)
{
    return (uint32_t)B < 64 ? A << (uint32_t)B : 0;
}

LANEWISE(shift_right)
{
    uint32_t count = B;
    if (form->types[0].is_signed)
        return (uint64_t)((int64_t)narrow(form, A) >> MIN(count, 63));
    return count < 64 ? narrow(form, A) >> count : 0;
}

static unsigned clamp_or_wrap(const MeaningForm *form, uint32_t count)
{
    return form->has[PTX_MOD_CLAMP] ? MIN(count, 32) : count % 32;
}

LANEWISE(funnel_shift)
{
    uint64_t both = B << 32 | (uint32_t)A;
    unsigned count = clamp_or_wrap(form, C);
    return form->has[PTX_MOD_L] ? both << count >> 32 : both >> count;
}

static unsigned significant_bits(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

LANEWISE(count_ones)
{
    return __builtin_popcountll(narrow(form, A));
}

LANEWISE(count_leading_zeros)
{
    return form->types[0].bits - significant_bits(narrow(form, A));
}

LANEWISE(find_highest)
{
    uint64_t value = narrow(form, A);
    unsigned length = significant_bits(element_less(&form->types[0], value, 0) ? ~value : value);
    return length && form->has[PTX_MOD_SHIFTAMT] ? form->types[0].bits - length : length - 1;
}

LANEWISE(find_nth)
{
    int32_t offset = (int32_t)C;
    uint32_t position = B, wanted = offset < 0 ? -(uint32_t)offset : (uint32_t)offset;
    if (offset == 0)
        return position < 32 && (A >> position & 1) ? position : UINT32_MAX;
    for (; position < 32; position += offset < 0 ? UINT32_MAX : 1)
        if ((A >> position & 1) && --wanted == 0)
            return position;
    return UINT32_MAX;
}

LANEWISE(reverse)
{
    uint64_t value = __builtin_bswap64(A);
    value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
    value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
    value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
    return value >> (64 - form->types[0].bits);
}

LANEWISE(extract_field)
{
    const Element *type = &form->types[0];
    unsigned start = B & 0xff, length = C & 0xff;
    if (length == 0 || (start >= type->bits && !type->is_signed))
        return 0;
    start = MIN(start, type->bits - 1);
    return extend(A >> start, MIN(length, type->bits - start), type->is_signed);
}

LANEWISE(insert_field)
{
    unsigned start = C & 0xff;
    if (start >= 64)
        return B;
    uint64_t field = low_mask(D & 0xff) << start;
    return (B & ~field) | (A << start & field);
}

LANEWISE(extend_low_bits)
{
    unsigned count = clamp_or_wrap(form, B);
    return count ? extend(A, count, form->types[0].is_signed) : 0;
}

LANEWISE(field_mask)
{
    return low_mask(clamp_or_wrap(form, B)) << clamp_or_wrap(form, A);
}

// Each of prmt's named modes stands for four fixed selectors, of which the last source picks one.
static bool prepare_permute(Arena *arena, const PtxInstruction *instruction, MeaningForm *form)
{
    static const struct {
        PtxModifier mode;
        uint16_t selectors[4];
    } modes[] = {
        {PTX_MOD_F4E, {0x3210, 0x4321, 0x5432, 0x6543}},
        {PTX_MOD_B4E, {0x5670, 0x6701, 0x7012, 0x0123}},
        {PTX_MOD_RC8, {0x0000, 0x1111, 0x2222, 0x3333}},
        {PTX_MOD_ECL, {0x3210, 0x3211, 0x3222, 0x3333}},
        {PTX_MOD_ECR, {0x0000, 0x1110, 0x2210, 0x3210}},
        {PTX_MOD_RC16, {0x1010, 0x3232, 0x1010, 0x3232}},
    };
    (void)arena;
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (ptx_has(instruction, modes[i].mode))
            form->detail = modes[i].selectors;
    return true;
}

LANEWISE(permute)
{
    const uint16_t *selectors = form->detail;
    uint64_t bytes = B << 32 | (uint32_t)A, selector = selectors ? selectors[C % 4] : C, result = 0;
    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = bytes >> (8 * (selector & 7)) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << (8 * i);
    }
    return result;
}

// mov may pack or unpack: its sources divide the bits evenly, and so do its results.
static bool move(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    unsigned bits = form->types[0].bits * form->types[0].parts * call->instruction->vector;
    unsigned source_bits = bits / form->source_count, result_bits = bits / form->result_count;
    EACH_ACTIVE_LANE (lane, call->mask) {
        unsigned __int128 whole = 0;
        for (unsigned i = 0; i < form->source_count; i++)
            whole |= (unsigned __int128)(call->sources[i][lane] & low_mask(source_bits))
                     << (i * source_bits);
        for (unsigned i = 0; i < form->result_count; i++)
            call->results[i][lane] = (uint64_t)(whole >> (i * result_bits)) & low_mask(result_bits);
    }
    return true;
}

static bool prepare_move(Arena *arena, const PtxInstruction *instruction, MeaningForm *form)
{
    (void)arena;
    return form->types[0].bits * form->types[0].parts * instruction->vector <= 128;
}

// A cache policy changes no result, so any value will do.
static bool make_policy(SemanticCall *call)
{
    memset(call->results[0], 0, sizeof(LaneRow));
    return true;
}

#define LOGICAL (TYPE(PRED) | UNTYPED)
#define LONG_UNTYPED (TYPE(B32) | TYPE(B64))
#define PIECES (EXACTLY(1) | EXACTLY(2) | EXACTLY(4))

const Meaning semantic_bitwise[] = {
    {MEANING(AND, LOGICAL, 2, bit_and)},
    {MEANING(OR, LOGICAL, 2, bit_or)},
    {MEANING(XOR, LOGICAL, 2, bit_xor)},
    {MEANING(NOT, LOGICAL, 1, bit_not)},
    {MEANING(CNOT, UNTYPED, 1, is_zero)},
    {MEANING(LOP3, TYPE(B32), 4, truth_table)},
    {PTX_OP_LOP3, TYPE(B32), EXACTLY(2), EXACTLY(5), truth_table_and_test},
    {MEANING(SHL, UNTYPED, 2, shift_left)},
    {MEANING(SHR, UNTYPED | INTEGERS, 2, shift_right)},
    {MEANING(SHF, TYPE(B32), 3, funnel_shift)},
    {MEANING(POPC, LONG_UNTYPED, 1, count_ones)},
    {MEANING(CLZ, LONG_UNTYPED, 1, count_leading_zeros)},
    {MEANING(BFIND, LONG_INTEGERS, 1, find_highest)},
    {MEANING(FNS, TYPE(B32), 3, find_nth)},
    {MEANING(BREV, LONG_UNTYPED, 1, reverse)},
    {MEANING(BFE, LONG_INTEGERS, 3, extract_field)},
    {MEANING(BFI, LONG_UNTYPED, 4, insert_field)},
    {MEANING(SZEXT, WORDS, 2, extend_low_bits)},
    {MEANING(BMSK, TYPE(B32), 2, field_mask)},
    {MEANING(PRMT, TYPE(B32), 3, permute), .prepare = prepare_permute},
    {PTX_OP_MOV, ~TYPE(NONE), PIECES, PIECES, move, .prepare = prepare_move},
    {PTX_OP_CREATEPOLICY, TYPE(B64), EXACTLY(1), ANY_COUNT, make_policy},
    {0},
};
