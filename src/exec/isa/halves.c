// Vector forms of arithmetic and comparisons on f16 and bf16, singly or in pairs. Arithmetic widens
// a warp's operands to floats, in which rounding a sum or a product twice does no harm.
#include "exec/isa/lanes.h"

#include "exec/forms/floating.h"
#include "exec/semantics/compare.h"
#include "support/bits.h"

// These two agree on the order of a pair's floats, which is whatever is quickest.
INLINE void widen_halves(float *restrict floats, const uint32_t *words, unsigned parts)
{
#if defined __AVX512F__
    for (unsigned i = 0; i < 2 * parts; i++)
        ((__m512 *)floats)[i] =
            _mm512_cvtph_ps(parts == 2 ? ((const __m256i *)words)[i]
                                       : _mm512_cvtepi32_epi16(((const __m512i *)words)[i]));
#elif defined __AVX2__
    const __m128i *quads = (const __m128i *)words;
    for (size_t i = 0; i < 4 * parts; i++)
        ((__m256 *)floats)[i] = _mm256_cvtph_ps(
            parts == 2 ? quads[i]
                       : _mm_packus_epi32(quads[2 * i] & _mm_set1_epi32(0xffff),
                                          quads[2 * i + 1] & _mm_set1_epi32(0xffff)));
#else
    for (unsigned part = 0; part < parts; part++)
        VECTOR_LANES (lane)
            floats[part * WARP_SIZE + lane] = half_to_float(words[lane] >> 16 * part);
#endif
}

// A NaN must be canonical.
INLINE void round_halves(uint32_t *restrict words, const float *floats, unsigned parts)
{
#if defined __AVX512F__
    for (unsigned i = 0; i < 2; i++) {
        __m256i low = _mm512_cvtps_ph(((const __m512 *)floats)[parts * i], 0);
        __m256i high = _mm512_cvtps_ph(((const __m512 *)floats)[parts * i + parts - 1], 0);
        ((__m512i *)words)[i] = parts == 2
                                    ? _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1)
                                    : _mm512_cvtepu16_epi32(low);
    }
#elif defined __AVX2__
    for (unsigned i = 0; i < 4; i++) {
        __m128i low = _mm256_cvtps_ph(((const __m256 *)floats)[parts * i], 0);
        __m128i high = _mm256_cvtps_ph(((const __m256 *)floats)[parts * i + parts - 1], 0);
        ((__m256i *)words)[i] =
            parts == 2 ? _mm256_set_m128i(high, low) : _mm256_cvtepu16_epi32(low);
    }
#else
    VECTOR_LANES (lane)
        words[lane] = half_from_float(floats[lane]) |
                      (parts == 2 ? half_from_float(floats[WARP_SIZE + lane]) << 16 : 0);
#endif
}

INLINE void widen_bfloats(float *restrict floats, const uint32_t *words, unsigned parts)
{
    VECTOR_LANES (lane) {
        floats[lane] = float_of(words[lane] << 16);
        if (parts == 2)
            floats[WARP_SIZE + lane] = float_of(words[lane] & 0xffff0000);
    }
}

INLINE void round_bfloats(uint32_t *restrict words, const float *floats, unsigned parts)
{
    VECTOR_LANES (lane)
        words[lane] = bfloat_from_float(floats[lane]) |
                      (parts == 2 ? bfloat_from_float(floats[WARP_SIZE + lane]) << 16 : 0);
}

// The sum's error is found as in Knuth's two-sum. The product is exact, unless one of bf16 leaves
// the range of floats; and then the sum is either exact, or nowhere near a tie.
INLINE float fused(float a, float b, float c)
{
    float product = a * b, sum = fmaf(a, b, c), part = sum - product;
    return sticky(sum, (product - (sum - part)) + (c - part));
}

