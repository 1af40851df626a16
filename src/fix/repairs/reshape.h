// A launch whose block is to change. extent.c finds out what each axis allows, block_constant.c
// changes the one number that the block comes from, and block.c rewrites the launch itself.
#pragma once

#include "fix/repairs/shape.h"

typedef struct Reshape {
    RepairSite *site;
    Nodes launches;
    uint32_t wanted[AXES];
    const char *sizes[AXES]; // `wanted`, as text
} Reshape;

// One axis of one launch.
typedef struct Extent {
    const Node *launch;
    int axis;
    Range blocks, threads;
    Division division;
    bool changes, strides;
    const Node *limit; // in the kernel's terms
} Extent;

// Fails if the kernel could tell the new block from the old along this axis. `size` is where a
// constant is spelled that the kernel may use in place of `blockDim`, if that has a file.
bool extent_read(const Reshape *reshape, const Node *launch, int axis, SourceSpan size,
                 Extent *extent, Error *error);
// The kernel's limit in the host's terms; null if it cannot be had.
const char *extent_limit_text(const Reshape *reshape, const Node *launch, const Node *limit);
// Whether the launch's threads, rounded up to whole blocks of the new size, do the same work.
bool extent_may_round_up(const Reshape *reshape, const Extent *extent);
// The same for the grid that its own division gives with the new size.
bool extent_may_divide_anew(const Reshape *reshape, const Extent *extent);

// Each yields false if the number also goes elsewhere, or if the grid would not follow it.
bool reshape_at_origins(const Reshape *reshape, Proposal *proposal);
bool reshape_at_declarations(const Reshape *reshape, Proposal *proposal);
