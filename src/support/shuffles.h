// Work across the words of a vector, and what else compilers do badly by themselves.
#pragma once

#include "support/vectors.h"

// Word j of vector i becomes word i of vector j.
INLINE void vector_transpose(Vector rows[VECTOR_WORDS])
{
    EACH_UNROLLED (round, (size_t)__builtin_ctz(VECTOR_WORDS)) {
        Vector old[VECTOR_WORDS];
        EACH_UNROLLED (i, VECTOR_WORDS)
            old[i] = rows[i];
        EACH_UNROLLED (i, VECTOR_WORDS / 2)
            vector_zip(old[i], old[VECTOR_WORDS / 2 + i], &rows[2 * i], &rows[2 * i + 1]);
    }
}

// One, shifted left by the low five bits of each word.
INLINE Vector vector_bit(Vector places)
{
#if defined __SSE2__ && !defined __AVX2__
    return (Vector)_mm_cvttps_epi32((__m128)(((places & 31) + 127) << 23));
#else
    return vector_of(1) << (places & 31);
#endif
}

// Stores the low byte of each word.
INLINE void vector_store_bytes(void *to, Vector words)
{
#if defined __SSE2__ && !defined __AVX512F__
    __m128i parts[VECTOR_BYTES / 16];
    words &= UINT8_MAX;
    memcpy(parts, &words, sizeof words);
    __m128i shorts = _mm_packs_epi32(parts[0], parts[COUNT_OF(parts) - 1]);
    __m128i bytes = _mm_packus_epi16(shorts, shorts);
#else
    typedef uint8_t LowBytes __attribute__((vector_size(VECTOR_WORDS)));
    LowBytes bytes = __builtin_convertvector(words, LowBytes);
#endif
    memcpy(to, &bytes, VECTOR_WORDS);
}

// Loads a byte into each word.
INLINE Vector vector_load_bytes(const void *from)
{
#if defined __AVX512F__
    return (Vector)_mm512_cvtepu8_epi32(_mm_loadu_si128(from));
#elif defined __AVX2__
    return (Vector)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from));
#elif defined __SSE2__
    __m128i zero = {0};
    int32_t word;
    memcpy(&word, from, sizeof word);
    return (Vector)_mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128(word), zero), zero);
#else
    const uint8_t *bytes = from;
    return (Vector){bytes[0], bytes[1], bytes[2], bytes[3]};
#endif
}

typedef uint16_t VectorOfShorts __attribute__((vector_size(2 * VECTOR_WORDS), aligned(1)));

INLINE Vector vector_load_shorts(const void *from)
{
#if defined __AVX512F__
    return (Vector)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
#elif defined __AVX2__
    return (Vector)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
#else
    return __builtin_convertvector(*(const VectorOfShorts *)from, Vector);
#endif
}

// Stores, one after another, the words that have a bit in `bits`, and returns how many. It may
// write a whole vector.
INLINE size_t vector_store_some(void *to, Vector words, LaneMask bits)
{
#ifdef __AVX512F__
    vector_store(to, (Vector)_mm512_maskz_compress_epi32((__mmask16)bits, (__m512i)words));
#else
    size_t count = 0;
    EACH_UNROLLED (i, VECTOR_WORDS) {
        ((uint32_t *)to)[count] = words[i];
        count += bits >> i & 1;
    }
#endif
    return lane_count(bits);
}

#define VECTOR_FOLD(name, operator)                                  \
    INLINE uint32_t name(Vector words)                               \
    {                                                                \
        EACH_UNROLLED (round, (size_t)__builtin_ctz(VECTOR_WORDS)) { \
            Vector even, odd;                                        \
            vector_unzip(words, words, &even, &odd);                 \
            words = even operator odd;                               \
        }                                                            \
        return words[0];                                             \
    }

VECTOR_FOLD(vector_sum, +)
VECTOR_FOLD(vector_union, |)
