// A fragment is a matrix that a warp holds in its registers, for the tensor cores. This says which
// lane and register hold each element.
#pragma once

#include "exec/semantics/meaning.h"

enum { FRAGMENT_MOST_ELEMENTS = 4096 };

typedef enum FragmentRole { FRAGMENT_A, FRAGMENT_B, FRAGMENT_ACCUMULATOR } FragmentRole;

// A matrix is cut into tiles of 8 lines. Four neighbouring lanes share a line, and each holds a
// run of it. Lines are the rows of A and of an accumulator, and the columns of B.
typedef struct Fragment {
    Element element;
    unsigned rows, columns;
    bool lines_are_columns;
    unsigned run;                  // elements of a line that one lane holds side by side
    unsigned count;                // elements a lane
    unsigned per_register;         // elements
    unsigned registers;            // operands; wmma repeats half-precision A and B to fill eight
    uint16_t (*places)[WARP_SIZE]; // by element and lane: row * columns + column
} Fragment;

// False if the instruction's shape cannot be made of such tiles.
bool fragment_describe(Arena *arena, const PtxInstruction *instruction, FragmentRole role,
                       PtxType type, Fragment *fragment);
// Convert between a warp's registers and the bits of the elements, row by row.
void fragment_unpack(const Fragment *fragment, const LaneRow *registers, uint64_t *elements);
void fragment_pack(const Fragment *fragment, const uint64_t *elements, LaneRow *registers);
