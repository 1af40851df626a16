// Recognises a grid that is computed from its block, as in `(n + BLOCK - 1) / BLOCK`,
// `n / BLOCK + 1`, `ceil(n / (float)BLOCK)`, or a function of the user's that returns one of those.
#pragma once

#include "source/codebase.h"

// A number of blocks that is computed as a count divided by the size of a block.
typedef struct Division {
    const Node *whole; // null if it is computed in another way
    const Node *count;
    Nodes sizes;    // the expressions that stand for the size of a block
    double added;   // a constant that is added to the count, if no size is
    bool rounds_up; // for any size
} Division;

Division division_read(Codebase *code, const Node *blocks);
