// The meanings of floating-point arithmetic, in every precision. Operands are decoded to doubles,
// which are wide enough that rounding a sum, product, quotient or root twice does no harm. Only fma
// to nearest needs more: see format_sticky_sum.
#include "exec/semantics/approximate.h"
#include "exec/semantics/meaning.h"

#include <math.h>

typedef double Arithmetic(double a, double b, double c);

static inline uint64_t flush_if_asked(const MeaningForm *form, uint64_t bits)
{
    return form->has[PTX_MOD_FTZ] ? format_flush(form->types[0].format, bits) : bits;
}

static inline uint64_t read_part(LANE_PARAMETERS, unsigned source, unsigned part)
{
    return flush_if_asked(form, element_part(&form->types[0], sources[source][lane], part));
}

// The cast rounds as the instruction does, since `calculate` has set the host's rounding mode.
static inline uint64_t round_result(const MeaningForm *form, double value)
{
    const FloatFormat *format = form->types[0].format;
    return format_bits(format) == 32 ? float_bits(float_canonical((float)value))
                                     : format_encode(format, value, form->rounding);
}

// .ftz rounds to full precision before it looks, so a result just below the smallest normal number
// is flushed even if it would round up to that as a subnormal. Doubling it shows which it is.
static inline uint64_t encode_result(const MeaningForm *form, double value)
{
    const FloatFormat *format = form->types[0].format;
    uint64_t bits = round_result(form, form_limit(form, value));
    uint64_t smallest = UINT64_C(1) << format->fraction_bits;
    if (form->has[PTX_MOD_FTZ] && format_magnitude(format, bits) == smallest &&
        format_magnitude(format, round_result(form, 2 * value)) < 2 * smallest)
        bits--;
    return flush_if_asked(form, bits);
}

// Of several NaN doubles, a sum or product gives the second operand's, then the third's.
static double choose_nan(const MeaningForm *form, const double operands[3], double invalid)
{
    for (unsigned i = 0, first = form->opcode != PTX_OP_DIV; i < 3; i++)
        if (isnan(operands[(first + i) % 3]))
            return double_of(double_bits(operands[(first + i) % 3]) | DOUBLE_QUIET);
    return copysign(invalid, -1);
}

__attribute__((always_inline)) static inline bool calculate(SemanticCall *call, unsigned count,
                                                            Arithmetic *arithmetic)
{
    const MeaningForm *form = call->form;
    const Element *type = &form->types[0];
    if (form->rounding != ROUND_NEAREST)
        format_set_host_rounding(form->rounding);
    EACH_ACTIVE_LANE (lane, call->mask) {
        uint64_t result = 0;
        for (unsigned part = 0; part < type->parts; part++) {
            double values[3] = {0};
            for (unsigned i = 0; i < count; i++)
                values[i] =
                    format_decode(type->format, read_part(form, call->sources, lane, i, part));
            double value = arithmetic(values[0], values[1], values[2]);
            if (isnan(value))
                value = choose_nan(form, values, value);
            result |= encode_result(form, value) << (part * type->bits);
        }
        call->results[0][lane] = result;
    }
    if (form->rounding != ROUND_NEAREST)
        format_set_host_rounding(ROUND_NEAREST);
    return true;
}

