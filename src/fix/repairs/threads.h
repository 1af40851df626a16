// How a kernel tells its threads apart. A launch may take another shape only if the kernel cannot
// tell, or if what it can tell makes no difference.
#pragma once

#include "fix/repair.h"

// Fails unless the kernel learns of its launch only through `threadIdx.x` and the like, spelled
// out. With `may_cooperate`, the threads of a block may share memory and wait for one another.
bool threads_are_plain(const RepairSite *site, bool may_cooperate, Error *error);

// Fails unless an axis is used only in a thread's index in the whole grid, and in the count of all
// threads. A literal spelled at `size`, if that has a file, stands for `blockDim` too.
bool threads_use_only_index(const RepairSite *site, int axis, SourceSpan size, Error *error);
// Whether a node is the block's size in `blockIdx.x * SIZE` or `gridDim.x * SIZE`.
bool threads_scale_by(const RepairSite *site, const Node *node, int axis);

// Fails unless blocks are told apart only by where they start in loops that step by the grid.
bool threads_stride(const RepairSite *site, int axis, Error *error);
// An expression in the kernel from which on a thread with that index does nothing; null if none.
const Node *threads_limit(const RepairSite *site, int axis, SourceSpan size);
