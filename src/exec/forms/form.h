// The common forms of arithmetic, each as a C expression for one lane. An expression has no branch
// and no call, so a loop over lanes vectorises. This folder knows nothing else of the executor.
//
// A table is a list of rows X1 to X4(care, name, spellings, result and source types, expression of
// a, b, c and d[, more]). The care is one of these:
//
//   SURE     the expression is always right
//   WIDEST   likewise, but it vectorises only with AVX-512
//   WARY     it is right unless `more` holds of its result, `r`
//   MENDED   it is right unless it gives a NaN double; `more`, made of that `raw` result, always is
#pragma once

#include "support/bits.h"
#include "support/lanes.h"

// The types of operands: how each is kept in a slot, and seen by an expression. P is a predicate,
// and a capital W marks a narrow value read from a wide register. A row with a Same type is
// chosen only if all lanes have one value there, so what is made of that value is computed once.
// clang-format off
typedef uint32_t KeptP, KeptU8, KeptS8, KeptU16, KeptS16, KeptU32, KeptS32;
typedef uint64_t KeptU64, KeptS64, KeptWU32, KeptWS32;
typedef float KeptF32, SeenF32;
typedef double KeptF64, SeenF64;
typedef uint8_t SeenU8;    typedef int8_t SeenS8;
typedef uint16_t SeenU16;  typedef int16_t SeenS16;
typedef uint32_t SeenU32, SeenWU32, SeenP;  typedef int32_t SeenS32, SeenWS32;
typedef uint64_t SeenU64;  typedef int64_t SeenS64;
typedef uint32_t KeptSameU32, KeptSameS32, SeenSameU32;  typedef int32_t SeenSameS32;
// clang-format on

#define TRUTH(condition) (-(uint32_t)(condition))
#define HALF(value) ((uint32_t)(value)&0xffff)
#define WIDE(value) ((uint64_t)(int64_t)(value))

// A byte of a word, with its sign. A cast would make a loop over lanes pack and unpack bytes.
INLINE int32_t signed_byte(uint32_t word, unsigned place)
{
    return (int32_t)(word << (24 - 8 * place)) >> 24;
}

// The high half of a 128-bit product. Only the widest vectors gain by making it of four parts.
INLINE uint64_t high_product(uint64_t a, uint64_t b)
{
#ifdef __AVX512DQ__
    uint64_t a_low = a & UINT32_MAX, b_low = b & UINT32_MAX;
    uint64_t first = (a >> 32) * b_low + (a_low * b_low >> 32);
    uint64_t second = a_low * (b >> 32) + (first & UINT32_MAX);
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
#else
    return (uint64_t)((unsigned __int128)a * b >> 64);
#endif
}