#define DEFINE_ARITHMETIC(name, spellings, kind, parts, sources, expression)               \
    static HANDLER(name)                                                                   \
    {                                                                                      \
        Slot slots[] = {op->slots[1], op->slots[1 + ((sources) > 1)], op->slots[sources]}; \
        EACH_MEMBER (member, team->mask.members) {                                         \
            Warp *warp = team->warps[member];                                              \
            _Alignas(64) float as[(parts)*WARP_SIZE], bs[(parts)*WARP_SIZE],               \
                cs[(parts)*WARP_SIZE], results[(parts)*WARP_SIZE];                         \
            _Alignas(64) uint32_t words[WARP_SIZE];                                        \
            widen_##kind(as, narrow(warp, slots[0]), parts);                               \
            widen_##kind(bs, narrow(warp, slots[1]), parts);                               \
            widen_##kind(cs, narrow(warp, slots[2]), parts);                               \
            for (unsigned i = 0; i < (parts)*WARP_SIZE; i++) {                             \
                float a = as[i], b = bs[i], c = cs[i];                                     \
                (void)b, (void)c, results[i] = FINISH_##kind(expression);                  \
            }                                                                              \
            round_##kind(words, results, parts);                                           \
            put(warp, op, 0, words, sizeof words);                                         \
        }                                                                                  \
        NEXT;                                                                              \
    }
#define FINISH_halves canonical
#define FINISH_bfloats KEPT

// A comparison, as masks of the outcomes for which it holds.
typedef struct HalfTest {
    uint32_t less, equal, greater, unordered;
    int32_t infinity;
} HalfTest;

INLINE HalfTest test_of(const PtxInstruction *instruction, PtxType type)
{
    unsigned outcomes = comparison_outcomes(instruction->modifiers[0]);
    return (HalfTest){TRUTH(!!(outcomes & OUTCOME_LESS)), TRUTH(!!(outcomes & OUTCOME_EQUAL)),
                      TRUTH(!!(outcomes & OUTCOME_GREATER)),
                      TRUTH(!!(outcomes & OUTCOME_UNORDERED)),
                      type == PTX_F16 || type == PTX_F16X2 ? 0x7c00 : 0x7f80};
}

// Compares the low halves of two words, as integers with a sign and a magnitude.
INLINE uint32_t holds(HalfTest test, uint32_t a, uint32_t b)
{
    int32_t a_size = (int32_t)(a & 0x7fff), b_size = (int32_t)(b & 0x7fff);
    int32_t a_sign = (int32_t)(a << 16) >> 31, b_sign = (int32_t)(b << 16) >> 31;
    int32_t x = (a_size ^ a_sign) - a_sign, y = (b_size ^ b_sign) - b_sign;
    uint32_t ordered = word_select(x < y, test.less, word_select(x == y, test.equal, test.greater));
    return word_select(MAX(a_size, b_size) > test.infinity, test.unordered, ordered);
}

// One handler serves every comparison in both formats. `compared` is the place of the sources'
// type, and `truth` is what a pair's parts become when it holds.
#define DEFINE_TEST(name, spellings, signature, compared, truth, expression)          \
    static HANDLER(name)                                                              \
    {                                                                                 \
        const PtxInstruction *instruction = op->plain->instruction;                   \
        HalfTest test = test_of(instruction, instruction->types[compared]);           \
        uint32_t yes = truth;                                                         \
        SOURCE(1, U32) SOURCE(2, U32) EACH_MEMBER (member, team->mask.members)        \
        {                                                                             \
            Warp *warp = team->warps[member];                                         \
            _Alignas(64) uint32_t words[WARP_SIZE];                                   \
            VECTOR_LANES (lane) {                                                     \
                OPERAND(a, 1, U32) OPERAND(b, 2, U32) words[lane] = (expression)&yes; \
            }                                                                         \
            put(warp, op, 0, words, sizeof words);                                    \
        }                                                                             \
        NEXT;                                                                         \
    }

// The bits of 1 in both parts, or all ones if the result is an integer.
INLINE uint32_t truth_in(PtxType type)
{
    return type == PTX_U32                        ? UINT32_MAX
           : type == PTX_F16 || type == PTX_F16X2 ? 0x3c003c00
                                                  : 0x3f803f80;
}

// clang-format off
#define SIZE_1 "h"
#define SIZE_2 "n"
#define LIST_ARITHMETIC(name, spellings, kind, parts, sources, ...) ROW(spellings, SIZE_##parts ":" TIMES_##sources(SIZE_##parts), name)
#define LIST_TEST(name, spellings, signature, ...) ROW(spellings, signature, name)

