// The meanings of mma and wmma.mma: D = A B + C, with the arithmetic of the H100's tensor cores.
// Their products of narrow floats are exact. A whole row of them and the addend are aligned to the
// largest exponent, cut to 25 bits after the point, and added at once. Doubles are a chain of fused
// multiply-adds.
#include "exec/semantics/fragment.h"

#include "device/access.h"

#include <float.h>
#include <math.h>

enum {
    GUARDED_BITS = 25,
    LONGEST_SUM = 16,
    STRIP = 8,          // columns done side by side
    MOST_FLOATS = 1024, // in one matrix
    NO_EXPONENT = -1000,
};

typedef struct MatrixProduct {
    Fragment a, b, c, d;
    unsigned step;     // how many products are summed at once
    bool adds_at_last; // C is added to the finished product, by an ordinary addition
} MatrixProduct;

// Floats split into significands and exponents, as the multipliers take them.
typedef struct SplitFloats {
    float values[MOST_FLOATS], significands[MOST_FLOATS];
    int32_t exponents[MOST_FLOATS];
    bool all_finite;
} SplitFloats;

static inline float power_of_two(int32_t exponent)
{
    return float_of((uint32_t)MAX(exponent + 127, 0) << 23);
}

ACCESS_VECTORISED static void split(PtxType type, const uint64_t *restrict bits, unsigned count,
                                    SplitFloats *restrict floats)
{
    bool is_half = type == PTX_F16;
    uint32_t shift = type == PTX_BF16 ? 16 : 0, kept = type == PTX_TF32 ? 0xffffe000 : UINT32_MAX;
    int32_t least = is_half ? -14 : -126, largest = 0;
    for (size_t start = 0; start < count; start += WARP_SIZE) {
        for (size_t i = start; i != start + WARP_SIZE; i++) {
            uint32_t word = bits[i];
            float value =
                float_select(is_half, half_to_float(word), float_of(word << shift & kept));
            int32_t magnitude = float_magnitude(value),
                    exponent = MAX((magnitude >> 23) - 127, least);
            bool counts = (magnitude > 0) & (magnitude < 0x7f800000);
            floats->values[i] = value;
            floats->significands[i] =
                float_select(counts, value * power_of_two(1 - exponent) / 2, 0);
            floats->exponents[i] = (int32_t)word_select(counts, exponent, NO_EXPONENT);
            largest = MAX(largest, magnitude);
        }
    }
    floats->all_finite = largest < 0x7f800000;
}

// Sums the products for a strip of one row, in units of 2^(tops - GUARDED_BITS). `row` is where
// that row starts in A, and `strip` where the strip starts in B, whose rows are `pitch` apart.
// `tops` starts as the addends' exponents.
ACCESS_VECTORISED static void add_products(const SplitFloats *a, size_t row, const SplitFloats *b,
                                           size_t strip, size_t pitch, size_t depth,
                                           int32_t *restrict tops, int32_t *restrict sums)
{
    for (size_t k = 0; k < depth; k++)
        for (size_t i = 0; i < STRIP; i++)
            tops[i] = MAX(tops[i], a->exponents[row + k] + b->exponents[strip + k * pitch + i]);
    for (size_t k = 0; k < depth; k++) {
        for (size_t i = 0, at = strip + k * pitch; i < STRIP; i++) {
            int32_t exponent = a->exponents[row + k] + b->exponents[at + i] - tops[i];
            sums[i] += (int32_t)(a->significands[row + k] * b->significands[at + i] *
                                 power_of_two(exponent + GUARDED_BITS));
        }
    }
}

// An infinity or a NaN among the operands decides the result alone.
static void add_specials(const MatrixProduct *product, const SplitFloats *a, const SplitFloats *b,
                         const SplitFloats *c, unsigned first, uint64_t *accumulator)
{
    unsigned columns = product->c.columns, depth = product->a.columns;
    for (unsigned place = 0; place < product->c.rows * columns; place++) {
        double sum = c->values[place];
        for (unsigned k = first; k < first + product->step; k++)
            sum += (double)a->values[place / columns * depth + k] *
                   b->values[k * columns + place % columns];
        if (!isfinite(sum))
            accumulator[place] = format_encode(product->d.element.format, sum, ROUND_NEAREST);
    }
}

