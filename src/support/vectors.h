// Vectors of the widest kind that the instruction set has. This is for the folders named isa/,
// which are compiled once for each instruction set, with ISA defined as its name.
#pragma once

#include "support/bits.h"
#include "support/lanes.h"

#if defined __AVX2__
#include <immintrin.h>
#elif defined __SSE2__
#include <emmintrin.h>
#endif

#define PASTE(name, isa) name##_##isa
#define EXPAND_AND_PASTE(name, isa) PASTE(name, isa)
#define FOR_ISA(name) EXPAND_AND_PASTE(name, ISA)
#define QUOTE(word) #word
#define EXPAND_AND_QUOTE(word) QUOTE(word)

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define OUT_OF_LINE static __attribute__((noinline))
#define EACH_UNROLLED(i, count) \
    _Pragma("GCC unroll 32") for (size_t i = 0, i##_end = (count); i < i##_end; i++)

// All ones if the lane is in the mask.
INLINE uint32_t lane_in(LaneMask mask, unsigned lane)
{
    if (__builtin_constant_p(mask) && mask == ALL_LANES)
        return UINT32_MAX;
    return -(uint32_t)((mask & lane_bits[lane]) == lane_bits[lane]);
}

INLINE uint64_t wide_lane_in(LaneMask mask, unsigned lane)
{
    return (uint64_t)(int64_t)(int32_t)lane_in(mask, lane);
}

INLINE LaneMask mask_of(const uint32_t *predicate)
{
    LaneMask mask = 0;
#if defined __AVX512DQ__
    for (unsigned lane = 0; lane < WARP_SIZE; lane += 16)
        mask |= (LaneMask)_mm512_movepi32_mask(_mm512_loadu_si512(predicate + lane)) << lane;
#elif defined __AVX2__
    for (unsigned lane = 0; lane < WARP_SIZE; lane += 8)
        mask |= (LaneMask)_mm256_movemask_ps(_mm256_loadu_ps((const float *)predicate + lane))
                << lane;
#else
    EACH_LANE (lane)
        mask |= predicate[lane] & lane_bits[lane];
#endif
    return mask;
}

// Results that are copied in vectors stay in registers, where memcpy would take them through the
// stack.
// clang-format off
#if defined __AVX512F__
enum { VECTOR_BYTES = 64 };
#define EACH_PLACE(f) \
    f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#elif defined __AVX2__
enum { VECTOR_BYTES = 32 };
#define EACH_PLACE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
enum { VECTOR_BYTES = 16 };
#define EACH_PLACE(f) f(0), f(1), f(2), f(3)
#endif
// clang-format on
enum { VECTOR_WORDS = VECTOR_BYTES / 4 };
typedef uint32_t Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t VectorOfSigned __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t VectorOfPairs __attribute__((vector_size(VECTOR_BYTES)));
typedef Vector UnalignedVector __attribute__((aligned(1), may_alias));

// Loops over `count` lanes, a vector at a time. `first` is each vector's first lane.
#define EACH_VECTOR(first, count) \
    _Pragma("GCC unroll 8") for (size_t first = 0; first < (count); first += VECTOR_WORDS)

INLINE Vector vector_load(const void *from)
{
    return *(const UnalignedVector *)from;
}

INLINE void vector_store(void *to, Vector words)
{
    *(UnalignedVector *)to = words;
}

INLINE Vector vector_of(uint32_t word)
{
    return (Vector){0} + word;
}

#define OWN_PLACE(i) (i)
#define VECTOR_PLACES ((Vector){EACH_PLACE(OWN_PLACE)})

// The words of `a` and then `b`, picked by a macro that maps each place to that of its source.
#ifdef __clang__
#define VECTOR_PICK(a, b, source) __builtin_shufflevector(a, b, EACH_PLACE(source))
#else
#define VECTOR_PICK(a, b, source) __builtin_shuffle(a, b, (Vector){EACH_PLACE(source)})
#endif

// Takes words from `a` and `b` in turn, which fills two vectors.
INLINE void vector_zip(Vector a, Vector b, Vector *first, Vector *second)
{
#define ZIP_FIRST(i) ((i) / 2 + (i) % 2 * VECTOR_WORDS)
#define ZIP_SECOND(i) (ZIP_FIRST(i) + VECTOR_WORDS / 2)
    *first = VECTOR_PICK(a, b, ZIP_FIRST);
    *second = VECTOR_PICK(a, b, ZIP_SECOND);
}

// Undoes vector_zip.
INLINE void vector_unzip(Vector first, Vector second, Vector *even, Vector *odd)
{
#define EVEN_PLACE(i) (2 * (i))
#define ODD_PLACE(i) (2 * (i) + 1)
    *even = VECTOR_PICK(first, second, EVEN_PLACE);
    *odd = VECTOR_PICK(first, second, ODD_PLACE);
}

// `chosen` in the places that have a bit in `bits`, and `other` in the rest.
INLINE Vector vector_choose(LaneMask bits, Vector chosen, Vector other)
{
    if (__builtin_constant_p(bits) && (~bits & low_mask(VECTOR_WORDS)) == 0)
        return chosen;
#ifdef __AVX512F__
    return (Vector)_mm512_mask_mov_epi32((__m512i)other, (__mmask16)bits, (__m512i)chosen);
#else
    Vector own = vector_load(lane_bits);
    return other ^ ((other ^ chosen) & (Vector)((own & bits) == own));
#endif
}

// These two take the words as signed.
INLINE Vector vector_min(Vector a, Vector b)
{
#if defined __AVX512F__
    return (Vector)_mm512_min_epi32((__m512i)a, (__m512i)b);
#elif defined __AVX2__
    return (Vector)_mm256_min_epi32((__m256i)a, (__m256i)b);
#else
    return a ^ ((a ^ b) & (Vector)((VectorOfSigned)a > (VectorOfSigned)b));
#endif
}

INLINE Vector vector_max(Vector a, Vector b)
{
#if defined __AVX512F__
    return (Vector)_mm512_max_epi32((__m512i)a, (__m512i)b);
#elif defined __AVX2__
    return (Vector)_mm256_max_epi32((__m256i)a, (__m256i)b);
#else
    return b ^ ((a ^ b) & (Vector)((VectorOfSigned)a > (VectorOfSigned)b));
#endif
}

// A bit for each place in which `a` is no greater than `b`.
INLINE LaneMask vector_at_most(Vector a, Vector b)
{
#if defined __AVX512F__
    return _mm512_cmple_epu32_mask((__m512i)a, (__m512i)b);
#elif defined __AVX2__
    return (LaneMask)_mm256_movemask_ps(
        (__m256)((Vector)_mm256_min_epu32((__m256i)a, (__m256i)b) == a));
#elif defined __SSE2__
    return (LaneMask)_mm_movemask_ps((__m128)(a <= b));
#else
    Vector bits = (Vector)(a <= b) & vector_load(lane_bits);
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

INLINE bool vector_is_zero(Vector words)
{
    return vector_at_most(words, vector_of(0)) == low_mask(VECTOR_WORDS);
}
