// Small helpers for integers and bits, and a hash function.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

static inline uint64_t low_mask(unsigned bits)
{
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

// The number of set bits in a value below 16. __builtin_popcount would be a function call, unless
// compiled for a CPU that has the instruction.
static inline unsigned bits_in_nibble(uint32_t nibble)
{
    return UINT64_C(0x4332322132212110) >> 4 * nibble & 15;
}

// Spreads every input bit over the whole result (the SplitMix64 finaliser).
static inline uint64_t bits_mix(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

// A fast hash for tables and cache keys; chain calls through `seed`. Not cryptographic.
uint64_t bits_hash(const void *bytes, size_t size, uint64_t seed);

static inline bool bits_are_zero(const char *bytes, size_t size)
{
    return !size || (!*bytes && memcmp(bytes, bytes + 1, size - 1) == 0);
}
