// How the hardware serves one memory access by a warp: the sectors and lines that it touches, and
// its passes ("wavefronts") through the banks. These are pure functions of the lanes' addresses, so
// a rule can ask what another padding or block shape would cost.
//
// In every function, `mask` has a bit for each active lane and is never empty. `bytes` is what one
// lane moves: a power of two up to 32, which divides every address.
#pragma once

#include "device/geometry.h"
#include "support/bits.h"
#include "support/dim3.h"

#include <stdbool.h>

typedef struct GlobalAccess {
    uint32_t sectors;
    uint32_t ideal_sectors;   // the fewest that could hold its distinct bytes
    uint32_t partial_sectors; // sectors that its lanes cover only in part
    uint32_t line_count;
    uint32_t wavefronts; // through the L1's data banks
} GlobalAccess;

typedef struct SharedAccess {
    uint32_t wavefronts;
    uint32_t ideal_wavefronts; // if no two lanes conflicted
} SharedAccess;

// How ptxas makes an atomic on shared memory.
typedef enum SharedAtomic {
    SHARED_UPDATE,    // one native instruction
    SHARED_INCREMENT, // adds one, with no result: lanes on one address go together
    SHARED_SWAP,      // one compare-and-swap
    SHARED_SWAP_LOOP, // a loop of compare-and-swaps, for floats and 64-bit sums
} SharedAtomic;

// How lanes share addresses. An atomic serves the lanes of one address in turns.
typedef struct AccessCollisions {
    uint32_t distinct; // how many addresses there are
    uint32_t firsts;   // a mask with the first lane of each address
    uint32_t most;     // the most lanes on one address
    uint32_t sectors;  // the distinct sectors of each turn, summed
    uint32_t leaders;  // a mask with one lane for each sector of each turn
} AccessCollisions;

typedef struct AccessLine {
    uint64_t number; // its address over LINE_BYTES
    uint32_t words;  // a bit for each 4 bytes that are touched
    uint32_t lanes;  // how many touch it
} AccessLine;

void access_global(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                   GlobalAccess *access);
// For local memory, where an address is an offset in each thread's own stack.
void access_local(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                  GlobalAccess *access);
SharedAccess access_shared(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                           bool is_load);
// `turns` receives how many times it must go round for lanes that meet: 1 if none do.
SharedAccess access_shared_atomic(const uint64_t addresses[WARP_SIZE], uint32_t mask,
                                  uint32_t bytes, SharedAtomic kind, uint32_t *turns);
uint32_t access_distinct(const uint64_t addresses[WARP_SIZE], uint32_t mask);
AccessCollisions access_collisions(const uint64_t addresses[WARP_SIZE], uint32_t mask);
// Lists the lines that an access touches, and returns how many.
uint32_t access_lines(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                      AccessLine lines[WARP_SIZE]);

// The banks serve a warp in groups of this many lanes, which together move one row of them.
static inline unsigned access_group_size(uint32_t bytes)
{
    return LINE_BYTES / MAX(bytes, BANK_BYTES);
}

// How often each turn of a shared atomic that is one instruction goes through the banks.
static inline uint32_t access_atomic_passes(SharedAtomic kind)
{
    return kind == SHARED_SWAP ? 2 : 1;
}

// From a mask of a line's words, a mask of the sectors that have any of them.
static inline uint32_t access_sectors_touched(uint32_t words)
{
    uint32_t any = (((words & 0x7f7f7f7f) + 0x7f7f7f7f) | words) >> 7 & 0x01010101; // by byte
    return any * 0x01020408 >> 24;
}

// From a mask of a line's words, a mask of the sectors that have all their words in it.
static inline uint32_t access_sectors_covered(uint32_t words)
{
    return access_sectors_touched(~words) ^ ((1U << SECTORS_PER_LINE) - 1);
}

static inline int access_sector_count(uint32_t sectors)
{
    return (int)bits_in_nibble(sectors);
}

// Compiles a function for several vector widths, of which the loader picks the CPU's best. It is
// off for Clang, which would want the attribute on every declaration too.
#if defined __x86_64__ && __GNUC__ >= 12 && !defined __clang__
#define ACCESS_VECTORISED \
    __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#elif defined __x86_64__ && !defined __clang__
#define ACCESS_VECTORISED __attribute__((target_clones("default", "avx2")))
#else
#define ACCESS_VECTORISED
#endif