// ex2 of bf16 is always written with .ftz, and a subnormal float rounds to zero in f16.
#define ARITHMETIC(X, tag, kind, parts, ex2_suffix) \
    X(add_##tag,  ROUNDED("add", "." #tag), kind, parts, 2, a + b) \
    X(sub_##tag,  ROUNDED("sub", "." #tag), kind, parts, 2, a - b) \
    X(mul_##tag,  ROUNDED("mul", "." #tag), kind, parts, 2, a * b) \
    X(fma_##tag,  "fma.rn." #tag,      kind, parts, 3, fused(a, b, c)) \
    X(fms_##tag,  "fms.rn." #tag,      kind, parts, 3, fused(a, b, -c)) \
    X(fnma_##tag, "fnma.rn." #tag,     kind, parts, 3, fused(-a, b, c)) \
    X(relu_##tag, "fma.rn.relu." #tag, kind, parts, 3, rectified(fused(a, b, c))) \
    X(min_##tag,  "min." #tag,         kind, parts, 2, smaller(a, b)) \
    X(max_##tag,  "max." #tag,         kind, parts, 2, larger(a, b)) \
    X(abs_##tag,  "abs." #tag,         kind, parts, 1, fabsf(a)) \
    X(neg_##tag,  "neg." #tag,         kind, parts, 1, -a) \
    X(tanh_##tag, "tanh.approx." #tag, kind, parts, 1, approximate_tanh(a)) \
    X(ex2_##tag,  "ex2.approx" ex2_suffix "." #tag, kind, parts, 1, approximate_normal_ex2(a))

#define WHOLE_NUMBERS(X, tag, kind) \
    X(rni_##tag, "cvt.rni." #tag "." #tag, kind, 1, 1, rintf(a)) \
    X(rzi_##tag, "cvt.rzi." #tag "." #tag, kind, 1, 1, truncf(a)) \
    X(rmi_##tag, "cvt.rmi." #tag "." #tag, kind, 1, 1, floorf(a)) \
    X(rpi_##tag, "cvt.rpi." #tag "." #tag, kind, 1, 1, ceilf(a))

#define SATURATED(X, tag, parts) \
    X(add_sat_##tag, ROUNDED("add", ".sat." #tag), halves, parts, 2, saturated(a + b)) \
    X(mul_sat_##tag, ROUNDED("mul", ".sat." #tag), halves, parts, 2, saturated(a * b)) \
    X(fma_sat_##tag, "fma.rn.sat." #tag, halves, parts, 3, saturated(fused(a, b, c)))

#define FORMS(X) \
    WHOLE_NUMBERS(X, f16, halves) WHOLE_NUMBERS(X, bf16, bfloats) SATURATED(X, f16, 1) SATURATED(X, f16x2, 2) \
    ARITHMETIC(X, f16, halves, 1, "") ARITHMETIC(X, f16x2, halves, 2, "") \
    ARITHMETIC(X, bf16, bfloats, 1, ".ftz") ARITHMETIC(X, bf16x2, bfloats, 2, ".ftz")

#define ORDERED(before, after) before "eq" after before "ne" after before "lt" after before "le" after before "gt" after before "ge" after
#define ANY_TEST(opcode, types) ORDERED(opcode ".", "." types " ") ORDERED(opcode ".", "u." types " ") opcode ".nan." types " " opcode ".num." types " "

#define TESTS(X) \
    X(setp_half, ANY_TEST("setp", "f16") ANY_TEST("setp", "bf16"), "p:hh", 0, UINT32_MAX, holds(test, a, b)) \
    X(set_half, ANY_TEST("set", "f16.f16") ANY_TEST("set", "bf16.bf16"), "h:hh", 1, HALF(truth_in(instruction->types[0])), holds(test, a, b)) \
    X(set_word, ANY_TEST("set", "u32.f16") ANY_TEST("set", "u32.bf16"), "n:hh", 1, UINT32_MAX, holds(test, a, b)) \
    X(set_pair, ANY_TEST("set", "f16x2.f16x2") ANY_TEST("set", "u32.f16x2") ANY_TEST("set", "bf16x2.bf16x2") ANY_TEST("set", "u32.bf16x2"), \
      "n:nn", 1, truth_in(instruction->types[0]), HALF(holds(test, a, b)) | holds(test, a >> 16, b >> 16) << 16)
// clang-format on

FORMS(DEFINE_ARITHMETIC)
TESTS(DEFINE_TEST)

const VectorForm FOR_ISA(isa_halves)[] = {FORMS(LIST_ARITHMETIC) TESTS(LIST_TEST){0}};
