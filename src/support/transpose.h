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
