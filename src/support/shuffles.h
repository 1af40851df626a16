// Work across the words of a vector.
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
