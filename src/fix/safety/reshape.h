// Whether a launch does the same work with another block, for repairs/block.c. It does if it has
// the same threads, or more only where the kernel's own test of its index idles them.
#pragma once

#include "fix/safety/division.h"
#include "fix/safety/launch_shape.h"

// The launches whose block is to change, and the block that they are to get.
typedef struct Reshape {
    RepairTask *task;
    Nodes launches;
    uint32_t wanted[AXES];
    const char *sizes[AXES]; // `wanted`, as text
} Reshape;

// What is known of one axis of one launch.
typedef struct Extent {
    const Node *launch;
    int axis;
    ValueRange blocks, threads;
    Division division;
    bool changes;      // the block is to get another size along this axis
    bool strides;      // the kernel loops over the grid along it
    const Node *limit; // see threads_limit
} Extent;

// Reads one axis of a launch. Fails if the kernel could tell the new block from the old along it.
// If `size` has a file, it is where a constant is spelled that the kernel may use in place of
// `blockDim`.
bool extent_read(const Reshape *reshape, const Node *launch, int axis, SourceSpan size,
                 Extent *extent, Error *error);
// An Extent's limit as text that can be written at the launch, with arguments in place of
// parameters; null if it cannot be.
const char *extent_limit_text(const Reshape *reshape, const Node *launch, const Node *limit);
// Whether the launch's threads, rounded up to whole blocks of the new size, do the same work.
bool extent_may_round_up(const Reshape *reshape, const Extent *extent);
// Whether the grid that the launch's own division gives for the new size does the same work.
bool extent_may_divide_anew(const Reshape *reshape, const Extent *extent);
