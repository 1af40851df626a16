// What a kernel's code shows about the launch that it expects: what its inputs are for, which
// indices it reads, and what it tests them against. All of it is a guess, to be tried by running.
#pragma once

#include "check/polynomial.h"
#include "ptx/ptx.h"

typedef enum SlotKind {
    SLOT_INTEGER,
    SLOT_FLOAT,
    SLOT_POINTER,
    SLOT_SHARED,
    SLOT_TEXTURE
} SlotKind;

// What an integer input is used for.
typedef enum Role {
    ROLE_EXTENT = 1 << 0,      // bounds an index over the grid
    ROLE_SIDE = 1 << 1,        // bounds or divides some other index of the thread
    ROLE_TRIPS = 1 << 2,       // bounds a loop, alike for all threads
    ROLE_STRIDE = 1 << 3,      // in an address, multiplies the only index there
    ROLE_RECORD = 1 << 4,      // multiplies the thread's x
    ROLE_PITCH = 1 << 5,       // multiplies one index of several
    ROLE_STEP = 1 << 6,        // multiplies a loop's counter
    ROLE_OFFSET = 1 << 7,      // is added
    ROLE_MARGIN = 1 << 8,      // is taken from a bound, as in `x < width - border`
    ROLE_DIVISOR = 1 << 9,     // divides something else, and so is no pointer
    ROLE_SPLITS = 1 << 10,     // divides an index over the grid, into rows and columns
    ROLE_BLOCK_SIZE = 1 << 11, // is the step of a loop that starts at the thread's index
    // In a division by multiplying, as in `(__umulhi(i, magic) + i) >> shift`:
    ROLE_MAGIC = 1 << 12, // the multiplier, or the divisor that gives the remainder
    ROLE_SHIFT = 1 << 13,
} Role;

// What a buffer's elements are used as; a later kind outranks an earlier one.
typedef enum BufferContents {
    CONTENTS_INTEGERS,
    CONTENTS_FLOATS,
    CONTENTS_INDICES,
    CONTENTS_POINTERS
} BufferContents;

// One input, or slot: a parameter, a member of one, or a word of a variable that the host would
// set.
typedef struct InputSlot {
    const PtxVariable *variable;
    uint32_t offset, size; // in the variable
    SlotKind kind;
    PtxType type; // of a float, or of what a pointer leads to
    BufferContents contents;
    bool is_packed; // of a pointer: some access shows that its elements have no gaps between them
    unsigned roles;
    unsigned axis, degree; // of an extent: 2 if the bound is `width * height`
    unsigned unit;         // of a stride or pitch that counts bytes: the size of an element
    unsigned per_trip;     // of a loop's bound: 64 in `t < depth / 64`; or 0
    unsigned divided_by;   // the factor of the input that it is divided by, as in `width / heads`
} InputSlot;

// An index over the grid less its bound, as in `if (i < n)`.
typedef struct BoundsTest {
    unsigned axis;
    Polynomial difference;
} BoundsTest;

typedef struct UsageAxis {
    bool reads_thread, reads_block;
    bool spans;             // an index has blockIdx * blockDim
    uint32_t tile;          // as in blockIdx * tile + threadIdx; else 0
    uint32_t tile_row;      // of x, in blockIdx.x * tile + threadIdx.y * tile_row + threadIdx.x
    uint32_t shared_limit;  // the most threads that a shared array has room for; or 0
    uint32_t guarded_limit; // the same, from accesses that some threads may skip
    uint32_t loop_step;     // the least, as in `for (i = threadIdx; i < n; i += 128)`; or 0
    uint32_t expected_size; // as in `assert(blockDim.x == 64)`; or 0
    bool reads_block_size;
} UsageAxis;

typedef struct Usage {
    ARRAY(InputSlot) slots;
    ARRAY(BoundsTest) bounds_tests;
    UsageAxis axes[3];
    bool has_dynamic_shared;
    bool strides_over_grid;
    bool joins_threads; // by a barrier or an atomic
    bool reads_grid_height, is_cooperative;
    bool is_flat; // an axis that it does not read is taken to have one thread, or one block
} Usage;

Usage usage_of(Arena *arena, const PtxListing *listing);
