// What a kernel does with `threadIdx`, `blockIdx`, `blockDim` and `gridDim`. A launch may take
// another shape only if the kernel cannot tell, or if what it can tell makes no difference.
#pragma once

#include "fix/task.h"

// Fails unless the kernel learns of its launch only through `threadIdx.x` and the like, spelled
// out. With `may_cooperate`, the threads of a block may share memory and wait for one another.
bool threads_are_plain(const RepairTask *task, bool may_cooperate, Error *error);

// Fails unless an axis is used only in a thread's index in the whole grid, and in the count of all
// threads. A literal spelled at `size`, if that has a file, stands for `blockDim` too.
bool threads_use_only_index(const RepairTask *task, int axis, SourceSpan size, Error *error);
// Whether a node is the block's size in `blockIdx.x * SIZE` or `gridDim.x * SIZE`.
bool threads_scale_by(const RepairTask *task, const Node *node, int axis);

// Fails unless blocks are told apart only by where they start in loops that step by the grid.
bool threads_stride(const RepairTask *task, int axis, Error *error);
// The `n` of a test such as `if (index < n)` that guards all of the kernel's work, where the index
// is the thread's in the grid. Null if there is none.
const Node *threads_limit(const RepairTask *task, int axis, SourceSpan size);