// A float is cut towards zero, though it overflows to infinity. A half is rounded to nearest.
static uint64_t round_sum(const Element *type, int64_t sum, int exponent)
{
    // Where floats are normal, clearing a double's low bits is enough.
    double exact = (double)sum * double_of((uint64_t)(MAX(exponent, -1000) + 1023) << 52);
    if (type->bits == 32 && fabs(exact) >= FLT_MIN && fabs(exact) <= FLT_MAX)
        return float_bits((float)double_of(double_bits(exact) & ~low_mask(29)));
    bool overflows = sum && exponent + 64 - __builtin_clzll(llabs(sum)) > FLT_MAX_EXP;
    return format_round(type->format, sum < 0, llabs(sum), exponent,
                        type->bits == 16 || overflows ? ROUND_NEAREST : ROUND_ZERO);
}

static void add_step(const MatrixProduct *product, const SplitFloats *a, const SplitFloats *b,
                     unsigned first, uint64_t *accumulator)
{
    unsigned rows = product->c.rows, columns = product->c.columns, depth = product->a.columns;
    SplitFloats c;
    split((first ? product->d : product->c).element.type, accumulator, rows * columns, &c);
    for (unsigned start = 0; start < rows * columns; start += STRIP) {
        int32_t tops[STRIP], sums[STRIP] = {0};
        memcpy(tops, c.exponents + start, sizeof tops);
        add_products(a, start / columns * depth + first, b, first * columns + start % columns,
                     columns, product->step, tops, sums);
        for (unsigned i = 0, place = start; i < STRIP; i++, place++) {
            float scale = power_of_two(c.exponents[place] - tops[i] + GUARDED_BITS);
            int64_t sum = sums[i] + (int64_t)(c.significands[place] * scale);
            accumulator[place] = round_sum(&product->d.element, sum, tops[i] - GUARDED_BITS);
        }
    }
    if (!a->all_finite || !b->all_finite || !c.all_finite)
        add_specials(product, a, b, &c, first, accumulator);
}

// Eight-bit floats are multiplied as halves.
static void split_factor(const Fragment *fragment, uint64_t *bits, SplitFloats *floats)
{
    const Element *type = &fragment->element;
    unsigned count = fragment->rows * fragment->columns;
    for (unsigned i = 0; i < count && type->bits == 8; i++)
        bits[i] = half_from_float((float)format_decode(type->format, bits[i]));
    split(type->bits == 8 ? PTX_F16 : type->type, bits, count, floats);
}

static void multiply_floats(const MatrixProduct *product, uint64_t *a_bits, uint64_t *b_bits,
                            uint64_t *accumulator)
{
    SplitFloats a, b;
    uint64_t apart[MOST_FLOATS];
    unsigned count = product->c.rows * product->c.columns;
    split_factor(&product->a, a_bits, &a);
    split_factor(&product->b, b_bits, &b);
    uint64_t *sums = product->adds_at_last ? memset(apart, 0, count * sizeof *apart) : accumulator;
    for (unsigned first = 0; first < product->a.columns; first += product->step)
        add_step(product, &a, &b, first, sums);
    for (unsigned i = 0; i < count && product->adds_at_last; i++) {
        const FloatFormat *format = product->d.element.format;
        double sum = format_decode(format, sums[i]) +
                     format_decode(product->c.element.format, accumulator[i]);
        accumulator[i] = format_encode(format, sum, ROUND_NEAREST);
    }
}

static void multiply_doubles(const MeaningForm *form, const uint64_t *a, const uint64_t *b,
                             uint64_t *accumulator)
{
    const MatrixProduct *product = form->detail;
    unsigned columns = product->c.columns, depth = product->a.columns;
    format_set_host_rounding(form->rounding);
    for (unsigned place = 0; place < product->c.rows * columns; place++)
        for (unsigned k = 0; k < depth; k++)
            accumulator[place] = double_bits(fma(double_of(a[place / columns * depth + k]),
                                                 double_of(b[k * columns + place % columns]),
                                                 double_of(accumulator[place])));
    format_set_host_rounding(ROUND_NEAREST);
}

static void multiply_integers(const MeaningForm *form, const uint64_t *a, uint64_t *b,
                              uint64_t *accumulator)
{
    const MatrixProduct *product = form->detail;
    unsigned columns = product->c.columns, depth = product->a.columns;
    bool differs = form->operation == PTX_MOD_XOR;
    for (unsigned i = 0; i < depth * columns; i++)
        b[i] = element_part(&product->b.element, b[i], 0);
    for (unsigned start = 0; start < product->c.rows * columns; start += STRIP) {
        int32_t sums[STRIP] = {0};
        for (size_t k = 0, row = start / columns * depth, strip = start % columns; k < depth; k++) {
            int32_t left = (int32_t)element_part(&product->a.element, a[row + k], 0);
            for (size_t i = 0, at = strip + k * columns; i < STRIP; i++)
                sums[i] += differs ? left ^ (int32_t)b[at + i] : left * (int32_t)b[at + i];
        }
        for (unsigned i = 0; i < STRIP; i++) {
            int64_t sum = (int64_t)sums[i] + (int32_t)accumulator[start + i];
            accumulator[start + i] = form->has[PTX_MOD_SATFINITE] ? saturate(sum, 32, true) : sum;
        }
    }
}

