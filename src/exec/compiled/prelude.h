// What every compiled formula starts with. It is no part of warplint's own build: source.c hands
// its text to gcc, after the places of a Team's members.
#pragma once

#include "exec/forms/all.h"

// A formula makes a NaN canonical only where its bits can be seen, and does not flush again what it
// has just flushed.
#define canonical(value) (value)
#define flush(operand) (operand##_is_flushed ? (operand) : flush(operand))

typedef uint32_t Lanes[WARP_SIZE] __attribute__((aligned(64)));

// The loader sets this. It is protected, since the user's program may export the same name.
__attribute__((visibility("protected"))) void (*settle)(char *team, const char *op, Lanes *doubts);

#define MEMBER(Type, place) ((Type *)(team + (place)))
#define CELL(Type, slot) (*(Type *)(cells + (slot)))
#define SLOT(Type, slot) (((Type *)(warp + (slot)))[lane])

// The compiler cannot tell that `zero` is.
#define OPENING                                \
    char *cells = *MEMBER(char *, TEAM_CELLS); \
    uint64_t zero = 0;                         \
    __asm__("" : "+r"(zero))
#define HIDDEN(bits) ((bits) ^ (__typeof__(bits))zero)

#define STEP(result, a, b, c, keep, sign) \
    CELL(uint64_t, result) = ((((a) & (keep)) ^ (sign)) - (sign)) * (b) + (c)

// Opens two loops.
#define EACH_RUNNING_LANE                                                              \
    EACH_ACTIVE_LANE (member, *MEMBER(uint16_t, TEAM_MEMBERS)) {                       \
        char *warp = __builtin_assume_aligned(MEMBER(char *, TEAM_WARPS)[member], 64); \
        LaneMask mask = MEMBER(LaneMask, TEAM_MASKS)[member];                          \
        _Pragma("omp simd") EACH_LANE (lane)                                           \
        {                                                                              \
            uint32_t writes = TRUTH((mask & lane_bits[lane]) != 0), narrow_doubt = 0;  \
            uint64_t wide_doubt = 0;

// gcc takes as many lanes at once as fill a vector with a loop's smallest type. So this makes it
// work on two vectors side by side, each of which fills the other's waits for results.
#define INTERLEAVE ((uint16_t *)(warp + WARP_SCRATCH))[lane] = 0

#define BLEND(Type, slot, bits) \
    SLOT(Type, slot) ^= (SLOT(Type, slot) ^ (bits)) & (Type)(int64_t)(int32_t)writes

// A lane in doubt writes nothing, so that it can be interpreted from the start.
#define DOUBTS Lanes doubts[TEAM_SIZE], any = {0}
#define WITHHOLD_DOUBTFUL                                                               \
    any[lane] |= doubts[member][lane] = writes & (narrow_doubt | (uint32_t)wide_doubt); \
    writes &= ~doubts[member][lane]

INLINE void settle_doubts(char *team, const char *op, Lanes *doubts, const Lanes any)
{
    uint32_t bits = 0;
    EACH_LANE (lane)
        bits |= any[lane];
    if (bits)
        settle(team, op, doubts);
}
