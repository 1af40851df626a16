// The 32 lanes of a warp: masks with a bit for each, and loops over them that vectorise.
#pragma once

#include "support/dim3.h"

#include <stdbool.h>

typedef uint32_t LaneMask;
#define ALL_LANES UINT32_MAX

#define EACH_LANE(lane) for (unsigned lane = 0; lane < WARP_SIZE; lane++)
#define EACH_ACTIVE_LANE(lane, mask)                                         \
    for (unsigned lane, lane##_rest = (mask);                                \
         lane##_rest && (lane = (unsigned)__builtin_ctz(lane##_rest), true); \
         lane##_rest &= lane##_rest - 1)

#define INLINE static inline __attribute__((always_inline))

// Tells the compiler that no lane of the next loop depends on another. That holds when the array
// that is written is either one of those that are read, or does not overlap them.
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define VECTOR_LANES(lane) INDEPENDENT EACH_LANE (lane)

// Each lane's bit in a mask. A loop that reads these vectorises, where one that shifts may not.
#define OCTET_BITS(first)                                                                       \
    1U << (first), 2U << (first), 4U << (first), 8U << (first), 16U << (first), 32U << (first), \
        64U << (first), 128U << (first)
static const _Alignas(64) uint32_t lane_bits[WARP_SIZE] = {OCTET_BITS(0), OCTET_BITS(8),
                                                           OCTET_BITS(16), OCTET_BITS(24)};

static inline unsigned first_lane(LaneMask mask)
{
    return (unsigned)__builtin_ctz(mask);
}

static inline LaneMask lanes_from(unsigned first, unsigned count)
{
    return ALL_LANES >> (WARP_SIZE - count) << first;
}

static inline unsigned lane_count(LaneMask mask)
{
#ifdef __POPCNT__
    return (unsigned)__builtin_popcount(mask);
#else
    mask -= mask >> 1 & 0x55555555;
    mask = (mask & 0x33333333) + (mask >> 2 & 0x33333333);
    return ((mask + (mask >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
#endif
}
