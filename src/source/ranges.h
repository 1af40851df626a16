// Bounds on integer expressions that hold for every input: from constants, from the bounds of
// loops and the tests around a node, and from the launches of its kernel.
#pragma once

#include "source/codebase.h"

// CUDA allows no card a larger block.
enum { LARGEST_BLOCK = 1024 };

// Both ends are included. One that is unknown is infinite.
typedef struct ValueRange {
    double low, high;
} ValueRange;

ValueRange range_of(Codebase *code, const Node *expression);
// As range_of, for an argument of a launch that succeeds: a number that is also its block is then
// at most LARGEST_BLOCK.
ValueRange range_at_launch(Codebase *code, const Node *launch, const Node *expression);
// The range of one axis of a number or a dim3 that is given as a grid or a block.
ValueRange range_of_axis(Codebase *code, const Node *shape, int axis);