#define ARITHMETIC(name, count, expression)                         \
    static inline double name##_value(double a, double b, double c) \
    {                                                               \
        (void)b, (void)c;                                           \
        return expression;                                          \
    }                                                               \
    static bool name(SemanticCall *call)                            \
    {                                                               \
        return calculate(call, count, name##_value);                \
    }

// clang-format off
ARITHMETIC(add,             2, a + b)
ARITHMETIC(subtract,        2, a - b)
ARITHMETIC(multiply,        2, a * b)
ARITHMETIC(divide,          2, a / b)
ARITHMETIC(reciprocal,      1, 1 / a)
ARITHMETIC(root,            1, sqrt(a))
ARITHMETIC(reciprocal_root, 1, 1 / sqrt(a))
ARITHMETIC(fuse,            3, fma(a, b, c))
ARITHMETIC(fuse_nearest,    3, format_sticky_sum(a * b, c))
ARITHMETIC(fast_divide,     2, approximate_div((float)a, (float)b))
ARITHMETIC(fast_rsqrt,      1, approximate_rsqrt((float)a))
ARITHMETIC(fast_ex2,        1, approximate_ex2((float)a))
ARITHMETIC(fast_lg2,        1, approximate_lg2((float)a))
ARITHMETIC(fast_sin,        1, approximate_sin((float)a))
ARITHMETIC(fast_cos,        1, approximate_cos((float)a))
ARITHMETIC(fast_tanh,       1, approximate_tanh((float)a))
// clang-format on

// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 read and write only the high word.
LANEWISE(rough_reciprocal)
{
    const uint64_t high_word = ~low_mask(32);
    double x = double_of(flush_if_asked(form, A & high_word));
    double result = 1 / (form->opcode == PTX_OP_RSQRT ? sqrt(x) : x);
    return (isnan(result) ? INT64_MAX : flush_if_asked(form, double_bits(result))) & high_word;
}

LANEWISE(change_sign)
{
    const Element *type = &form->types[0];
    uint64_t result = 0, sign = format_sign(type->format);
    for (unsigned part = 0; part < type->parts; part++) {
        uint64_t bits = read_part(form, sources, lane, 0, part);
        if (format_is_nan(type->format, bits))
            bits = type->bits == 64 ? bits | DOUBLE_QUIET : type->format->nan;
        else
            bits = form->opcode == PTX_OP_ABS ? bits & ~sign : bits ^ sign;
        result |= bits << (part * type->bits);
    }
    return result;
}

LANEWISE(copy_sign)
{
    const FloatFormat *format = form->types[0].format;
    return (A & format_sign(format)) | format_magnitude(format, B);
}

// Orders floats as integers, with -0 below +0.
static int64_t rank(const FloatFormat *format, uint64_t bits)
{
    int64_t magnitude = (int64_t)format_magnitude(format, bits);
    return bits & format_sign(format) ? ~magnitude : magnitude;
}

uint64_t semantic_extreme(const FloatFormat *format, bool larger, uint64_t a, uint64_t b)
{
    if (format_is_nan(format, a) && format_is_nan(format, b))
        return format_bits(format) == 64 ? b | DOUBLE_QUIET : format->nan;
    if (format_is_nan(format, a) || format_is_nan(format, b))
        return format_is_nan(format, a) ? b : a;
    return (rank(format, a) < rank(format, b)) == larger ? b : a;
}

static inline uint64_t extreme_part(LANE_PARAMETERS, unsigned part)
{
    const FloatFormat *format = form->types[0].format;
    uint64_t result = 0, signs = 0;
    for (unsigned i = 0; i < form->source_count; i++) {
        uint64_t bits = read_part(form, sources, lane, i, part);
        if (form->has[PTX_MOD_KEEP_NAN] && format_is_nan(format, bits))
            return format->nan;
        signs ^= bits & format_sign(format);
        if (form->has[PTX_MOD_ABS])
            bits = format_magnitude(format, bits);
        result = i ? semantic_extreme(format, form->opcode == PTX_OP_MAX, result, bits) : bits;
    }
    return form->has[PTX_MOD_XORSIGN] && !format_is_nan(format, result) ? result | signs : result;
}

LANEWISE(extreme)
{
    uint64_t result = 0;
    for (unsigned part = 0; part < form->types[0].parts; part++)
        result |= extreme_part(form, sources, lane, part) << (part * form->types[0].bits);
    return result;
}

#define ALL_HALVES (HALVES | HALF_PAIRS)

const Meaning semantic_floats[] = {
    {MEANING(ADD, FLOATS, 2, add)},
    {MEANING(SUB, FLOATS, 2, subtract)},
    {MEANING(MUL, FLOATS, 2, multiply)},
    {MEANING(FMA, FLOATS & ~TYPE(F64), 3, fuse_nearest), PTX_MOD_RN},
    {MEANING(MAD, TYPE(F32), 3, fuse_nearest), PTX_MOD_RN},
    {MEANING(FMA, FLOATS, 3, fuse)},
    {MEANING(MAD, FULL_FLOATS, 3, fuse)},
    {MEANING(DIV, TYPE(F32), 2, fast_divide), PTX_MOD_APPROX},
    {MEANING(DIV, FULL_FLOATS, 2, divide)},
    {MEANING(RCP, TYPE(F64), 1, rough_reciprocal), PTX_MOD_APPROX},
    {MEANING(RCP, FULL_FLOATS, 1, reciprocal)},
    {MEANING(SQRT, FULL_FLOATS, 1, root)},
    {MEANING(RSQRT, TYPE(F64), 1, rough_reciprocal), PTX_MOD_FTZ},
    {MEANING(RSQRT, TYPE(F64), 1, reciprocal_root)},
    {MEANING(RSQRT, TYPE(F32), 1, fast_rsqrt)},
    {MEANING(EX2, TYPE(F32) | ALL_HALVES, 1, fast_ex2)},
    {MEANING(LG2, TYPE(F32), 1, fast_lg2)},
    {MEANING(SIN, TYPE(F32), 1, fast_sin)},
    {MEANING(COS, TYPE(F32), 1, fast_cos)},
    {MEANING(TANH, TYPE(F32) | ALL_HALVES, 1, fast_tanh)},
    {MEANING(ABS, FLOATS, 1, change_sign)},
    {MEANING(NEG, FLOATS, 1, change_sign)},
    {MEANING(COPYSIGN, FULL_FLOATS, 2, copy_sign)},
    {PTX_OP_MIN, FLOATS, EXACTLY(1), BETWEEN(2, 3), extreme},
    {PTX_OP_MAX, FLOATS, EXACTLY(1), BETWEEN(2, 3), extreme},
    {0},
};
