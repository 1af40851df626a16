// A worker's log of the lines that it touches, for the model of L2.
//
// Only a fixed sample of lines is logged, chosen by hash. The sample halves whenever all the
// workers' logs together fill, so the cost is bounded, and the result does not depend on which
// worker ran which block.
#pragma once

#include "device/access.h"
#include "exec/observer.h"
#include "observe/counting/touch.h"

#include <stdatomic.h>

enum {
    L2_BLOCK_BITS = 40,        // for a block's number, when it is packed with another
    L2_MOST_TOUCHES = 1 << 14, // in all the logs of a launch
    L2_RECENT = 64,            // lines that a log remembers at each level
    L2_LEVELS = 32,
    L2_TOUCHES_BETWEEN_CENSUSES = 512,
    L2_TEAM_LINES = 2 * WARP_SIZE, // the most that are listed for a team's pattern
};

// How many touches a launch has at each level, as far as its workers have told. A line's level is
// how often a sample of all lines can be halved before the line leaves it.
typedef struct L2Census {
    _Alignas(128) atomic_uint counts[L2_LEVELS];
} L2Census;

// A zeroed log is ready for l2_open_log.
typedef struct L2Log {
    Arena arena;
    Touches touches;
    size_t told; // touches that the census has counted
    L2Census *census;
    uint64_t launch;             // how many it has logged
    uint64_t limit;              // lines that hash below it are in the sample
    uint64_t hash, hashed_limit; // of the last l2_log_hash in this launch, or zeros
    uint32_t dense_bytes;        // the device's dram_dense_lines, in bytes
    uint64_t small_bytes;        // a buffer of fewer is taken to stay in L2 through a block's life
    uint32_t spell;              // of the block's life, for the access that is being logged
    // Lines seen lately, so that a block's loop over a line is logged once. Each level has its own,
    // so that what is recent does not depend on when this worker narrowed its sample.
    struct L2Recent {
        uint64_t line, block;
        uint32_t words[2]; // read, written
    } recent[L2_LEVELS][L2_RECENT];
    uint64_t replacements; // of those, so far
} L2Log;

// The lines that a team's pattern touches, kept in its memo. They are listed as if the pattern
// started in the first word of line 0. For a later start, each line's words are found by shifting
// its window.
typedef struct __attribute__((may_alias)) L2Lines {
    uint32_t numbers[L2_TEAM_LINES];
    uint8_t tags; // a bit for each byte of that word at which it may start; 0 until it is listed
    bool has_omissions;   // of members with the same addresses as an earlier one
    uint8_t uses;         // of the pattern, before it was listed
    uint8_t count;        // zero if there are too many
    uint32_t offset_bits; // that are set in some lane's offset
    uint64_t live[2]; // the lines that it may touch if it starts in a line's first word, and if not
    // If it has too many: its last load that was logged, and the log's `replacements` before that.
    uint64_t last_sector, last_block, replacements;
    uint8_t members[L2_TEAM_LINES];  // the warp that touches each line
    uint64_t windows[L2_TEAM_LINES]; // the words of the line before, and above them its own
} L2Lines;

// Tells the census of the log's new touches, and narrows the log's sample if all the logs are full.
void l2_log_take_census(L2Log *log);
// That, and then drops the touches that have left the sample.
void l2_log_thin_out(L2Log *log);
// A hash of a finished log's touches below a limit, if it has each block's together. The sum over a
// launch's logs does not depend on which worker ran which block.
uint64_t l2_log_hash(L2Log *log, uint64_t limit);

// The hash by which lines are sampled. It samples successive and evenly spaced lines evenly.
#define L2_HASH(line) ((line)*0x9e3779b1U + 0x80000000U)

static inline uint32_t l2_hash(uint64_t line)
{
    return L2_HASH((uint32_t)line);
}

static inline unsigned l2_level(uint32_t hash)
{
    return (unsigned)__builtin_clz(hash | 1);
}
