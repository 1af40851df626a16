// Bounds on integer expressions that hold for every input: from constants, from the bounds of
// loops and the tests around a node, and from the launches of its kernel.
#pragma once

#include "source/codebase.h"

enum { AXES = 3 };

// Both ends are included. One that is unknown is infinite.
typedef struct Range {
    double low, high;
} Range;

// `less < more`, or `less <= more`, as a test found it.
typedef struct Fact {
    const Node *less, *more;
    bool or_equal;
    const Node *region; // the statement within which it is known
} Fact;

typedef ARRAY(Fact) Facts;

// What the tests on the way to a node, in its function, have found.
Facts facts_at(Arena *arena, const Node *node);

Range range_of(Codebase *code, const Node *expression);
// The same at a launch that succeeds, where a number that is the block cannot exceed 1,024.
Range range_at_launch(Codebase *code, const Node *launch, const Node *expression);
// Of one axis of a number or a dim3 that is given as a grid or a block.
Range range_of_axis(Codebase *code, const Node *shape, int axis);

// The grid, the block, the bytes of shared memory and the stream; null if one is left out.
typedef enum LaunchPart { LAUNCH_GRID, LAUNCH_BLOCK, LAUNCH_SHARED, LAUNCH_STREAM } LaunchPart;
const Node *launch_part(const Node *launch, LaunchPart part);
// Every launch of a kernel. Fails if it may also be launched in another way, or if the program
// asks what it needs to run.
bool launches_of(Codebase *code, const Node *kernel, Nodes *launches, Error *error);
// The axis of `threadIdx.x` and the like, from 0; or -1.
int node_axis(const Node *member);
