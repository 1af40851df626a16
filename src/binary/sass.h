// Decodes SASS, the GPU's machine code, for sm_75 to sm_121. It reads only as much of an
// instruction as counting needs: its pipe, its role, its width and its scheduling.
#pragma once

#include "binary/pipes.h"

#include <stdbool.h>
#include <stdint.h>

enum { SASS_BYTES = 16, SASS_SCOREBOARDS = 6, SASS_SOURCES = 3, SASS_NO_REGISTER = 0xff };

typedef enum SassRole {
    SASS_PLAIN,
    SASS_LOAD,
    SASS_STORE,
    SASS_ATOMIC,
    SASS_INCREMENT, // an atomic that adds the number of lanes on each address
    SASS_SWAP,      // an atomic compare-and-swap
    SASS_COPY,      // from global to shared memory
    SASS_VOTE,
    SASS_COMMIT, // sets a scoreboard for the copies so far
    SASS_WAIT,   // for a scoreboard to fall to a count
    SASS_BRANCH, // this and all after it are control flow
    SASS_JUMP_TABLE,
    SASS_CALL,
    SASS_FAR_CALL, // to another section, or through a pointer
    SASS_RETURN,
    SASS_EXIT,
} SassRole;

typedef struct SassOpcode {
    const char *name; // null for an unknown opcode, which counts as SASS_PLAIN
    MachinePipe pipe;
    SassRole role;
    uint8_t flops; // per lane
    bool is_wide;  // an integer product of 64 bits, which takes its pipe twice
} SassOpcode;

typedef struct SassInstruction {
    const SassOpcode *opcode;
    bool is_guarded;         // by a predicate; for control flow, it may fall through
    bool only_when_diverged; // a branch to code that a converged warp never runs
    uint8_t bytes;           // that a lane of a load, store or copy moves
    int32_t offset;          // the constant that such an access adds to its address
    int64_t distance;        // of a branch or call, in instructions from the next one

    // The registers that 32-bit arithmetic reads, by their place, and a bit for each that is kept
    // for the next instruction.
    uint8_t sources[SASS_SOURCES], reuses;

    // The scheduling that ptxas fixed. A result of unknown latency is tracked by a scoreboard.
    uint8_t stall;       // cycles before the next instruction may issue
    uint8_t sets;        // the scoreboard for its result; SASS_SCOREBOARDS or more if none
    uint8_t frees;       // the same for its operands, which it may read late
    uint8_t waits;       // a bit for each scoreboard that must be clear first
    uint8_t outstanding; // for SASS_WAIT, how many results may still be on their way
} SassInstruction;

SassInstruction sass_decode(const void *bytes, unsigned architecture);
