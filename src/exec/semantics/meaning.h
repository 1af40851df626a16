// How the files of this folder describe instructions. Each has a table of meanings for one family.
// choose.c finds the first row that fits an instruction, and decodes its types and modifiers into a
// MeaningForm, so that nothing is looked up while it runs.
#pragma once

#include "exec/semantics.h"
#include "exec/semantics/formats.h"
#include "support/bits.h"

// One of an instruction's types. A packed one, such as .f16x2, has two parts.
typedef struct Element {
    PtxType type;
    unsigned bits, parts; // bits of one part
    bool is_signed;
    const FloatFormat *format; // null for an integer
} Element;

// An instruction's types and modifiers, decoded.
typedef struct MeaningForm {
    PtxOpcode opcode;
    Element types[4];
    unsigned result_count, source_count; // not counting a cache policy
    Rounding rounding;
    PtxModifier comparison; // .eq and the like
    PtxModifier operation;  // .add, .and and the like
    bool has[PTX_MODIFIER_COUNT];
    const void *detail; // what the meaning's `prepare` worked out
} MeaningForm;

typedef uint64_t TypeSet;
#define TYPE(name) (UINT64_C(1) << PTX_##name)
#define ANY_TYPE UINT64_MAX
#define UNTYPED (TYPE(B16) | TYPE(B32) | TYPE(B64))
#define WORDS (TYPE(U32) | TYPE(S32))
#define LONG_INTEGERS (WORDS | TYPE(U64) | TYPE(S64))
#define INTEGERS (TYPE(U16) | TYPE(S16) | LONG_INTEGERS)
#define HALVES (TYPE(F16) | TYPE(BF16))
#define HALF_PAIRS (TYPE(F16X2) | TYPE(BF16X2))
#define FULL_FLOATS (TYPE(F32) | TYPE(F64))
#define FLOATS (HALVES | HALF_PAIRS | FULL_FLOATS | TYPE(F32X2))
#define SCALARS (UNTYPED | INTEGERS | HALVES | FULL_FLOATS)

// The numbers of operands that a meaning accepts. Large ones are left to `prepare`.
#define BETWEEN(least, most) ((2U << (most)) - (1U << (least)))
#define EXACTLY(count) (1U << (count))
#define ANY_COUNT UINT32_MAX

// A row of a family's table: the instructions that it fits, and what they do.
typedef struct Meaning {
    PtxOpcode opcode;
    TypeSet types; // the first type written
    uint32_t results, sources;
    bool (*run)(SemanticCall *call); // null ends a table
    PtxModifier needs;               // a modifier that the instruction must have, if any
    TypeSet second_types;            // empty if only one type is written
    // Optional: further checks, and anything worth working out once. False if it does not fit.
    bool (*prepare)(Arena *arena, const PtxInstruction *instruction, MeaningForm *form);
} Meaning;

// The start of a row for an instruction with one result.
#define MEANING(opcode, types, sources, run) \
    PTX_OP_##opcode, types, EXACTLY(1), EXACTLY(sources), run

extern const Meaning semantic_integers[], semantic_bitwise[], semantic_comparisons[],
    semantic_floats[], semantic_conversions[], semantic_video[], semantic_warp[],
    semantic_atomics[], semantic_asynchronous[], semantic_fragments[], semantic_matrices[],
    semantic_textures[];

// Defines a meaning by the result of one lane, whose sources are A, B, C and D.
#define LANE_PARAMETERS \
    const MeaningForm *form __attribute__((unused)), const LaneRow *sources, unsigned lane
#define LANEWISE(name)                                              \
    static inline uint64_t name##_lane(LANE_PARAMETERS);            \
    static bool name(SemanticCall *call)                            \
    {                                                               \
        const MeaningForm *restrict form = call->form;              \
        uint64_t *restrict results = call->results[0];              \
        EACH_ACTIVE_LANE (lane, call->mask)                         \
            results[lane] = name##_lane(form, call->sources, lane); \
        return true;                                                \
    }                                                               \
    static inline uint64_t name##_lane(LANE_PARAMETERS)
#define A (sources[0][lane])
#define B (sources[1][lane])
#define C (sources[2][lane])
#define D (sources[3][lane])

// The low `bits` of a value, from 1 to 64, extended to 64.
static inline uint64_t extend(uint64_t value, unsigned bits, bool is_signed)
{
    unsigned spare = 64 - bits;
    return is_signed ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

static inline uint64_t element_part(const Element *element, uint64_t value, unsigned part)
{
    return extend(value >> (part * element->bits), element->bits, element->is_signed);
}

// A source as an integer of the instruction's first type.
static inline uint64_t narrow(const MeaningForm *form, uint64_t value)
{
    return element_part(&form->types[0], value, 0);
}

// Both values must be extended already.
static inline bool element_less(const Element *element, uint64_t a, uint64_t b)
{
    return element->is_signed ? (int64_t)a < (int64_t)b : a < b;
}

// The nearest value that an integer of up to 32 bits can hold.
static inline int64_t saturate(int64_t value, unsigned bits, bool is_signed)
{
    int64_t most = (int64_t)low_mask(bits - is_signed), least = is_signed ? -most - 1 : 0;
    return MIN(MAX(value, least), most);
}

// What .sat and .relu make of a float result.
static inline double form_limit(const MeaningForm *form, double value)
{
    if (form->has[PTX_MOD_SAT])
        return value > 0 ? MIN(value, 1) : 0;
    return form->has[PTX_MOD_RELU] && value <= 0 ? 0 : value;
}

static inline Element semantic_element(PtxType type)
{
    const TypeSet pairs = HALF_PAIRS | TYPE(U16X2) | TYPE(S16X2) | TYPE(F32X2) | TYPE(E4M3X2) |
                          TYPE(E5M2X2) | TYPE(E2M1X2) | TYPE(E2M3X2) | TYPE(E3M2X2) | TYPE(UE8M0X2);
    unsigned parts = pairs >> type & 1 ? 2 : 1;
    return (Element){type, ptx_types[type].bits / parts, parts,
                     ptx_types[type].kind == PTX_KIND_SIGNED, format_of(type)};
}

// Defined in integer.c: an operation of an atomic or a reduction on two extended integers.
uint64_t semantic_combine(const Element *element, PtxModifier operation, uint64_t a, uint64_t b);
// Defined in floating.c: min or max of two floats' bits. A NaN loses to a number.
uint64_t semantic_extreme(const FloatFormat *format, bool larger, uint64_t a, uint64_t b);
// Defined in compare.c: whether a comparison holds, given how its operands are ordered.
bool semantic_holds(PtxModifier comparison, bool less, bool equal, bool unordered);
// Defined in atomic.c: applies the form's operation to a word of memory, and gives its old value.
uint64_t semantic_update(const MeaningForm *form, void *word, uint64_t operand,
                         uint64_t replacement, bool in_global);
