// Where a launch's longest warp spent its time. The executor tells how many instructions each warp
// ran, but not which, so that is inferred from how often each loop ran, and how.
#pragma once

#include "analysis/records.h"

// Fills the `long_warp` of a workload that is so far one launch, and will stand for `launches`.
// Notes that warp's runs of each instruction in the group. Does nothing if its lead is slight.
void long_warp_fold(Arena *arena, KernelRecord *kernel, GroupRecord *group,
                    const ExecCount *executed, Workload *workload, double launches);