static bool multiply(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    const MatrixProduct *product = form->detail;
    uint64_t a[FRAGMENT_MOST_ELEMENTS], b[FRAGMENT_MOST_ELEMENTS], accumulator[MOST_FLOATS];
    const LaneRow *b_registers = call->sources + product->a.registers;
    fragment_unpack(&product->a, call->sources, a);
    fragment_unpack(&product->b, b_registers, b);
    fragment_unpack(&product->c, b_registers + product->b.registers, accumulator);
    if (!product->a.element.format)
        multiply_integers(form, a, b, accumulator);
    else if (product->a.element.type == PTX_F64)
        multiply_doubles(form, a, b, accumulator);
    else
        multiply_floats(product, a, b, accumulator);
    fragment_pack(&product->d, accumulator, call->results);
    return true;
}

static bool types_agree(const MatrixProduct *product)
{
    static const struct {
        TypeSet factors, accumulators;
        unsigned deepest;
    } kinds[] = {
        {HALVES | TYPE(TF32), TYPE(F16) | TYPE(F32), LONGEST_SUM},
        {TYPE(E4M3) | TYPE(E5M2), TYPE(F16) | TYPE(F32), 2 * LONGEST_SUM},
        {TYPE(F64), TYPE(F64), LONGEST_SUM},
        {TYPE(B1) | TYPE(U4) | TYPE(S4) | TYPE(U8) | TYPE(S8), TYPE(S32), 256},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].factors >> product->a.element.type &
            kinds[i].factors >> product->b.element.type &
            kinds[i].accumulators >> product->c.element.type &
            kinds[i].accumulators >> product->d.element.type & 1)
            return product->a.columns <= kinds[i].deepest;
    return false;
}

// Eight-bit factors are summed in two steps: first the low two bytes of every register, and then
// the high two. This renumbers k to match.
static void order_bytes(Fragment *fragment, unsigned pitch)
{
    for (unsigned i = 0; i < fragment->count; i++) {
        EACH_LANE (lane) {
            unsigned k = fragment->places[i][lane] / pitch % (2 * LONGEST_SUM);
            fragment->places[i][lane] += (k / 2 % 2 * LONGEST_SUM + k / 4 * 2 + k % 2 - k) * pitch;
        }
    }
}

// The types are those of D, A, B and C, but wmma leaves out A and B when they are halves.
static bool prepare(Arena *arena, const PtxInstruction *instruction, MeaningForm *form)
{
    MatrixProduct *product = ARENA_NEW(arena, MatrixProduct);
    const PtxType *types = instruction->types;
    bool terse = types[2] == PTX_NONE;
    form->detail = product;
    product->step =
        form->opcode == PTX_OP_WMMA && types[1] == PTX_TF32 ? 4 : MIN(instruction->k, LONGEST_SUM);
    product->adds_at_last = types[1] == PTX_E4M3 || types[1] == PTX_E5M2;
    bool fits =
        instruction->m * instruction->n <= MOST_FLOATS && product->step &&
        instruction->k % product->step == 0 &&
        fragment_describe(arena, instruction, FRAGMENT_A, terse ? PTX_F16 : types[1],
                          &product->a) &&
        fragment_describe(arena, instruction, FRAGMENT_B, terse ? PTX_F16 : types[2],
                          &product->b) &&
        fragment_describe(arena, instruction, FRAGMENT_ACCUMULATOR, types[terse ? 1 : 3],
                          &product->c) &&
        fragment_describe(arena, instruction, FRAGMENT_ACCUMULATOR, types[0], &product->d) &&
        types_agree(product) && form->result_count == product->d.registers &&
        form->source_count == product->a.registers + product->b.registers + product->c.registers;
    if (fits && product->adds_at_last && instruction->k > LONGEST_SUM) {
        order_bytes(&product->a, 1);
        order_bytes(&product->b, instruction->n);
    }
    return fits;
}

const Meaning semantic_matrices[] = {
    {PTX_OP_MMA, ANY_TYPE, ANY_COUNT, ANY_COUNT, multiply, PTX_MOD_NONE, ANY_TYPE, prepare},
    {PTX_OP_WMMA, ANY_TYPE, ANY_COUNT, ANY_COUNT, multiply, PTX_MOD_MMA, ANY_TYPE, prepare},
    {0},
};
