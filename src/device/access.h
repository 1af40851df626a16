// How the hardware serves one access by a warp. These are pure functions of the lanes' addresses,
// so a rule can ask what another padding or block shape would cost. `bytes` is a lane's: a power
// of two up to 32, which divides every address.
#pragma once

#include "support/bits.h"
#include "support/dim3.h"

#include <stdbool.h>

enum { SECTOR_BYTES = 32, LINE_BYTES = 128, SECTORS_PER_LINE = 4, BANK_COUNT = 32, BANK_BYTES = 4 };
enum { TAGS_PER_CYCLE = 4 }; // lines that L1 looks up

typedef struct GlobalAccess {
    uint32_t sectors, ideal_sectors;
    uint32_t partial_sectors; // that its lanes cover only in part
    uint32_t line_count;
    uint32_t wavefronts; // through the L1's data banks
} GlobalAccess;

typedef struct SharedAccess {
    uint32_t wavefronts, ideal_wavefronts;
} SharedAccess;

// How ptxas makes an atomic on shared memory.
typedef enum SharedAtomic {
    SHARED_UPDATE,
    SHARED_INCREMENT, // by one, with no result: lanes on one address go together
    SHARED_SWAP,
    SHARED_SWAP_LOOP, // for floats and 64-bit sums
} SharedAtomic;

// Lanes that name one address: an atomic serves them in turns.
typedef struct AccessCollisions {
    uint32_t distinct; // addresses
    uint32_t firsts;   // a mask with one lane for each
    uint32_t most;     // lanes on one address
    uint32_t sectors;  // summed over the turns
    uint32_t leaders;  // a mask with one lane for each of those
} AccessCollisions;

typedef struct AccessLine {
    uint64_t number; // its address over LINE_BYTES
    uint32_t words;  // a bit for each 4 bytes that are touched
    uint32_t lanes;  // how many touch it
} AccessLine;

// The mask is never empty.
void access_global(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                   GlobalAccess *access);
// Addresses are in each thread's own stack.
void access_local(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                  GlobalAccess *access);
SharedAccess access_shared(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                           bool is_load);
// `turns` receives how many times it must go round for lanes that meet: 1 if none do.
SharedAccess access_shared_atomic(const uint64_t addresses[WARP_SIZE], uint32_t mask,
                                  uint32_t bytes, SharedAtomic kind, uint32_t *turns);
uint32_t access_distinct(const uint64_t addresses[WARP_SIZE], uint32_t mask);
AccessCollisions access_collisions(const uint64_t addresses[WARP_SIZE], uint32_t mask);
// Lists the lines that it touches, and returns how many.
uint32_t access_lines(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                      AccessLine lines[WARP_SIZE]);

// The banks serve a warp in groups of this many lanes, which together move one row of them.
static inline unsigned access_group_size(uint32_t bytes)
{
    return LINE_BYTES / MAX(bytes, BANK_BYTES);
}

// A bit for each sector of a line that has any of these words, or all of its own.
static inline uint32_t access_sectors_touched(uint32_t words)
{
    uint32_t any = (((words & 0x7f7f7f7f) + 0x7f7f7f7f) | words) >> 7 & 0x01010101; // by byte
    return any * 0x01020408 >> 24;
}

static inline uint32_t access_sectors_covered(uint32_t words)
{
    return access_sectors_touched(~words) ^ ((1U << SECTORS_PER_LINE) - 1);
}

static inline int access_sector_count(uint32_t sectors)
{
    return (int)bits_in_nibble(sectors);
}

// For loops over lanes that gain much from wide vectors: the loader picks the CPU's best.
// Clang would want it on every declaration too.
#if defined __x86_64__ && __GNUC__ >= 12 && !defined __clang__
#define ACCESS_VECTORISED \
    __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#elif defined __x86_64__ && !defined __clang__
#define ACCESS_VECTORISED __attribute__((target_clones("default", "avx2")))
#else
#define ACCESS_VECTORISED
#endif
